"""The defaults that depend on another field. The table holds the rest, and they are filled in before these.

Each function changes a struct's decoded copy, and is also given the struct as it was written.
"""

from collections.abc import Callable, Mapping

from policies.apiserver.schemas.scalars import encoded
from policies.model.submission import Object
from policies.patterns import lazy_pattern

# Stand-ins, of the real ones' lengths, for what the server makes up.
GENERATED_UID, _GENERATED_SUFFIX = "00000000-0000-4000-8000-000000000000", "x7k2p"
LONGEST_PREFIX = 58  # the server cuts `generateName` here
NAME_LABEL = "kubernetes.io/metadata.name"  # of a Namespace
# A well-formed image name with that tag, or with neither a tag nor a digest.
_LATEST = lazy_pattern(r"([\w.-]+(:\d+)?/)?[a-z0-9][a-z0-9._/-]*(:latest(@.+)?)?")


def generated_name(prefix: str) -> str:
    return prefix[:LONGEST_PREFIX] + _GENERATED_SUFFIX


def job_labels(name: str) -> dict[str, str]:
    """What the server gives the template of a Job with no `manualSelector`."""
    labels = {"job-name": name, "controller-uid": GENERATED_UID}
    return {prefix + key: value for prefix in ("", "batch.kubernetes.io/") for key, value in labels.items()}


def with_pod_defaults(pod: Object) -> Object:
    """What a Pod gets and a template does not. It copies what it changes, so `pod` may share a decoded template."""
    spec = {"enableServiceLinks": True, **pod["spec"]}
    for key in ("containers", "initContainers"):
        if key in spec:
            spec[key] = [_in_pod(container, spec.get("hostNetwork", False)) for container in spec[key]]
    return {**pod, "spec": spec, "status": {"phase": "Pending"}}


def _in_pod(container: Object, is_on_host_network: bool) -> Object:
    resources = container.get("resources", {})
    if limits := resources.get("limits"):
        container = {**container, "resources": {**resources, "requests": {**limits, **resources.get("requests", {})}}}
    if is_on_host_network and "ports" in container:
        ports = container["ports"]
        container = {**container, "ports": [{"hostPort": port.get("containerPort", 0), **port} for port in ports]}
    return container


def _pod_spec(spec: Object, _: Object) -> None:
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


def _pull_policy(image: str) -> str:
    return "Always" if _LATEST.fullmatch(image) else "IfNotPresent"


def _container(container: Object, _: Object) -> None:
    if "imagePullPolicy" not in container:
        container["imagePullPolicy"] = _pull_policy(container.get("image", ""))


def _image_volume(source: Object, _: Object) -> None:
    source.setdefault("pullPolicy", _pull_policy(source.get("reference", "")))


def _volume(volume: Object, _: Object) -> None:
    if volume.keys() <= {"name"}:
        volume["emptyDir"] = {}


def _rolling(**defaults: int | str) -> Callable[[Object, Object], None]:
    def fill(strategy: Object, _: Object) -> None:
        if strategy.get("type") == "RollingUpdate":
            strategy.setdefault("rollingUpdate", {**defaults})

    return fill


def _stateful_strategy(strategy: Object, written: Object) -> None:
    if not written.get("type"):
        strategy.setdefault("rollingUpdate", {"partition": 0})


def _stateful_set(spec: Object, _: Object) -> None:
    for claim in spec.get("volumeClaimTemplates", ()):
        claim.update(apiVersion="v1", kind="PersistentVolumeClaim")


def _replication_controller(controller: Object, _: Object) -> None:
    if labels := controller["spec"].get("template", {}).get("metadata", {}).get("labels"):
        controller["spec"].setdefault("selector", {**labels})
        controller["metadata"].setdefault("labels", {**labels})


def _job(job: Object, _: Object) -> None:
    """A CronJob's template gets none of this."""
    spec, metadata = job["spec"], job["metadata"]
    if "parallelism" not in spec:
        spec.setdefault("completions", 1)
    defaults = {
        "parallelism": 1,
        "backoffLimit": 2**31 - 1 if "backoffLimitPerIndex" in spec else 6,
        "completionMode": "NonIndexed",
        "suspend": False,
        "manualSelector": False,
        "podReplacementPolicy": "Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed",
    }
    spec.update(defaults | spec)
    template = spec["template"]["metadata"]
    has_labels = "labels" in template
    if not spec["manualSelector"]:
        name = metadata.get("name") or generated_name(metadata.get("generateName", ""))
        template["labels"] = job_labels(name) | template.get("labels", {})
        selected = spec.setdefault("selector", {}).setdefault("matchLabels", {})
        selected.setdefault("batch.kubernetes.io/controller-uid", GENERATED_UID)
    if has_labels:
        metadata.setdefault("labels", {**template["labels"]})


def _service(spec: Object, _: Object) -> None:
    kind = spec.get("type")
    if spec.get("sessionAffinity") == "None":
        spec.pop("sessionAffinityConfig", None)
    elif spec.get("sessionAffinity") == "ClientIP":
        spec.setdefault("sessionAffinityConfig", {}).setdefault("clientIP", {}).setdefault("timeoutSeconds", 10800)
    if kind in ("NodePort", "LoadBalancer") or (kind == "ClusterIP" and "externalIPs" in spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if kind != "ExternalName":
        spec.setdefault("internalTrafficPolicy", "Cluster")
    if kind == "LoadBalancer":
        spec.setdefault("allocateLoadBalancerNodePorts", True)


def _service_port(port: Object, _: Object) -> None:
    if port.get("targetPort") in (0, ""):
        port["targetPort"] = port.get("port", 0)


def _network_policy(spec: Object, _: Object) -> None:
    spec.setdefault("policyTypes", ["Ingress", "Egress"] if spec.get("egress") else ["Ingress"])


def _scaling_behavior(behavior: Object, written: Object) -> None:
    doubling = {"type": "Percent", "value": 100, "periodSeconds": 15}
    up = {
        "stabilizationWindowSeconds": 0,
        "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, {**doubling}],
    }
    for key, defaults in (("scaleUp", up), ("scaleDown", {"policies": [doubling]})):
        behavior[key] = {"selectPolicy": "Max", **defaults, **behavior.get(key, {})}
        if isinstance(written.get(key), dict) and written[key].get("policies") == []:
            behavior[key]["policies"] = []  # here, an empty list is not the same as none


def _secret(secret: Object, _: Object) -> None:
    for key, text in secret.pop("stringData", {}).items():
        secret.setdefault("data", {})[key] = encoded(text.encode(errors="replace"))


def _claim(spec: Object) -> None:
    """The two fields for a data source mirror each other, and the older one ignores what it does not know."""
    if "dataSource" in spec and "dataSourceRef" not in spec:
        source = (spec["dataSource"].get("apiGroup", ""), spec["dataSource"].get("kind"))
        if source in (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot")):
            spec["dataSourceRef"] = {**spec["dataSource"]}
        else:
            del spec["dataSource"]
    elif "dataSourceRef" in spec and not spec["dataSourceRef"].get("namespace"):
        spec.setdefault("dataSource", {**spec["dataSourceRef"]})


def _limit_range_item(item: Object, _: Object) -> None:
    if item.get("type") == "Container":
        limits = item.get("max", {}) | item.get("default", {})
        requests = item.get("min", {}) | limits | item.get("defaultRequest", {})
        item.update({key: value for key, value in (("default", limits), ("defaultRequest", requests)) if value})


def _namespace(namespace: Object, _: Object) -> None:
    if name := namespace["metadata"].get("name"):
        namespace["metadata"].setdefault("labels", {})[NAME_LABEL] = name
    if "kubernetes" not in namespace["spec"].setdefault("finalizers", []):
        namespace["spec"]["finalizers"].append("kubernetes")


def _subject(subject: Object, _: Object) -> None:
    if subject.get("kind") in ("User", "Group"):
        subject.setdefault("apiGroup", "rbac.authorization.k8s.io")


def _device_request(request: Object, _: Object) -> None:
    if request.get("allocationMode") == "ExactCount":
        request.setdefault("count", 1)


def _definition_names(names: Object, _: Object) -> None:
    if kind := names.get("kind"):
        names.setdefault("singular", kind.lower())
        names.setdefault("listKind", f"{kind}List")


def _definition(spec: Object, written: Object) -> None:
    if written.get("conversion") is None:
        spec["conversion"] = {"strategy": "None"}


DEFAULTERS: Mapping[str, Callable[[Object, Object], None]] = {
    "apiextensions.v1.CustomResourceDefinitionNames": _definition_names,
    "apiextensions.v1.CustomResourceDefinitionSpec": _definition,
    "apps.v1.DaemonSetUpdateStrategy": _rolling(maxUnavailable=1, maxSurge=0),
    "apps.v1.DeploymentStrategy": _rolling(maxUnavailable="25%", maxSurge="25%"),
    "apps.v1.StatefulSetSpec": _stateful_set,
    "apps.v1.StatefulSetUpdateStrategy": _stateful_strategy,
    "autoscaling.v2.HorizontalPodAutoscalerBehavior": _scaling_behavior,
    "batch.v1.Job": _job,
    "core.v1.Container": _container,
    "core.v1.EphemeralContainer": _container,
    "core.v1.ImageVolumeSource": _image_volume,
    "core.v1.LimitRangeItem": _limit_range_item,
    "core.v1.Namespace": _namespace,
    "core.v1.PodSpec": _pod_spec,
    "core.v1.ReplicationController": _replication_controller,
    "core.v1.Secret": _secret,
    "core.v1.ServicePort": _service_port,
    "core.v1.ServiceSpec": _service,
    "core.v1.Volume": _volume,
    "networking.v1.NetworkPolicySpec": _network_policy,
    "rbac.v1.Subject": _subject,
    "resource.v1.DeviceSubRequest": _device_request,
    "resource.v1.ExactDeviceRequest": _device_request,
}


def on_creation(kind: str, value: Object) -> Object:
    """What the server does only to a whole object, and not to one that is a template within another."""
    if kind == "PersistentVolumeClaim":
        _claim(value["spec"])
    return with_pod_defaults(value) if kind == "Pod" else value

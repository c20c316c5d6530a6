"""The other objects that an object names."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.model.node import Node
from policies.model.submission import Submission

_WAITS, _REFUSED = "its Pods will not start", "its Pods will be refused"


class Reference(NamedTuple):
    kind: str
    name: Node
    effect: str  # of its absence
    keys: tuple[Node, ...] = ()
    is_fatal: bool = True


def references(submission: Submission) -> Iterator[Reference]:
    node, kind = submission.source.node, (submission.group, submission.kind)
    spec = node["spec"]
    if (submission.pod or kind == ("", "Pod")) and (pod := submission.source.pod_spec):
        claims = {claim["metadata"]["name"].text for claim in spec["volumeClaimTemplates"]}
        yield from _of_pod(pod, list(submission.source.containers()), claims)
        for claim in spec["volumeClaimTemplates"]:
            yield Reference("StorageClass", claim["spec"]["storageClassName"], "its claims will wait", is_fatal=False)
    elif kind == ("", "PersistentVolumeClaim") and not spec["volumeName"]:
        # A volume that was made by hand may carry a class that has no object.
        yield Reference("StorageClass", spec["storageClassName"], "it will wait for a volume", is_fatal=False)
    elif kind == ("networking.k8s.io", "Ingress"):
        yield from _of_ingress(node)
    elif kind == ("autoscaling", "HorizontalPodAutoscaler"):
        yield Reference(spec["scaleTargetRef"]["kind"].text, spec["scaleTargetRef"]["name"], "it will scale nothing")
    elif kind == ("argoproj.io", "Rollout"):
        yield Reference(spec["workloadRef"]["kind"].text, spec["workloadRef"]["name"], "it will have no Pods")
    elif submission.group == "rbac.authorization.k8s.io":
        yield Reference(node["roleRef"]["kind"].text, node["roleRef"]["name"], "it will grant nothing")


def _of_pod(pod: Node, containers: list[Node], claims: set[str]) -> Iterator[Reference]:
    yield Reference("ServiceAccount", pod["serviceAccountName"] or pod["serviceAccount"], _REFUSED)
    yield Reference("PriorityClass", pod["priorityClassName"], _REFUSED)
    yield Reference("RuntimeClass", pod["runtimeClassName"], _REFUSED)
    for secret in pod["imagePullSecrets"]:
        yield Reference("Secret", secret["name"], "a private image will not be pulled", is_fatal=False)
    for container in containers:
        for entry in container["envFrom"]:
            yield from _data(entry["configMapRef"], entry["secretRef"])
        for source in (entry["valueFrom"] for entry in container["env"] if "valueFrom" in entry):
            yield from _data(source["configMapKeyRef"], source["secretKeyRef"])
    # The kubelet sets up only the volumes that a container uses.
    uses = (use for container in containers for key in ("volumeMounts", "volumeDevices") for use in container[key])
    used = {use["name"].text for use in uses} - claims
    for volume in (volume for volume in pod["volumes"] if volume["name"].text in used):
        yield Reference("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"], _WAITS)
        for source in (volume, *volume["projected"]["sources"]):
            yield from _data(source["configMap"], source["secret"])


def _data(config_map: Node, secret: Node) -> Iterator[Reference]:
    for kind, source in (("ConfigMap", config_map), ("Secret", secret)):
        if source and not source["optional"].value:
            keys = tuple(one["key"] for one in (source, *source["items"]) if one["key"])
            yield Reference(kind, source["name"] or source["secretName"], _WAITS, keys)


def _of_ingress(ingress: Node) -> Iterator[Reference]:
    spec, annotations = ingress["spec"], ingress["metadata"]["annotations"]
    yield Reference("IngressClass", spec["ingressClassName"], "no controller may serve it", is_fatal=False)
    paths = (path for rule in spec["rules"] for path in rule["http"]["paths"])
    for service in (backend["service"] for backend in (spec["defaultBackend"], *(path["backend"] for path in paths))):
        if service["port"]["name"].text != "use-annotation":  # AWS's controller then takes the name for an action
            yield Reference("Service", service["name"], "its requests will fail")
    if not any("cert-manager.io/" in key or key.endswith("tls-acme") for key, _ in annotations.items()):
        for tls in spec["tls"]:
            yield Reference("Secret", tls["secretName"], "it will serve a default certificate", is_fatal=False)

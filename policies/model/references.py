"""The other objects that an object names."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.model.node import Node
from policies.model.submission import Submission
from policies.model.topology import GATEWAY_API, GATEWAY_ROUTES, backend_fields, env_references

_WAITS, _REFUSED = "its Pods will not start", "its Pods will be refused"
_NAMELESS, _UNSERVED = "its Pods will have no DNS names", "its requests will fail"
_TARGETS = {
    ("autoscaling", "HorizontalPodAutoscaler"): "scaleTargetRef",
    ("keda.sh", "ScaledObject"): "scaleTargetRef",
    ("autoscaling.k8s.io", "VerticalPodAutoscaler"): "targetRef",
}


class Reference(NamedTuple):
    kind: str
    name: Node
    effect: str  # of its absence
    keys: tuple[Node, ...] = ()
    is_fatal: bool = True
    namespace: str = ""  # if not that of the object that names it
    needs_likeness: bool = False  # it is often absent on purpose, so only a near miss counts
    sub_paths: tuple[Node, ...] = ()  # keys that are mounted one by one


def references(submission: Submission) -> Iterator[Reference]:
    node, kind = submission.source.node, (submission.group, submission.kind)
    spec = node["spec"]
    if (submission.pod or kind == ("", "Pod")) and (pod := submission.source.pod_spec):
        claims = {claim["metadata"]["name"].text for claim in spec["volumeClaimTemplates"]}
        yield from _of_pod(pod, list(submission.source.containers()), claims)
        for claim in spec["volumeClaimTemplates"]:
            yield Reference("StorageClass", claim["spec"]["storageClassName"], "its claims will wait", is_fatal=False)
        if kind == ("apps", "StatefulSet"):
            yield Reference("Service", spec["serviceName"], _NAMELESS, is_fatal=False, needs_likeness=True)
    elif kind == ("", "PersistentVolumeClaim") and not spec["volumeName"]:
        # A volume that was made by hand may carry a class that has no object.
        yield Reference("StorageClass", spec["storageClassName"], "it will wait for a volume", is_fatal=False)
    elif kind == ("networking.k8s.io", "Ingress"):
        yield from _of_ingress(submission)
    elif submission.group == GATEWAY_API and submission.kind in GATEWAY_ROUTES:
        yield from _of_route(submission)
    elif kind == ("route.openshift.io", "Route"):
        yield Reference("Service", spec["to"]["name"], _UNSERVED)
    elif kind in _TARGETS:
        target = spec[_TARGETS[kind]]
        yield Reference(target["kind"].text or "Deployment", target["name"], "it will scale nothing")
    elif kind == ("argoproj.io", "Rollout"):
        yield Reference(spec["workloadRef"]["kind"].text, spec["workloadRef"]["name"], "it will have no Pods")
    elif submission.group == "rbac.authorization.k8s.io":
        yield Reference(node["roleRef"]["kind"].text, node["roleRef"]["name"], "it will grant nothing")
        for one in (subject for subject in node["subjects"] if subject["kind"].text == "ServiceAccount"):
            effect, namespace = "it will grant that account nothing", one["namespace"].text
            yield Reference("ServiceAccount", one["name"], effect, namespace=namespace, needs_likeness=True)


def _of_pod(pod: Node, containers: list[Node], claims: set[str]) -> Iterator[Reference]:
    yield Reference("ServiceAccount", pod["serviceAccountName"] or pod["serviceAccount"], _REFUSED)
    yield Reference("PriorityClass", pod["priorityClassName"], _REFUSED)
    yield Reference("RuntimeClass", pod["runtimeClassName"], _REFUSED)
    for secret in pod["imagePullSecrets"]:
        yield Reference("Secret", secret["name"], "a private image will not be pulled", is_fatal=False)
    for kind, source in (one for container in containers for one in env_references(container)):
        yield from _data(kind, source)
    # The scheduler wants every claim, but the kubelet sets up only the volumes that a container uses.
    for volume in (volume for volume in pod["volumes"] if volume["name"].text not in claims):
        yield Reference("PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"], _WAITS)
    uses = [use for container in containers for key in ("volumeMounts", "volumeDevices") for use in container[key]]
    used = {use["name"].text for use in uses} - claims
    for volume in (volume for volume in pod["volumes"] if volume["name"].text in used):
        parts = tuple(use["subPath"] for use in uses if use["name"].text == volume["name"].text and use["subPath"].text)
        for kind, field in (("ConfigMap", "configMap"), ("Secret", "secret")):
            yield from _data(kind, volume[field], () if volume[field]["items"] else parts)
            for source in volume["projected"]["sources"]:
                yield from _data(kind, source[field])


def _data(kind: str, source: Node, sub_paths: tuple[Node, ...] = ()) -> Iterator[Reference]:
    if source and not source["optional"].value:
        keys = tuple(one["key"] for one in (source, *source["items"]) if one["key"])
        yield Reference(kind, source["name"] or source["secretName"], _WAITS, keys, sub_paths=sub_paths)


def _of_ingress(ingress: Submission) -> Iterator[Reference]:
    spec, annotations = ingress.source.node["spec"], ingress.source.node["metadata"]["annotations"]
    yield Reference("IngressClass", spec["ingressClassName"], "no controller may serve it", is_fatal=False)
    yield from (Reference("Service", name, _UNSERVED) for name, _, _ in backend_fields(ingress))
    if not any("cert-manager.io/" in key or key.endswith("tls-acme") for key, _ in annotations.items()):
        for tls in spec["tls"]:
            yield Reference("Secret", tls["secretName"], "it will serve a default certificate", is_fatal=False)


def _of_route(route: Submission) -> Iterator[Reference]:
    for name, namespace, _ in backend_fields(route):
        is_foreign = namespace != route.namespace
        yield Reference("Service", name, _UNSERVED, namespace=namespace, needs_likeness=is_foreign)
    for parent in route.source.node["spec"]["parentRefs"]:
        if parent["kind"].text in ("", "Gateway"):
            effect, namespace = "it will get no requests", parent["namespace"].text
            yield Reference("Gateway", parent["name"], effect, namespace=namespace, needs_likeness=True)

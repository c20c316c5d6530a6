"""What the server's default admission plugins add to a Pod, a claim or an Ingress before any policy sees it."""

from policies.apiserver.nested import at
from policies.apiserver.schemas.defaults import generated_name
from policies.model.submission import Destination, Object, Submission

_TOKEN_PATH, _TOKEN_VOLUME = "/var/run/secrets/kubernetes.io/serviceaccount", generated_name("kube-api-access-")
_NAMESPACE_FILE = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [_NAMESPACE_FILE]}},
]
_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_CONTAINER_LISTS = ("initContainers", "containers")
# By kind: the kind of its class, the field that names one, the annotation that does so too, and the default's mark.
_CLASSES = {
    ("v1", "PersistentVolumeClaim"): (
        "StorageClass",
        "storageClassName",
        "volume.beta.kubernetes.io/storage-class",
        "storageclass.kubernetes.io/is-default-class",
    ),
    ("networking.k8s.io/v1", "Ingress"): (
        "IngressClass",
        "ingressClassName",
        "kubernetes.io/ingress.class",
        "ingressclass.kubernetes.io/is-default-class",
    ),
}


def mutated(destination: Destination, submission: Submission) -> Submission:
    if classed := _CLASSES.get((submission.api_version, submission.kind)):
        return _with_default_class(destination, submission, *classed)
    if (submission.api_version, submission.kind) != ("v1", "Pod") or "spec" not in submission.value:
        return submission
    spec = {**submission.value["spec"]}
    for key in spec.keys() & _CONTAINER_LISTS:
        spec[key] = [{**container} for container in spec[key]]
    containers = [container for key in _CONTAINER_LISTS for container in spec.get(key, ())]
    for limit_range in destination.standing_in("LimitRange", submission.namespace):
        _default_resources(destination.stored(limit_range), containers)
    name = spec["serviceAccountName"] = spec["serviceAccount"] = spec.get("serviceAccountName") or "default"
    account = destination.standing_named("ServiceAccount", submission.namespace, name)
    _use_account(destination.stored(account) if account else {}, spec, containers)
    _prioritise(destination, spec)
    _tolerate_lost_nodes(spec)
    return submission._replace(value={**submission.value, "spec": spec})


def _with_default_class(
    destination: Destination, submission: Submission, kind: str, field: str, annotation: str, mark: str
) -> Submission:
    value, classes = submission.value, destination.standing.get(kind, ())
    default = next((one.name for one in classes if one.node["metadata"]["annotations"][mark].text == "true"), None)
    is_named = at(value, "spec", field) is not None or at(value, "metadata", "annotations", annotation) is not None
    if is_named or not default:
        return submission
    return submission._replace(value={**value, "spec": {**value.get("spec", {}), field: default}})


def _default_resources(limit_range: Object, containers: list[Object]) -> None:
    items = [item for item in limit_range.get("spec", {}).get("limits", ()) if item.get("type") == "Container"]
    for side, key in (("limits", "default"), ("requests", "defaultRequest")):
        defaults = {name: amount for item in items for name, amount in item.get(key, {}).items()}
        for container in containers if defaults else ():
            resources = container.get("resources", {})
            container["resources"] = {**resources, side: defaults | resources.get(side, {})}


def _use_account(account: Object, spec: Object, containers: list[Object]) -> None:
    if "imagePullSecrets" in account:
        spec.setdefault("imagePullSecrets", account["imagePullSecrets"])
    if not spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken", True)):
        return
    lacking = [one for one in containers if all(m.get("mountPath") != _TOKEN_PATH for m in one.get("volumeMounts", ()))]
    for container in lacking:
        mount = {"name": _TOKEN_VOLUME, "readOnly": True, "mountPath": _TOKEN_PATH}
        container["volumeMounts"] = [*container.get("volumeMounts", ()), mount]
    if lacking:
        volume = {"name": _TOKEN_VOLUME, "projected": {"sources": _TOKEN_SOURCES, "defaultMode": 0o644}}
        spec["volumes"] = [*spec.get("volumes", ()), volume]


def _prioritise(destination: Destination, spec: Object) -> None:
    name = spec.get("priorityClassName", "")
    classes = {one.name: destination.stored(one) for one in destination.standing.get("PriorityClass", ())}
    if not name and (name := next((key for key, one in classes.items() if one.get("globalDefault")), "")):
        spec["priorityClassName"] = name
    chosen = classes.get(name, {})
    spec.setdefault("priority", chosen.get("value", _SYSTEM_PRIORITIES.get(name, 0)))
    spec.setdefault("preemptionPolicy", chosen.get("preemptionPolicy", "PreemptLowerPriority"))


def _tolerate_lost_nodes(spec: Object) -> None:
    own = spec.get("tolerations", ())
    tolerated = {one.get("key", "") for one in own if one.get("effect", "NoExecute") == "NoExecute"}
    keys = (f"node.kubernetes.io/{taint}" for taint in ("not-ready", "unreachable"))
    wanted = (key for key in keys if not tolerated & {key, ""})
    added = ({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300} for key in wanted)
    spec["tolerations"] = [*own, *added]

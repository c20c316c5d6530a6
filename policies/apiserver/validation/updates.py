"""The fields that the server will not change in an object that exists."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from policies.apiserver.nested import at
from policies.apiserver.validation.checks import before
from policies.apiserver.validation.resources import amount
from policies.model.node import Path
from policies.model.submission import Object

_QUANTITIES = frozenset(("requests", "limits", "sizeLimit", "divisor", "overhead"))


class Change(NamedTuple):
    field: Path  # what is immutable
    path: Path  # where the two differ, at or under it
    old: Any
    new: Any
    minors: Sequence[int] | None = None


Comparison = Callable[[Object, Object], Iterable[Change]]


def _differences(old: Any, new: Any, path: Path) -> Iterator[tuple[Path, Any, Any]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**new, **old}:
            yield from _differences(old.get(key), new.get(key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, (*path, index))
    elif old != new and not (old in (None, []) and new in (None, [])):
        is_quantity = isinstance(old, str) and isinstance(new, str) and not _QUANTITIES.isdisjoint(path[-2:])
        if not is_quantity or amount(old) != amount(new):
            yield path, old, new


def _fixed(names: str, when: Callable[[Any, Any], object] | None = None, minors: range | None = None) -> Comparison:
    """`when` is given the field's old value and its new one."""

    def compare(old: Object, new: Object) -> Iterator[Change]:
        for name in names.split():
            field = tuple(name.split("."))
            was, now = at(old, *field), at(new, *field)
            if not when or when(was, now):
                yield from (Change(field, *found, minors) for found in _differences(was, now, field))

    return compare


def _provided(holds: Callable[[Object, Object], object], *comparisons: Comparison) -> Comparison:
    return lambda old, new: [change for one in comparisons if holds(old, new) for change in one(old, new)]


def _both_set(old: Any, new: Any) -> object:
    """The server fills in such a field, and what it chose cannot be known."""
    return old and new


def _was_set(old: Any, _: Any) -> object:
    return old is not None


def _types(old: Object, new: Object) -> set[str]:
    return {at(old, "spec", "type"), at(new, "spec", "type")}


def _stays_headless(old: Object, new: Object) -> bool:
    """An address that is left out is kept, and these types cannot keep `None`."""
    is_dropped = at(old, "spec", "clusterIP") == "None" and not at(new, "spec", "clusterIP")
    return is_dropped and at(new, "spec", "type") in ("NodePort", "LoadBalancer")


def _is_elastic(_: Object, new: Object) -> bool:
    spec = new["spec"]
    return bool(spec.get("completionMode") == "Indexed" and spec.get("completions") == spec.get("parallelism"))


def _ignoring(keys: str, compare: Comparison) -> Comparison:
    """Without the changes at or under any of these keys."""
    return lambda old, new: [change for change in compare(old, new) if set(keys.split()).isdisjoint(change.path)]


def _pod_spec(old: Object, new: Object) -> Iterator[Change]:
    is_gated = at(old, "spec", "schedulingGates")
    free = ("activeDeadlineSeconds", "tolerations", "schedulingGates", *(("nodeSelector", "affinity") * bool(is_gated)))
    for change in _fixed("spec")(old, new):
        if change.path[1] not in free and change.path[3:] != ("image",):
            yield change


def _volume_source(old: Object, new: Object) -> Iterable[Change]:
    sources = (f"spec.{key}" for key, value in {**old["spec"], **new["spec"]}.items() if isinstance(value, dict))
    return _ignoring("capacity claimRef nodeAffinity controllerExpandSecretRef", _fixed(" ".join(sources)))(old, new)


def _is_frozen(old: Object, _: Object) -> object:
    return old.get("immutable")


_SELECTOR = _fixed("spec.selector")
_TEMPLATE = _fixed("spec.template")
# These may change until a suspended Job first starts.
_SUSPENDED_TEMPLATE = _ignoring("metadata nodeSelector affinity tolerations schedulingGates resources", _TEMPLATE)
_IMMUTABLE: dict[str, Sequence[Comparison]] = {
    **dict.fromkeys(("Deployment", "DaemonSet", "ReplicaSet"), (_SELECTOR,)),
    "StatefulSet": (
        _fixed("spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"),
        _fixed("spec.revisionHistoryLimit", minors=before(31)),
    ),
    "Job": (
        _provided(lambda old, _: not at(old, "spec", "suspend"), _TEMPLATE),
        _provided(lambda old, _: at(old, "spec", "suspend"), _SUSPENDED_TEMPLATE),
        _provided(lambda old, new: not _is_elastic(old, new), _fixed("spec.completions")),
        _fixed("spec.selector spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex"),
        _fixed("spec.successPolicy spec.managedBy"),
    ),
    "Pod": (_pod_spec,),
    "Service": (
        _provided(
            lambda old, new: "ExternalName" not in _types(old, new),
            _fixed("spec.clusterIP", lambda old, new: new == "None" or _both_set(old, new)),
        ),
        _provided(_stays_headless, _fixed("spec.clusterIP")),
        _provided(lambda old, new: _types(old, new) == {"LoadBalancer"}, _fixed("spec.loadBalancerClass", _was_set)),
        _fixed("spec.healthCheckNodePort", _both_set),
    ),
    "PersistentVolumeClaim": (
        _fixed("spec.accessModes spec.volumeMode spec.selector"),
        _fixed("spec.dataSource spec.dataSourceRef", lambda _, new: new),  # each is filled in from the other
        _fixed("spec.storageClassName spec.volumeName", _was_set),
        _fixed("spec.resources.requests.storage", lambda old, new: new and amount(new) < amount(old)),
    ),
    "PersistentVolume": (_volume_source, _fixed("spec.volumeMode"), _fixed("spec.nodeAffinity", _was_set)),
    "ConfigMap": (_provided(_is_frozen, _fixed("data binaryData immutable")),),
    "Secret": (_fixed("type"), _provided(_is_frozen, _fixed("data immutable"))),
    **dict.fromkeys(("RoleBinding", "ClusterRoleBinding"), (_fixed("roleRef"),)),
    "StorageClass": (_fixed("provisioner parameters reclaimPolicy volumeBindingMode"),),
    "PriorityClass": (_fixed("value preemptionPolicy"),),
    "RuntimeClass": (_fixed("handler"),),
    "IngressClass": (_fixed("spec.controller"),),
    "EndpointSlice": (_fixed("addressType"),),
    "CSIDriver": (_fixed("spec.attachRequired spec.volumeLifecycleModes"),),
    "ResourceQuota": (_fixed("spec.scopes", lambda old, new: set(old or ()) != set(new or ())),),
    "CustomResourceDefinition": (_fixed("spec.scope spec.names.kind"),),
}


def refused_changes(kind: str, old: Object, new: Object) -> Iterator[Change]:
    """Both are decoded, with their defaults."""
    for compare in _IMMUTABLE.get(kind, ()):
        yield from compare(old, new)

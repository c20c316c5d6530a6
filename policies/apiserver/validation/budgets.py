"""What shares a cluster out: quotas, LimitRanges, and priority and runtime classes."""

from collections.abc import Iterator
from itertools import combinations

from policies.apiserver.nested import at
from policies.apiserver.quantity import NANOS
from policies.apiserver.validation.checks import (
    all_of,
    between,
    each,
    entries,
    fields,
    forbidden,
    goes_with,
    mapping,
    missing,
    needed,
    one_of,
    when,
)
from policies.apiserver.validation.formats import DNS_LABEL, QUALIFIED
from policies.apiserver.validation.labels import LABELS
from policies.apiserver.validation.pods import PREEMPTION_POLICY
from policies.apiserver.validation.resources import (
    CONTAINER_RESOURCE,
    COUNTED,
    amount,
    amounts,
    can_overcommit,
    not_negative,
    resource_name,
    whole_numbers,
)
from policies.apiserver.validation.scheduling import TOLERATIONS
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.wording import shown

_COMPUTE = "requests.cpu requests.memory limits.cpu limits.memory cpu memory"
_OF_QUOTA = (
    f"{_COMPUTE} {COUNTED} requests.storage ephemeral-storage requests.ephemeral-storage limits.ephemeral-storage"
)
_HUGE = ("hugepages-", "requests.hugepages-")
_PLAIN_SCOPES = "Terminating NotTerminating BestEffort NotBestEffort CrossNamespacePodAffinity"
_SCOPE = one_of(f"{_PLAIN_SCOPES} PriorityClass", VolumeAttributesClass=33)
_TRACKED = {"BestEffort": "pods", "VolumeAttributesClass": "persistentvolumeclaims requests.storage"}
_RISING = ("min", "defaultRequest", "default", "max")
_SYSTEM_CLASSES = ("system-node-critical", "system-cluster-critical")


def _scopes_fit(spec: Object) -> Iterator[Problem]:
    plain: dict[str, Path] = {scope: ("scopes", index) for index, scope in enumerate(spec.get("scopes") or ())}
    selected: dict[str, Path] = {
        term.get("scopeName", ""): ("scopeSelector", "matchExpressions", index, "scopeName")
        for index, term in entries(spec.get("scopeSelector") or {}, "matchExpressions")
    }
    for scopes in (plain, selected):
        for scope, path in scopes.items():
            if other := scopes.get(f"Not{scope}"):
                yield Problem(path, f"contradicts `Not{scope}`", "Keep one of the two.", others=(other,))
            tracked = _TRACKED.get(scope, f"pods {_COMPUTE}").split()
            for name in spec.get("hard") or ():
                if (name in _OF_QUOTA.split() or name.startswith(_HUGE)) and name not in tracked:
                    message = f"cannot be limited in the scope {shown(scope)}"
                    yield Problem(("hard", name), message, "Move it to a quota with no scope.", others=(path,))


_SCOPE_TERM = fields(
    when("scopeName", tuple(_PLAIN_SCOPES.split()), fields(operator=one_of("Exists"))),
    goes_with("values", "operator", "In", "NotIn"),
    scopeName=needed(_SCOPE),
    operator=needed(one_of("In NotIn Exists DoesNotExist")),
)
_QUOTA = fields(
    _scopes_fit,
    hard=all_of(mapping(resource_name(_OF_QUOTA, _HUGE), not_negative), whole_numbers),
    scopes=each(_SCOPE),
    scopeSelector=fields(matchExpressions=each(_SCOPE_TERM)),
)


def _bounds_rise(limit: Object) -> Iterator[Problem]:
    for low, high in combinations(_RISING, 2):
        for name, value in (limit.get(low) or {}).items():
            if (bound := at(limit, high, name)) is not None and amount(value) > amount(bound):
                message = f"is {shown(value)}, which is more than `{high}`, {shown(bound)}"
                yield Problem((low, name), message, f"Lower it, or raise `{high}`.", others=((high, name),))
    for name, value in (limit.get("defaultRequest") or {}).items():
        if not can_overcommit(name) and amount(value) != amount(at(limit, "default", name) or value):
            message = "must equal `default` for this resource"
            yield Problem(("defaultRequest", name), message, "Make the two equal.", others=(("default", name),))


def _ratio_is_possible(limit: Object) -> Iterator[Problem]:
    for name, ratio in (limit.get("maxLimitRequestRatio") or {}).items():
        path, least, most = ("maxLimitRequestRatio", name), at(limit, "min", name), at(limit, "max", name)
        if amount(ratio) < NANOS:
            yield Problem(path, f"must be at least 1, and is {shown(ratio)}", "Raise it.")
        elif least and most and amount(least) and amount(ratio) / NANOS > amount(most) / amount(least):
            message = f"is {shown(ratio)}, which is more than `max` divided by `min`"
            yield Problem(path, message, "Lower it.", others=(("max", name), ("min", name)))


def _bounds_storage(limit: Object) -> Iterator[Problem]:
    if at(limit, "min", "storage") is None and at(limit, "max", "storage") is None:
        yield missing(("max", "storage"), "for claims that have no `min.storage`", others=(("min", "storage"),))


def _names(limit: Object) -> Iterator[Problem]:
    is_of_pod = limit.get("type") in ("Pod", "Container")
    names = mapping(CONTAINER_RESOURCE if is_of_pod else resource_name(f"storage {_OF_QUOTA}", _HUGE))
    yield from fields(**dict.fromkeys((*_RISING, "maxLimitRequestRatio"), names))(limit)


_NOT_FOR_POD = forbidden("for the type `Pod`", "Move it to a limit of the type `Container`.")
_LIMIT = fields(
    _names,
    _bounds_rise,
    _ratio_is_possible,
    when("type", ("Pod",), fields(default=_NOT_FOR_POD, defaultRequest=_NOT_FOR_POD)),
    when("type", ("PersistentVolumeClaim",), _bounds_storage),
    type=needed(lambda name: (QUALIFIED if "/" in name else one_of("Container Pod PersistentVolumeClaim"))(name)),
)


def _leaves_system_classes(priority: Object) -> Iterator[Problem]:
    name = at(priority, "metadata", "name") or ""
    if name.startswith("system-") and name not in _SYSTEM_CLASSES:
        yield Problem(("metadata", "name"), "may not start with `system-`", "Rename it.")
    elif name not in _SYSTEM_CLASSES:
        yield from fields(value=between(-(2**31), 10**9))(priority)


KINDS = {
    "ResourceQuota": fields(spec=_QUOTA),
    "LimitRange": fields(spec=fields(limits=each(_LIMIT, unique="type"))),
    "PriorityClass": fields(_leaves_system_classes, preemptionPolicy=PREEMPTION_POLICY),
    "RuntimeClass": fields(
        handler=needed(DNS_LABEL),
        overhead=fields(podFixed=amounts),
        scheduling=fields(nodeSelector=LABELS, tolerations=TOLERATIONS),
    ),
}

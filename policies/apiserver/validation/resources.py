"""Requests and limits."""

from collections.abc import Iterator, Sequence

from assertions.names import nearest
from policies.apiserver.nested import at
from policies.apiserver.quantity import NANOS, nanos, spelt
from policies.apiserver.validation.checks import (
    Check,
    all_of,
    each,
    entries,
    fields,
    forbidden,
    mapping,
    missing,
    needed,
    unless_empty,
)
from policies.apiserver.validation.formats import DNS_LABEL, QUALIFIED
from policies.model.submission import Object, Problem
from policies.wording import listed, shown

_COUNTED = "pods resourcequotas services replicationcontrollers secrets configmaps persistentvolumeclaims"
COUNTED = f"{_COUNTED} services.nodeports services.loadbalancers"


def amount(quantity: str | float | None) -> int:
    return nanos(quantity or 0) or 0


def _rounded_up(quantity: str, unit: int) -> int:
    return -(-amount(quantity) // unit)


def is_extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name


def can_overcommit(name: str) -> bool:
    return not is_extended(name) and not name.startswith("hugepages-")


def not_negative(quantity: str) -> Sequence[Problem]:
    if amount(quantity) >= 0:
        return ()
    return [Problem((), f"may not be negative, and is {shown(quantity)}", "Remove the minus sign.")]


def positive(quantity: str) -> Sequence[Problem]:
    if amount(quantity) > 0:
        return ()
    return [Problem((), f"must be more than 0, and is {shown(quantity)}", "Raise it.")]


def resource_name(words: str, prefixes: tuple[str, ...] = ("hugepages-",)) -> Check:
    """One of the standard names, or one with a domain."""
    standard = words.split()

    def check(name: str) -> Sequence[Problem]:
        if name in standard:
            return ()
        if "/" in name or name.startswith(prefixes):
            return list(QUALIFIED(name))
        meant = "nvidia.com/gpu" if name.lower() in ("gpu", "gpus") else nearest(name, standard, 0.6)
        message = f"must be {listed(standard[:6])}, or have a domain as `nvidia.com/gpu` has, and is {shown(name)}"
        return [Problem((), message, f"Write `{meant}`." if meant else "Use one of those, or add the domain.")]

    return check


def _not_a_quota(name: str) -> Sequence[Problem]:
    if is_extended(name) and name.startswith("requests."):
        return [Problem((), "starts with `requests.`, as only a quota's may", "Remove `requests.`.")]
    return ()


def whole_numbers(amounts: Object) -> Iterator[Problem]:
    for name, quantity in amounts.items():
        is_counted = name in COUNTED.split() or (is_extended(name) and not name.startswith("requests."))
        if is_counted and _rounded_up(quantity, NANOS // 1000) % 1000:
            yield Problem((name,), f"must be a whole number, and is {shown(quantity)}", "Round it.")


def _whole_pages(amounts: Object) -> Iterator[Problem]:
    for name in (name for name in amounts if name.startswith("hugepages-")):
        page = amount(name.removeprefix("hugepages-"))
        if page <= 0 or page % NANOS or _rounded_up(amounts[name], NANOS) % (page // NANOS):
            message = f"must be a whole number of pages, and is {shown(amounts[name])}"
            yield Problem((name,), message, "Use a multiple of the page size, as `hugepages-2Mi: 100Mi`.")


def _requests_within_limits(resources: Object) -> Iterator[Problem]:
    limits = resources.get("limits") or {}
    for name, request in (resources.get("requests") or {}).items():
        path, other = ("requests", name), ("limits", name)
        if name not in limits:
            if not can_overcommit(name):
                yield missing(
                    other, "for a resource that cannot be overcommitted", "Set it under `limits` too.", (path,)
                )
        elif amount(request) > amount(limits[name]):
            message = f"is {shown(request)}, which is more than its limit, {shown(limits[name])}"
            yield Problem(path, message, "Lower the request, or raise the limit.", others=(other,))
        elif not can_overcommit(name) and amount(request) != amount(limits[name]):
            message = f"is {shown(request)}, but for this resource it must equal the limit, {shown(limits[name])}"
            yield Problem(path, message, "Make the two equal, or set only the limit.", others=(other,))


def _pages_come_with_memory(resources: Object) -> Iterator[Problem]:
    names = [*(resources.get("limits") or ()), *(resources.get("requests") or ())]
    if "cpu" not in names and "memory" not in names and any(name.startswith("hugepages-") for name in names):
        yield Problem((), "has huge pages, and neither `cpu` nor `memory`", "Add one.", rests_on_absence=True)


CONTAINER_RESOURCE = all_of(resource_name("cpu memory ephemeral-storage"), _not_a_quota)
_ANY_AMOUNTS = all_of(mapping(CONTAINER_RESOURCE, not_negative), whole_numbers, _whole_pages)
_USUAL_AMOUNTS = mapping(value=not_negative)


def amounts(given: Object) -> Sequence[Problem]:
    return list((_USUAL_AMOUNTS if given.keys() <= {"cpu", "memory"} else _ANY_AMOUNTS)(given))


RESOURCES = fields(_requests_within_limits, _pages_come_with_memory, limits=amounts, requests=amounts)
CLAIMS = fields(claims=each(fields(name=needed(), request=unless_empty(DNS_LABEL)), unique="name request"))


def _shared_by_a_pod(name: str) -> Sequence[Problem]:
    if name in ("cpu", "memory") or name.startswith("hugepages-"):
        return ()
    return [Problem((), "a whole Pod cannot have: only `cpu`, `memory` and huge pages", "Move it to a container.")]


_POD_AMOUNTS = all_of(mapping(_shared_by_a_pod), amounts)
POD_RESOURCES = fields(
    _requests_within_limits, limits=_POD_AMOUNTS, requests=_POD_AMOUNTS, claims=forbidden("for a whole Pod")
)


def containers_fit_pod(spec: Object) -> Iterator[Problem]:
    for name, request in (at(spec, "resources", "requests") or {}).items():
        if (total := _peak_request(spec, name)) > amount(request) >= 0:
            message = f"is {shown(request)}, but the containers ask for `{spelt(total, name != 'cpu')}`"
            yield Problem(("resources", "requests", name), message, "Raise it, or lower the containers' requests.")
    for name, limit in (at(spec, "resources", "limits") or {}).items():
        for index, container in entries(spec, "containers"):
            if amount(own := at(container, "resources", "limits", name)) > amount(limit) >= 0:
                message = f"is {shown(own)}, which is more than the whole Pod's limit, {shown(limit)}"
                path, other = ("containers", index, "resources", "limits", name), ("resources", "limits", name)
                yield Problem(path, message, "Lower it, or raise the Pod's.", others=(other,))


def _peak_request(spec: Object, name: str) -> int:
    """Init containers run one by one, beside the sidecars that started before them."""
    running = peak = 0
    for key in ("initContainers", "containers"):
        for _, container in entries(spec, key):
            own = amount(at(container, "resources", "requests", name))
            peak = max(peak, running + own)
            running += own if key == "containers" or container.get("restartPolicy") == "Always" else 0
    return peak

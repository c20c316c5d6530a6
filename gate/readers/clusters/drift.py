"""How two states of one cluster differ."""

from collections.abc import Collection, Iterator

from gate.clients.cluster.facts import DECIDING, POLICY_KINDS, Facts, key_for, scope_of, without_status
from policies.model.submission import Object

# One more of these can only refuse more. A new LimitRange, param or mutator may also mend or excuse.
_ONLY_TIGHTENS = (DECIDING.keys() - {"LimitRange"}) - {kind for kind in DECIDING if kind.startswith("Mutating")}


def staleness(then: Facts, now: Facts, deployed: Collection[tuple[str, str]]) -> Iterator[str]:
    """Only in what both could see. `deployed` holds the kinds and names that each deploy changes itself."""
    if now.is_of_another_cluster(then):
        yield "it was taken from another cluster"
    if then.minor != now.minor:
        yield f"Kubernetes is 1.{now.minor}, not 1.{then.minor}"
    yield from _changed_objects(then, now)
    down = {*then.unavailable, *now.unavailable}
    for api_version in sorted((then.served.keys() ^ now.served.keys()) - down):
        yield f"the API {api_version} is {'new' if api_version in now.served else 'gone'}"
    yield from _changed_names(then, now, deployed)


def _changed_objects(then: Facts, now: Facts) -> Iterator[str]:
    unseen = then.unknown | now.unknown
    # What is no kind, and has a space, is a binding's params.
    lacks_policies = any(kind in POLICY_KINDS or " " in kind for _, kind in unseen)
    for key, one, how in _changes(then, now):
        namespace, kind = scope_of(one)
        is_policy = kind in POLICY_KINDS or kind not in DECIDING
        is_one_sided = (namespace in then.namespaces) != (namespace in now.namespaces)
        is_seen = (namespace, kind) not in unseen and not (is_policy and lacks_policies) and not is_one_sided
        if how == "changed" or is_seen:
            yield f"{key} is {how}"


def _changed_names(then: Facts, now: Facts, deployed: Collection[tuple[str, str]]) -> Iterator[str]:
    for namespace, kind in sorted(then.existing.keys() & now.existing.keys()):
        if kind in DECIDING:
            continue
        before, after = then.existing[namespace, kind], now.existing[namespace, kind]
        for name in sorted(before.keys() | after.keys()):
            if before.get(name) != after.get(name) and (kind, name) not in deployed:
                how = "is new" if name not in before else "is gone" if name not in after else "has other keys"
                yield f"{key_for(kind, namespace, name)} {how}"


def loosenings(before: Facts, after: Facts) -> Iterator[str]:
    """Names and keys come and go with the cluster's own life, and are no part of its policy."""
    if before.minor != after.minor:
        yield f"Kubernetes is 1.{after.minor}, not 1.{before.minor}"
    for key, one, how in _changes(before, after):
        if how != "new" or one["kind"] not in _ONLY_TIGHTENS:
            yield f"{key} is {how}"
    for namespace, kind in sorted(before.existing.keys() - after.existing.keys()):
        yield f"{kind} is no longer listed" + (f" in {namespace}" if namespace else "")
    if before.namespace != after.namespace:
        yield f"objects land in {after.namespace}, not in {before.namespace}"


def _changes(before: Facts, after: Facts) -> Iterator[tuple[str, Object, str]]:
    for key, one in sorted((before.objects | after.objects).items()):
        is_foreign = one["kind"] == "Namespace" and one["metadata"]["name"] not in before.namespaces
        old, new = (without_status(facts.objects.get(key, {})) for facts in (before, after))
        if old != new and not is_foreign:
            yield key, one, "new" if key not in before.objects else "changed" if key in after.objects else "gone"

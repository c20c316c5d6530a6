"""A cluster that was seen, in a snapshot or live."""

from collections.abc import Iterable, Iterator

from gate.clients.cluster.facts import Facts
from gate.errors import CannotCheck
from gate.readers.clusters.drift import staleness
from gate.readers.clusters.snapshots import InSnapshot, Snapshot
from gate.readers.reading import Reading, decode
from policies.apiserver.schemas.table import versions_of
from policies.apiserver.unknowns import is_unknown
from policies.model.cluster import LIVE_PATH, Cluster
from policies.model.kubernetes import Environment, KubeObject, Sources
from policies.model.node import Node, Path
from policies.model.repository import Model
from policies.model.source import Location, Text
from policies.model.spec import EnvironmentSpec
from policies.rule import Gap
from policies.wording import some_of


class _InCluster:
    def __init__(self, key: str) -> None:
        self._key = key

    def written(self, path: Path, key: bool) -> Text:
        return Text("", Location(f"{LIVE_PATH}/{self._key}"))


def seen_cluster(reading: Reading, model: Model, environment: Environment) -> Cluster | None:
    snapshot = snapshot_of(reading, environment.spec)
    then = snapshot.facts if snapshot else None
    if reading.live and (now := reading.live.facts_of(model, environment, then)):
        facts = now.over(then) if then else now
        _note_unknown(reading, environment, facts, "this identity may not list")
        deployed = {(one.kind, one.name) for one in environment.objects}
        drift = tuple(staleness(then, now, deployed)) if then and reading.live.may_ask else ()
        return _cluster(facts, _expected(model, environment, facts), snapshot=None)._replace(drift=drift)
    if not snapshot:
        return None
    _note_unknown(reading, environment, snapshot.facts, "whoever took its snapshot could not list")
    reading.skipped += _unseen_namespaces(environment, snapshot.facts)
    return _cluster(snapshot.facts, _expected(model, environment, snapshot.facts), snapshot)


def seen_capabilities(reading: Reading, sources: Sources) -> Cluster | None:
    if reading.live and (site := reading.live.likely_site(sources)):
        return Cluster((site.discovery.minor,), Location(LIVE_PATH), "live", served=frozenset(site.discovery.apis))
    if snapshot := snapshot_of(reading, sources.spec):
        return Cluster((snapshot.facts.minor,), snapshot.version_at, "snapshot", served=_served(snapshot.facts, ()))
    return None


def snapshot_of(reading: Reading, spec: EnvironmentSpec | None) -> Snapshot | None:
    """None, with the reason recorded, if the one that it names cannot be read."""
    if not spec or not (named := spec.snapshot):
        return None
    if named.text not in reading.snapshots:
        reading.snapshots[named.text] = None
        try:
            if named.text not in reading.files.paths:
                cause = "git ignores it" if reading.files.ignores(named.text) else "there is no such file"
                raise CannotCheck(f"{cause}; write it with `gate snapshot --env {spec.name}`, and commit it")
            reading.snapshots[named.text] = Snapshot(decode(reading.files.read(named.text), named.text))
        except CannotCheck as error:
            reading.unverified.append(Gap(f"the snapshot {named.text}", str(error)))
    return reading.snapshots[named.text]


def _cluster(facts: Facts, expected: Iterable[KubeObject], snapshot: Snapshot | None) -> Cluster:
    own = tuple(
        KubeObject(
            Node(one, InSnapshot(snapshot, key) if snapshot else _InCluster(key)),
            one["apiVersion"],
            one["kind"],
            one["metadata"]["name"],
            one["metadata"].get("namespace", ""),
        )
        for key, one in facts.objects.items()
    )
    return Cluster(
        (facts.minor,),
        snapshot.version_at if snapshot else Location(LIVE_PATH),
        "snapshot" if snapshot else "live",
        served=_served(facts, expected),
        existing=facts.existing,
        own=own,
        namespace=facts.namespace,
    )


def _expected(model: Model, environment: Environment, facts: Facts) -> list[KubeObject]:
    """Objects of APIs that are not served now, and may be: their server is down, or the deploy installs an operator."""
    down = [one for one in environment.objects if one.api_version in facts.unavailable]
    groups = {api_version.rpartition("/")[0] for api_version in facts.served}
    foreign = [one for one in environment.objects if "." in one.group and one.group not in groups]
    if not (foreign := [one for one in foreign if one.api_version not in versions_of(one.kind)]):
        return down
    from gate.readers.clusters.deploys import Deploy

    delivered = [one for one in model.environments if one.sources and one.sources.declared_at]
    # Argo CD or Flux also deploys something that could not be read, such as a chart from elsewhere.
    is_unread = any(one is environment for one in delivered) and not all(one.objects for one in delivered)
    return down + foreign if is_unread or Deploy(model, environment).installs_more else down


def _served(facts: Facts, expected: Iterable[KubeObject]) -> frozenset[tuple[str, str]]:
    listed = ((api_version, kind) for api_version, kinds in facts.served.items() for kind in kinds)
    return frozenset((*listed, *((one.api_version, one.kind) for one in expected)))


def _unseen_namespaces(environment: Environment, facts: Facts) -> Iterator[Gap]:
    named = {one.namespace or environment.namespace or facts.namespace for one in environment.objects}
    landings = {one for one in named if not is_unknown(one)}
    if unseen := sorted(landings - {*facts.namespaces}):
        why = f"its snapshot did not look into {some_of(unseen)}; run `gate snapshot` again"
        yield Gap(f"the quotas and references of environment {environment.name}", why)
    made = (one.name for one in (*environment.objects, *environment.beside) if one.kind == "Namespace")
    if absent := sorted(landings.difference(unseen, made, facts.existing.get(("", "Namespace"), landings))):
        why = f"its snapshot's cluster has no namespace {some_of(absent)}, and no manifest creates it"
        yield Gap(f"the namespace's policy for environment {environment.name}", why)


def _note_unknown(reading: Reading, environment: Environment, facts: Facts, cause: str) -> None:
    if facts.unknown:
        name = environment.spec.name if environment.spec else environment.name
        reading.skipped.append(
            Gap(f"what the cluster of environment {name} holds", f"{cause} {facts.unknown_in_words()}")
        )

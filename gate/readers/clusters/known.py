"""What is known of the cluster that each environment deploys to: from the repository, a snapshot or the cluster."""

from collections.abc import Iterator

from gate.readers.manifests import read_manifests
from gate.readers.reading import Reading
from policies.model.cluster import SUPPORTED, Cluster
from policies.model.files import MANIFEST_SUFFIXES
from policies.model.kubectl.calls import minors_of
from policies.model.kubernetes import DEFINITION, Environment, KubeObject, Sources
from policies.model.repository import Model
from policies.model.spec import EnvironmentSpec


class Clusters:
    def __init__(self, reading: Reading, model: Model) -> None:
        self._reading, self._model = reading, model
        self._definitions = list(_agreed_definitions(model))
        self._policy = self._read_policy()

    def of(self, environment: Environment) -> Cluster:
        """Of two objects with one name, the later stands."""
        cluster = _pinned(self._reading, environment.spec)
        if self._reading.live or (environment.spec and environment.spec.snapshot):
            from gate.readers.clusters.seen import seen_cluster

            cluster = seen_cluster(self._reading, self._model, environment) or cluster
        return cluster._replace(objects=(*self._definitions, *cluster.own, *self._policy, *environment.beside))

    def _read_policy(self) -> list[KubeObject]:
        reading, objects = self._reading, []
        for named in reading.spec.admission:
            is_file = reading.index.is_file(named.text)
            paths = [named.text] if is_file else reading.index.under(named.text)
            texts = (reading.text(path) for path in paths if is_file or path.endswith(MANIFEST_SUFFIXES))
            found = [one for text in texts if text for one in read_manifests(reading, text)]
            if not found:
                reading.cannot_check(named.at, "policy.admission", f"`{named.text}` holds no Kubernetes object")
            objects += found
        return objects


def capabilities(reading: Reading, sources: Sources) -> Cluster:
    """Its version and the APIs that it serves, which a chart may ask for before any object is known."""
    if reading.live or (sources.spec and sources.spec.snapshot):
        from gate.readers.clusters.seen import seen_capabilities

        if seen := seen_capabilities(reading, sources):
            return seen
    return _pinned(reading, sources.spec)


def _agreed_definitions(model: Model) -> Iterator[KubeObject]:
    """Of a CRD that the repository holds in several versions, none says what another environment's cluster has."""
    copies: dict[str, list[KubeObject]] = {}
    for one in (found for environment in model.environments for found in environment.objects):
        if one.kind == DEFINITION:
            copies.setdefault(one.name, []).append(one)
    for first, *others in copies.values():
        if all(one.node["spec"]["versions"].value == first.node["spec"]["versions"].value for one in others):
            yield first


def _pinned(reading: Reading, spec: EnvironmentSpec | None) -> Cluster:
    pin = reading.spec.kubernetes_of(spec)
    return Cluster(minors_of(pin.text), pin.at) if pin else Cluster(SUPPORTED)

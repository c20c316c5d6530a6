"""What the repository says of the cluster that each environment deploys to."""

from gate.readers.manifests import MANIFEST_SUFFIXES, read_manifests
from gate.readers.reading import Reading
from policies.model.cluster import SUPPORTED, Cluster
from policies.model.kubectl.calls import minors_of
from policies.model.kubernetes import Environment, KubeObject
from policies.model.repository import Model

DEFINITION = "CustomResourceDefinition"


class Clusters:
    def __init__(self, reading: Reading, model: Model) -> None:
        self._reading = reading
        everywhere = (found for environment in model.environments for found in environment.objects)
        self._definitions = [found for found in everywhere if found.kind == DEFINITION]
        self._policy = self._read_policy()

    def of(self, environment: Environment) -> Cluster:
        """Of two objects with one name, the later stands."""
        pins = {**self._reading.spec.versions, **(environment.spec.versions if environment.spec else {})}
        pin = pins.get("kubernetes")
        minors = minors_of(pin.text) if pin else SUPPORTED
        return Cluster(minors, pin.at if pin else None, objects=(*self._definitions, *self._policy))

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

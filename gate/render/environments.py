"""Groups the repository's objects into environments."""

import posixpath

from gate.readers.manifests import MANIFEST_SUFFIXES, looks_like_manifest, read_manifests
from gate.readers.reading import Reading
from policies.model.files import is_inside
from policies.model.kubernetes import Environment, KubeObject
from policies.model.repository import Model


def read_environments(reading: Reading, model: Model) -> Model:
    loose: dict[str, list[KubeObject]] = {}
    for path in reading.find("deployed", "example"):
        if path.endswith(MANIFEST_SUFFIXES) and (text := reading.text(path)) and looks_like_manifest(text):
            loose[path] = read_manifests(reading, text)
            reading.count("manifests", path, len(loose[path]))
    environments = []
    for spec in reading.spec.environments.values():
        paths = [path for path in loose if any(is_inside(path, named.text) for named in spec.manifests)]
        objects = tuple(found for path in paths for found in loose.pop(path))
        environments.append(Environment(spec.name, objects, spec.namespace.text if spec.namespace else "", spec))
    for folder in sorted({posixpath.dirname(path) for path in loose}):
        objects = tuple(found for path in loose if posixpath.dirname(path) == folder for found in loose[path])
        environments.append(Environment(folder or ".", objects))
    return model._replace(environments=environments)

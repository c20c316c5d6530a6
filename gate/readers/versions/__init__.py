"""The versions that files name."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_versions(reading: Reading, model: Model) -> Model:
    if not (reading.find("deployed") or model.pipelines or model.dockerfiles or model.environments):
        return model
    from gate.readers.versions.search import find_versions

    return model._replace(versions=find_versions(reading, model))

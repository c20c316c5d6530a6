"""The versions that files name."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_versions(reading: Reading, model: Model) -> Model:
    return model

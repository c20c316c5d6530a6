"""Requirements files, pyproject.toml and lock files."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_packages(reading: Reading, model: Model) -> Model:
    return model

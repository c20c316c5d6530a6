"""The variables that code reads."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_env_reads(reading: Reading, model: Model) -> Model:
    return model

"""Dockerfiles and Containerfiles."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_dockerfiles(reading: Reading, model: Model) -> Model:
    return model

"""Secrets and placeholders that are written out."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_secrets(reading: Reading, model: Model) -> Model:
    return model

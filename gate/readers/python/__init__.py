"""Python, by syntax tree."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_python(reading: Reading, model: Model) -> Model:
    return model

"""What each container runs, and the variables that it receives."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_processes(reading: Reading, model: Model) -> Model:
    return model

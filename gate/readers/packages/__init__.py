"""Requirements files, pyproject.toml, lock files, and the commands that install packages."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_packages(reading: Reading, model: Model) -> Model:
    found = reading.find("deployed")
    if not found and not reading.spec.forbidden_packages and not reading.spec.required_packages:
        return model
    from gate.readers.packages.sets import read_sets

    return model._replace(packages=tuple(read_sets(reading, model, found)))

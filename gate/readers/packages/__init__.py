"""Requirements files, pyproject.toml, lock files, and the commands that install packages."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_packages(reading: Reading, model: Model) -> Model:
    found = reading.find("deployed")
    if not found and not reading.spec.forbidden_packages and not reading.spec.required_packages:
        return model
    from gate.readers.packages.sets import read_sets

    if reading.spec.forbidden_packages:
        from gate.readers.packages.other_languages import read_imports

        model = model._replace(other_imports=tuple(read_imports(reading, found)))
    return model._replace(packages=tuple(read_sets(reading, model, found)))

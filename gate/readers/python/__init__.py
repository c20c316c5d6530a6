"""Python, by syntax tree."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_python(reading: Reading, model: Model) -> Model:
    paths = [path for path in reading.find("deployed") if path.endswith(".py")]
    if not paths:
        return model
    from gate.readers.python.modules import read_code

    return model._replace(code=read_code(reading, model, paths))

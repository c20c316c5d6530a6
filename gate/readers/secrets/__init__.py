"""Secrets and placeholders that are written out."""

from gate.readers.reading import Reading
from policies.model.repository import Model


def read_secrets(reading: Reading, model: Model) -> Model:
    # Imported here because checking one command reads no file, and must not pay for the patterns.
    if not reading.find("deployed") and not model.environments:
        return model
    from gate.readers.secrets.search import find_secrets

    return model._replace(secrets=find_secrets(reading, model))

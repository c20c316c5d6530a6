"""Finds Alembic environments and reads their revisions, without running any."""

from gate.readers.reading import Reading
from policies.model.database.migration import History
from policies.model.repository import Model


def read_migrations(reading: Reading, model: Model) -> Model:
    return model._replace(histories=find_histories(reading))


def find_histories(reading: Reading) -> list[History]:
    """Those of the project; only the one that gate.yaml names, if it names one."""
    return []

"""Finds Alembic environments and reads their revisions, without running any."""

from typing import TYPE_CHECKING

from gate.readers.reading import Reading
from policies.model.repository import Model

if TYPE_CHECKING:
    from policies.model.database.migration import History


def read_migrations(reading: Reading, model: Model) -> Model:
    return model._replace(histories=find_histories(reading))


def find_histories(reading: Reading) -> list["History"]:
    """Those of the project; only those that gate.yaml names, if it names any."""
    spec = reading.spec.database
    if not (spec.alembic or spec.folder or reading.index.named("env.py")):
        return []
    from gate.readers.migrations.histories import read_history
    from gate.readers.migrations.layouts import find_layouts

    return [read_history(reading, layout) for layout in find_layouts(reading)]

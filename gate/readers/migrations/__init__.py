"""Finds migrations and reads them, without running any."""

from typing import TYPE_CHECKING

from gate.readers.reading import Reading
from policies.model.repository import Model

if TYPE_CHECKING:
    from policies.model.database.migration import History


def read_migrations(reading: Reading, model: Model) -> Model:
    return model._replace(histories=every_history(reading))


def every_history(reading: Reading) -> list["History"]:
    """Alembic's, and those of folders of SQL files."""
    histories = find_histories(reading)
    if any(path.endswith(".sql") for path in reading.index.paths):
        from gate.readers.migrations.sql_files import sql_histories

        histories = [*histories, *sql_histories(reading, histories)]
    if not histories and (named := reading.spec.database.folder) and reading.index.is_folder(named.text):
        reading.skip(named.at, "`database.folder` holds no Alembic environment and no SQL files, so it is not read")
    return histories


def find_histories(reading: Reading) -> list["History"]:
    """The project's Alembic environments; only those that gate.yaml names, if it names any."""
    spec = reading.spec.database
    if not (spec.alembic or spec.folder or reading.index.named("env.py")):
        return []
    from gate.readers.migrations.histories import read_history
    from gate.readers.migrations.layouts import find_layouts

    return [read_history(reading, layout) for layout in find_layouts(reading)]

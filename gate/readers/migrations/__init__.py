"""Finds migrations and reads them, without running any."""

from typing import TYPE_CHECKING

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.patterns import lazy_pattern

if TYPE_CHECKING:
    from policies.model.database.migration import History

_USUAL_FOLDER = lazy_pattern(r"(?i)(?:^|/)(?:[\w.-]*migrat(?:ions?|e)[\w.-]*|drizzle|flyway)/")
_TOOLS_NAME = lazy_pattern(r"(?:^|/)(?:V\d[\d._]*__[^/]*|\d[^/]*\.up)\.sql$")
_TOOLS_MARK = lazy_pattern(r"(?im)^--[ \t]*(?:\+goose up|migrate:up|\+migrate up|liquibase formatted sql)")


def read_migrations(reading: Reading, model: Model) -> Model:
    return model._replace(histories=every_history(reading))


def every_history(reading: Reading) -> list["History"]:
    """Alembic's, and those of folders of SQL files."""
    histories, named = find_histories(reading), reading.spec.database.folder
    candidates = reading.index.under(named.text) if named else reading.find("deployed")
    if paths := [path for path in candidates if path.endswith(".sql") and (named or _is_migration(reading, path))]:
        from gate.readers.migrations.sql_files import sql_histories

        histories = [*histories, *sql_histories(reading, paths, histories)]
    if not histories and named and reading.index.is_folder(named.text):
        reading.skip(named.at, "`database.folder` holds no Alembic environment and no SQL files, so it is not read")
    return histories


def _is_migration(reading: Reading, path: str) -> bool:
    if _USUAL_FOLDER.search(path) or _TOOLS_NAME.search(path):
        return True
    text = reading.peek(path) if path.rpartition("/")[2][0].isdigit() else None
    return bool(text and _TOOLS_MARK.search(text.value[:2000]))


def find_histories(reading: Reading) -> list["History"]:
    """The project's Alembic environments; only those that gate.yaml names, if it names any."""
    spec = reading.spec.database
    if not (spec.alembic or spec.folder or reading.index.named("env.py")):
        return []
    from gate.readers.migrations.histories import read_history
    from gate.readers.migrations.layouts import find_layouts

    return [read_history(reading, layout) for layout in find_layouts(reading)]

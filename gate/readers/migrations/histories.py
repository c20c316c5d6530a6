"""Puts an environment's configuration, env.py and revisions together."""

import posixpath
from functools import partial

from gate.readers.migrations.dialect import dialect_of
from gate.readers.migrations.env_file import makes_own_version_column, with_env_settings
from gate.readers.migrations.graph import Unreadable, lacks_upgrade, read_revision
from gate.readers.migrations.layouts import Layout, revision_paths
from gate.readers.migrations.lazy import LazyOperations
from gate.readers.migrations.scopes import Modules
from gate.readers.reading import Reading
from policies.model.database.migration import History, Operation, Revision, Unloadable
from policies.model.database.schema import Dialect
from policies.model.source import Text


def read_history(reading: Reading, layout: Layout) -> History:
    modules, paths = Modules(reading), revision_paths(reading, layout)
    texts = list(filter(None, map(reading.text, paths)))
    env = reading.peek(posixpath.join(layout.folder, "env.py"))
    dialect = dialect_of(reading, layout.folder, layout.config.url, (one.value for one in (env, *texts) if one))
    revisions: dict[str, Revision] = {}
    duplicates, unloadable, is_complete = [], [], layout.is_complete and len(texts) == len(paths)
    for text in texts:
        try:
            found = read_revision(text, modules, LazyOperations(partial(_read_upgrade, text, modules, dialect)))
        except Unreadable as why:
            reading.skip_file(text.at.path, f"its place among the revisions is unknown: {why}")
            is_complete = False
            continue
        reading.count("revisions", text.at.path)
        if isinstance(found, Unloadable):
            unloadable.append(found)
        elif revisions.setdefault(found.id, found) is not found:
            duplicates.append(found)
        elif lacks_upgrade(text):
            unloadable.append(Unloadable(found.at, "no upgrade", found.id))
    history = History(
        layout.folder,
        layout.config.path,
        layout.config.section,
        _with_labels_resolved(revisions),
        dialect=dialect,
        is_complete=is_complete,
        version_folders=layout.version_folders,
        is_recursive=layout.config.is_recursive,
        run_from=layout.run_from,
        duplicates=tuple(duplicates),
        unloadable=tuple(unloadable),
    )
    history = with_env_settings(history, layout.config, modules)
    if history.longest_id and any(len(name) > history.longest_id for name in revisions):
        is_widened = any(makes_own_version_column(text.value) for text in texts) or _is_widened_elsewhere(reading)
        return history._replace(longest_id=None) if is_widened else history
    return history


def _read_upgrade(text: Text, modules: Modules, dialect: Dialect | None) -> list[Operation]:
    from gate.readers.migrations.walker import read_upgrade

    return read_upgrade(text, modules, dialect)


def _is_widened_elsewhere(reading: Reading) -> bool:
    """By the code or the script that starts the migration. It is only asked when an id is too long."""
    paths = (path for path in reading.find("deployed") if path.endswith((".py", ".sh", ".sql", ".yaml", ".yml")))
    return any(makes_own_version_column(text.value) for text in map(reading.peek, paths) if text)


def _with_labels_resolved(revisions: dict[str, Revision]) -> dict[str, Revision]:
    labelled = {label: one.id for one in revisions.values() for label in one.labels if label not in revisions}
    return {
        name: one._replace(depends_on=tuple(labelled.get(needed, needed) for needed in one.depends_on))
        for name, one in revisions.items()
    }

"""Puts an environment's configuration, env.py and revisions together."""

import posixpath
from functools import partial

from gate.readers.migrations.commands import upgrade_targets
from gate.readers.migrations.dialect import dialect_of
from gate.readers.migrations.env_file import makes_own_version_column, with_env_settings
from gate.readers.migrations.graph import Unreadable, lacks_upgrade, read_revision
from gate.readers.migrations.layouts import Layout, revision_paths, sets_locations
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
    urls, sources = (layout.config.url, env.value if env else ""), (one.value for one in (env, *texts) if one)
    dialect = layout.dialect or dialect_of(reading, layout.folder, urls, sources)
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
        elif (start := text.value.find("\nasync def upgrade(")) >= 0 and "\n@" not in text.value[:start]:
            unloadable.append(Unloadable(text.locate(start + 1), "async upgrade", found.id))
    history = History(
        layout.folder,
        layout.config.path,
        layout.config.section,
        _with_labels_resolved(revisions),
        dialect=dialect,
        is_complete=is_complete,
        version_folders=layout.version_folders,
        run_from=layout.run_from,
        duplicates=tuple(duplicates),
        unloadable=tuple(unloadable),
    )
    if layout.is_guessed and (duplicates or unloadable):
        reading.skip_file(layout.folder, "code sets `version_locations`, so which files are revisions is unknown")
        history = history._replace(is_complete=False, duplicates=(), unloadable=())
    elif not layout.is_complete:
        reading.skip_file(layout.config.path, "some of its `version_locations` lie outside the repository")
    return _with_doubts_settled(with_env_settings(history, layout.config, modules), reading)


def _with_doubts_settled(history: History, reading: Reading) -> History:
    """What looks like a fault may be provided for elsewhere. Only then is the whole repository searched."""
    if history.longest_id and any(len(name) > history.longest_id for name in history.revisions):
        paths = (path for path in reading.find("deployed") if path.endswith((".py", ".sh", ".sql", ".yaml", ".yml")))
        every = (*paths, *(revision.at.path for revision in history.revisions.values()))
        if any(makes_own_version_column(text.value) for text in map(reading.peek, every) if text):
            history = history._replace(longest_id=None)
    if history.is_complete and history.missing() and (setter := sets_locations(reading)):
        reading.skip(setter, f"it sets `version_locations`, so some revisions of {history.folder} may be out of sight")
        history = history._replace(is_complete=False)
    return history._replace(targets=upgrade_targets(reading)) if len(history.heads()) > 1 else history


def _read_upgrade(text: Text, modules: Modules, dialect: Dialect | None) -> list[Operation]:
    from gate.readers.migrations.upgrade import read_upgrade

    return read_upgrade(text, modules, dialect)


def _with_labels_resolved(revisions: dict[str, Revision]) -> dict[str, Revision]:
    labelled = {label: one.id for one in revisions.values() for label in one.labels if label not in revisions}

    def resolved(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(labelled.get(name, name) for name in names)

    return {
        name: one._replace(parents=resolved(one.parents), depends_on=resolved(one.depends_on))
        for name, one in revisions.items()
    }

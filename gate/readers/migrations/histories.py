"""Puts an environment's configuration, env.py and revisions together."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from gate.readers.migrations.graph import Unreadable, lacks_upgrade, read_revision
from gate.readers.migrations.layouts import Layout, revision_paths
from gate.readers.migrations.scopes import Modules
from gate.readers.reading import Reading
from policies.model.database.migration import History, Operation, Revision, Unloadable
from policies.model.database.schema import Dialect
from policies.model.source import Text


class _Operations(Sequence[Operation]):
    """Read on first use: most commands want only the graph."""

    def __init__(self, text: Text, modules: Modules, dialect: Dialect | None) -> None:
        self._text, self._modules, self._dialect = text, modules, dialect

    def __getitem__(self, index: Any) -> Any:
        return self._read[index]

    def __len__(self) -> int:
        return len(self._read)

    @cached_property
    def _read(self) -> list[Operation]:
        from gate.readers.migrations.walker import read_upgrade

        return read_upgrade(self._text, self._modules, self._dialect)


def read_history(reading: Reading, layout: Layout) -> History:
    modules, dialect = Modules(reading), None
    revisions: dict[str, Revision] = {}
    duplicates, unloadable, is_complete = [], [], layout.is_complete
    for path in revision_paths(reading, layout):
        if not (text := reading.text(path)):
            is_complete = False
            continue
        try:
            found = read_revision(text, modules, lambda text: _Operations(text, modules, dialect))
        except Unreadable as why:
            reading.skip_file(path, f"its place among the revisions is unknown: {why}")
            is_complete = False
            continue
        reading.count("revisions", path)
        if isinstance(found, Unloadable):
            unloadable.append(found)
        elif revisions.setdefault(found.id, found) is not found:
            duplicates.append(found)
        elif lacks_upgrade(text):
            unloadable.append(Unloadable(found.at, "no upgrade", found.id))
    return History(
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


def _with_labels_resolved(revisions: dict[str, Revision]) -> dict[str, Revision]:
    labelled = {label: one.id for one in revisions.values() for label in one.labels if label not in revisions}
    return {
        name: one._replace(depends_on=tuple(labelled.get(needed, needed) for needed in one.depends_on))
        for name, one in revisions.items()
    }

"""Rows that SQLite deletes when it drops their parent table, as it does to rebuild it."""

from collections.abc import Iterator, Mapping, Sequence

from migrations_check.inspection import Inspection
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.reach import keys_by_parent
from migrations_check.row_counts import Rows
from policies.model.database.schema import Catalog, ForeignKey, TableName

Storage = tuple[int, str]  # a table's first page, and its text


def acting_keys(catalog: Catalog) -> list[ForeignKey]:
    return [key for key in catalog.keys if key.on_delete in ("CASCADE", "SET NULL")]


def counts_for(keys: Sequence[ForeignKey], footprint: Footprint) -> list[Rows]:
    return [rows for key in keys for rows in (Rows(key.child), Rows(key.child, key.columns), _spared(key, footprint))]


def storage_of(inspection: Inspection) -> dict[TableName, Storage]:
    rows = inspection.database.rows("SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table'")
    return {TableName(name, "main"): (page, sql) for name, page, sql in rows}


def taken_by_rebuilds(
    catalog: Catalog,
    storage: Mapping[TableName, Storage],
    inspection: Inspection,
    footprint: Footprint,
    before: Mapping[Rows, int],
    after: Mapping[Rows, int],
) -> Iterator[tuple[Rows, TableName, bool]]:
    """The rows that went, the rebuilt table that took them along, and whether no operation can have deleted them."""
    dropped = {effect.table for effect in footprint.of("drop_table")}
    keys_to = keys_by_parent(key for key in acting_keys(catalog) if key.child not in dropped)
    waiting = [(name, name, True) for name in sorted(_rebuilt(storage, inspection, footprint))]
    seen: set[Rows] = set()
    for parent, root, was_sure in waiting:
        for key in keys_to[parent]:
            rows, spared = _gone(key, before, after, parent == root), before.get(_spared(key, footprint))
            if rows and spared != 0 and rows not in seen:
                seen.add(rows)
                is_sure = was_sure and spared is not None
                yield rows, root, is_sure
                waiting += [(key.child, root, is_sure)] if key.on_delete == "CASCADE" else []


def _gone(
    key: ForeignKey, before: Mapping[Rows, int], after: Mapping[Rows, int], is_parent_rebuilt: bool
) -> Rows | None:
    """The count that shows the loss. A drop deletes every row first, so none is left that refers to a rebuilt table."""
    referring, whole = Rows(key.child, key.columns), Rows(key.child)
    if referring not in after or after[referring] >= (1 if is_parent_rebuilt else before[referring]):
        return None
    if key.on_delete == "SET NULL" or whole not in after:
        return referring
    return whole if after[whole] < before[whole] else None


def _rebuilt(storage: Mapping[TableName, Storage], inspection: Inspection, footprint: Footprint) -> set[TableName]:
    """ADD COLUMN changes the text alone. Two rebuilds may come back to the same page, with another text."""
    now = storage_of(inspection) if storage else {}
    named = {effect.table for effect in footprint.of("rebuild_table", "drop_table")}
    changed = {name: (was, now.get(name)) for name, was in storage.items() if was != now.get(name)}
    return {name for name, (was, is_now) in changed.items() if name in named or (is_now and was[0] != is_now[0])}


def _spared(key: ForeignKey, footprint: Footprint) -> Rows:
    """The referring rows that no pending operation asks to delete, or to clear."""
    clearing = [one for one in footprint.of("update") if set(one.operation.columns) & set(key.columns)]
    effects = [*footprint.of("delete", "truncate"), *(clearing if key.on_delete == "SET NULL" else ())]
    return Rows(key.child, key.columns, tuple(one.operation.where or "1" for one in effects if one.table == key.child))

"""Tables that lost their rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from migrations_check.inspection import Inspection
from migrations_check.migrating.counting import MOST_COUNTED, Rows, count_rows
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.renames import Renames
from migrations_check.migrating.witness import Witness
from policies.model.database.migrating import RowsLost
from policies.model.database.schema import ForeignKey, TableName


class Census(NamedTuple):
    counts: Mapping[Rows, int] = {}
    cascading: Sequence[ForeignKey] = ()  # SQLite's keys that act when their parent table is dropped
    storage: Mapping[TableName, tuple[int, str]] = {}  # it changes when SQLite rebuilds a table


def take_census(inspection: Inspection, footprint: Footprint, witness: Witness) -> Census:
    """Only of the tables that something may empty without saying so. The application's own deletes are not asked."""
    cascading: list[ForeignKey] = []
    if inspection.database.address.dialect == "sqlite":
        cascading = [key for key in inspection.catalog.keys if key.on_delete in ("CASCADE", "SET NULL")]
    wanted = [Rows(name) for name in (*_suspects(inspection, footprint), *(key.child for key in cascading))]
    wanted += (rows for key in cascading for rows in (Rows(key.child, key.columns), _spared(key, footprint)))
    counts = count_rows(inspection, list(dict.fromkeys(wanted)))
    keyed = {key.child for key in cascading}

    def is_queue(rows: Rows) -> bool:
        """More rows have been deleted from it than it holds."""
        mark, table = witness.marks.get(rows.table), inspection.catalog.tables[rows.table]
        return bool(mark and mark.deleted >= max(counts[rows], table.estimated_rows or 0)) and rows.table not in keyed

    kept = {rows: count for rows, count in counts.items() if not is_queue(rows)}
    return Census(kept, cascading, _storage(inspection) if cascading else {})


def lost_rows(census: Census, inspection: Inspection, footprint: Footprint, renames: Renames) -> Iterator[RowsLost]:
    renamed = {
        rows: Rows(renames.table(rows.table), renames.columns(rows.table, rows.columns))
        for rows, count in census.counts.items()
        if count and not rows.unless
    }
    counts = count_rows(inspection, list(renamed.values()))
    after = {rows: counts[now] for rows, now in renamed.items() if now in counts}

    def loss(rows: Rows) -> RowsLost:
        before, now = census.counts[rows], renamed[rows]
        return RowsLost(now.table, before, after[rows], before == MOST_COUNTED, now.columns)

    told: set[TableName] = set()
    for rows, parent, is_sure in _cascaded(census, after, _rebuilt(census, inspection, footprint), footprint):
        told.add(rows.table)
        at = next(
            (one.operation.at for one in footprint.of("rebuild_table", "drop_table") if one.table == parent), None
        )
        yield loss(rows)._replace(parent=renames.table(parent), at=at, is_sure=is_sure)
    for effect in footprint.of("delete", "truncate", "drop_table"):
        told.update(filter(None, (effect.table, *(effect.reached or ()))))
    suspects = set(_suspects(inspection, footprint))
    for rows, count in after.items():
        is_suspect = footprint.is_open or rows.table in suspects
        if is_suspect and not rows.columns and rows.table not in told and count * 2 <= census.counts[rows]:
            unread = (one for one in footprint.effects if one.reached is None or one.operation.kind == "unknown")
            yield loss(rows)._replace(at=next((one.operation.at for one in unread), None))


def _cascaded(
    census: Census, after: Mapping[Rows, int], rebuilt: set[TableName], footprint: Footprint
) -> Iterator[tuple[Rows, TableName, bool]]:
    """The rows that went, the rebuilt table that took them along, and whether no operation can have deleted them."""
    dropped = {effect.table for effect in footprint.of("drop_table")}
    by_parent: dict[TableName, list[ForeignKey]] = {}
    for key in census.cascading:
        if key.child not in dropped:
            by_parent.setdefault(key.parent, []).append(key)
    waiting = [(name, name, True) for name in sorted(rebuilt)]
    seen: set[Rows] = set()
    for parent, root, was_sure in waiting:
        for key in by_parent.get(parent, ()):
            rows, spared = _gone(key, census, after, parent == root), census.counts.get(_spared(key, footprint))
            if rows and spared != 0 and rows not in seen:
                seen.add(rows)
                is_sure = was_sure and spared is not None
                yield rows, root, is_sure
                waiting += [(key.child, root, is_sure)] if key.on_delete == "CASCADE" else []


def _gone(key: ForeignKey, census: Census, after: Mapping[Rows, int], is_parent_rebuilt: bool) -> Rows | None:
    """The count that shows the loss. A drop deletes every row first, so none is left that refers to a rebuilt table."""
    referring, whole = Rows(key.child, key.columns), Rows(key.child)
    if referring not in after or after[referring] >= (1 if is_parent_rebuilt else census.counts[referring]):
        return None
    if key.on_delete == "SET NULL" or after.get(whole, MOST_COUNTED) == MOST_COUNTED:
        return referring
    return whole if after[whole] < census.counts[whole] else None


def _rebuilt(census: Census, inspection: Inspection, footprint: Footprint) -> set[TableName]:
    """ADD COLUMN changes the text alone. Two rebuilds may come back to the same page, with another text."""
    now = _storage(inspection) if census.cascading else {}
    named = {effect.table for effect in footprint.of("rebuild_table", "drop_table")}
    changed = {name: (was, now.get(name)) for name, was in census.storage.items() if was != now.get(name)}
    return {name for name, (was, is_now) in changed.items() if name in named or (is_now and was[0] != is_now[0])}


def _suspects(inspection: Inspection, footprint: Footprint) -> list[TableName]:
    reached = {name for effect in footprint.of("unknown") for name in effect.reached or ()}
    tables = (table for table in inspection.catalog.tables.values() if table.kind in ("table", "partitioned"))
    is_open = footprint.is_open
    return [table.name for table in tables if not table.partition_of and (is_open or table.name in reached)]


def _spared(key: ForeignKey, footprint: Footprint) -> Rows:
    """The referring rows that no pending operation asks to delete, or to clear."""
    clearing = [one for one in footprint.of("update") if set(one.operation.columns) & set(key.columns)]
    effects = [*footprint.of("delete", "truncate"), *(clearing if key.on_delete == "SET NULL" else ())]
    return Rows(key.child, key.columns, tuple(one.operation.where or "1" for one in effects if one.table == key.child))


def _storage(inspection: Inspection) -> dict[TableName, tuple[int, str]]:
    rows = inspection.database.rows("SELECT name, rootpage, sql FROM sqlite_master WHERE type = 'table'")
    return {TableName(name, "main"): (page, sql) for name, page, sql in rows}

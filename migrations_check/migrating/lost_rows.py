"""Tables that lost their rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from migrations_check.inspection import Inspection
from migrations_check.migrating.footprint import Effect, Footprint
from migrations_check.migrating.reach import keys_by_parent
from migrations_check.migrating.rebuilds import Storage, acting_keys, counts_for, storage_of, taken_by_rebuilds
from migrations_check.migrating.renames import Renames
from migrations_check.migrating.witness import Witness
from migrations_check.row_counts import Rows, count_rows
from policies.model.database.migrating import RowsLost
from policies.model.database.schema import Catalog, TableName
from policies.rule import Gap
from policies.wording import some_of

MOST_OF_A_LONE_TABLE = 1_000_000
_FEWEST_OF_A_WIPE = 20  # any condition may happen to match every row of a smaller table


class Census(NamedTuple):
    counts: Mapping[Rows, int] = {}
    cascades: Mapping[Rows, Effect] = {}  # what a pending delete may take along
    storage: Mapping[TableName, Storage] = {}
    uncounted: Sequence[TableName] = ()


def take_census(inspection: Inspection, footprint: Footprint, witness: Witness) -> Census:
    """Only of the tables that something may empty without saying so. The application's own deletes are not asked."""
    catalog = inspection.catalog
    acting = acting_keys(catalog) if inspection.database.address.dialect == "sqlite" and not footprint.is_idle else []
    cascades = _cascades(catalog, footprint)
    wanted = list(dict.fromkeys([*map(Rows, _suspects(catalog, footprint)), *cascades, *counts_for(acting, footprint)]))
    counts = _count(inspection, wanted, _keyed(catalog))

    def is_queue(rows: Rows) -> bool:
        """More rows have been deleted from it than it holds."""
        mark, estimate = witness.marks.get(rows.table), catalog.tables[rows.table].estimated_rows or 0
        return bool(mark and mark.deleted >= max(counts[rows], estimate)) and rows not in cascades

    kept = {rows: count for rows, count in counts.items() if not is_queue(rows)}
    uncounted = [rows.table for rows in wanted if rows not in counts]
    return Census(kept, cascades, storage_of(inspection) if acting else {}, uncounted)


def lost_rows(
    census: Census, before: Catalog, inspection: Inspection, footprint: Footprint, renames: Renames
) -> Iterator[RowsLost | Gap]:
    counts, keyed = census.counts, _keyed(before)
    renamed = {
        rows: Rows(renames.table(rows.table), renames.columns(rows.table, rows.columns))
        for rows, count in counts.items()
        if count and not rows.unless
    }
    found = _count(inspection, list(renamed.values()), set(map(renames.table, keyed)))
    after = {rows: found[now] for rows, now in renamed.items() if now in found}
    capped = {rows for rows in after if rows.table not in keyed and counts[rows] == MOST_OF_A_LONE_TABLE}

    def loss(rows: Rows) -> RowsLost:
        return RowsLost(renamed[rows].table, counts[rows], after[rows], rows in capped, renamed[rows].columns)

    losses: dict[TableName, RowsLost] = {}  # one a table, by the first cause that explains it
    taken = taken_by_rebuilds(before, census.storage, inspection, footprint, counts, after)
    for rows, parent, is_sure in taken:
        drops = (one.operation.at for one in footprint.of("rebuild_table", "drop_table") if one.table == parent)
        told = loss(rows)._replace(cause="rebuild", parent=renames.table(parent), at=next(drops, None), is_sure=is_sure)
        losses.setdefault(rows.table, told)
    for rows, effect in census.cascades.items():
        if after.get(rows, counts.get(rows, 0)) < counts.get(rows, 0):
            told = loss(rows)._replace(cause="cascade", parent=effect.table, at=effect.operation.at)
            losses.setdefault(rows.table, told)
    dropped = {effect.table: effect.operation.at for effect in footprint.of("drop_table")}
    unread = (one.operation.at for one in footprint.effects if one.reached is None or one.operation.kind == "unknown")
    wiped, first_unread = _wiped(before, counts, after) if footprint.is_open else set(), next(unread, None)
    for name in _suspects(before, footprint):
        if (rows := Rows(name)) in after and after[rows] * 2 <= counts[rows]:
            told = loss(rows)._replace(at=first_unread, is_sure=name in wiped)
            losses.setdefault(name, loss(rows)._replace(cause="drop", at=dropped[name]) if name in dropped else told)
    yield from losses.values()
    refused = (now.table for now in renamed.values() if now not in found and now.is_in(inspection.catalog))
    if unknown := {*census.uncounted, *refused, *(rows.table for rows in capped if after[rows] == counts[rows])}:
        yield Gap(f"whether {some_of(map(str, sorted(unknown)))} lost rows", "they could not all be counted")


def _count(inspection: Inspection, wanted: Sequence[Rows], keyed: set[TableName]) -> dict[Rows, int]:
    """The checks of a table's foreign keys read all of it anyway. Any other may be a log of any size."""
    whole = count_rows(inspection, [rows for rows in wanted if rows.table in keyed], None)
    return whole | count_rows(inspection, [rows for rows in wanted if rows.table not in keyed], MOST_OF_A_LONE_TABLE)


def _keyed(catalog: Catalog) -> set[TableName]:
    return {name for key in catalog.keys for name in (key.child, key.parent)}


def _suspects(catalog: Catalog, footprint: Footprint) -> list[TableName]:
    """Those that may be emptied, or dropped and made again, where no DELETE that can be read accounts for it."""
    reached = {name for effect in footprint.of("unknown") for name in effect.reached or ()}
    remade = (one.table for one in footprint.of("drop_table") if one.table)
    reached.update(name for name in remade if footprint.projection.tables.get(name))
    deleted = {
        name for effect in footprint.of("delete", "truncate") for name in (effect.table, *(effect.reached or ()))
    }
    is_open = footprint.is_open
    return [name for name in catalog.whole_tables() if (is_open or name in reached) and name not in deleted]


def _cascades(catalog: Catalog, footprint: Footprint) -> dict[Rows, Effect]:
    """Without the tables and columns that an operation itself asks to clear."""
    deletes = footprint.of("delete", "truncate")
    named = {effect.table for effect in (*deletes, *footprint.of("drop_table"))}
    updated = {(effect.table, column) for effect in footprint.of("update") for column in effect.operation.columns}
    keys_to = keys_by_parent(catalog.keys)
    found: dict[Rows, Effect] = {}
    for effect in deletes:
        waiting = list(keys_to[effect.table]) if effect.table else []
        for key in waiting:
            is_deleted = key.on_delete == "CASCADE" or effect.operation.kind == "truncate"
            if is_deleted and key.child not in named and Rows(key.child) not in found:
                found[Rows(key.child)] = effect
                waiting += keys_to[key.child]
            elif key.on_delete == "SET NULL" and key.child not in named and (key.child, key.columns[0]) not in updated:
                found.setdefault(Rows(key.child, key.columns), effect)
    return found


def _wiped(catalog: Catalog, before: Mapping[Rows, int], after: Mapping[Rows, int]) -> set[TableName]:
    """A cache is emptied alone. A table that is emptied with its parent tells of a reset or a cascade."""
    empty = {rows.table for rows, count in after.items() if not count and not rows.columns}
    keys = (key for key in catalog.keys if key.child != key.parent and {key.child, key.parent} <= empty)
    return {name for key in keys if before[Rows(key.child)] >= _FEWEST_OF_A_WIPE for name in (key.child, key.parent)}

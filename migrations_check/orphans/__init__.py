"""Finds the rows that have lost their parent, whatever the catalog claims."""

from collections.abc import Iterator, Sequence
from functools import partial

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from migrations_check.orphans.keys import keys_of, resolved
from policies.model.database.orphans import MOST_KEYS, Orphans
from policies.model.database.schema import ForeignKey, TableName

__all__ = ["find_orphans", "keys_of", "orphan_checks"]


def orphan_checks(inspection: Inspection) -> Iterator[Check]:
    by_child: dict[TableName, list[ForeignKey]] = {}
    for key in keys_of(inspection):
        by_child.setdefault(key.child, []).append(key)
    for child, keys in by_child.items():
        yield Check(
            f"the foreign keys of {child}", partial(find_orphans, inspection, keys), {"foreign keys": len(keys)}
        )


def find_orphans(inspection: Inspection, keys: Sequence[ForeignKey]) -> list[Orphans]:
    """One for each key. The keys share their child table, and need not exist as constraints. Raises `CannotAsk`."""
    return [_anti_join(inspection, resolved(inspection.catalog, key)) for key in keys]


def _anti_join(inspection: Inspection, key: ForeignKey) -> Orphans:
    database = inspection.database
    child, parent = inspection.catalog.table(key.child), inspection.catalog.table(key.parent)
    if not child or not parent:
        raise CannotAsk(f"there is no table {key.parent if child else key.child}", "missing")
    columns = [f"c.{database.quote(column)}" for column in key.columns]
    same = " AND ".join(
        f"p.{database.quote(one)} = {other}" for one, other in zip(key.parent_columns, columns, strict=True)
    )
    bound = (" OR " if key.is_match_full else " AND ").join(f"{column} IS NOT NULL" for column in columns)
    rows = f"FROM {database.source_of(child)} c WHERE ({bound}) AND NOT EXISTS (SELECT 1 FROM {database.source_of(parent)} p WHERE {same})"
    values = ", ".join(columns)
    found = database.rows(
        f"SELECT sum(count(*)) OVER (), {values} {rows} GROUP BY {values} ORDER BY {values} LIMIT {MOST_KEYS}"
    )
    return Orphans(key, int(found[0][0]) if found else 0, tuple(row[1:] for row in found), f"SELECT c.* {rows}")

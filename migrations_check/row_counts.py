"""Counts of rows that can stop early, so that a large table costs no more than a small one."""

from collections.abc import Sequence
from typing import NamedTuple

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from policies.model.database.schema import Catalog, TableName

MOST_COUNTED = 10_000
_IN_ONE_QUERY = 50


class Rows(NamedTuple):
    table: TableName
    columns: tuple[str, ...] = ()  # only the rows in which none of these is NULL
    unless: tuple[str, ...] = ()  # and of which none of these conditions is true

    def is_in(self, catalog: Catalog) -> bool:
        return self.table in catalog.tables and catalog.tables[self.table].columns.keys() >= set(self.columns)


def count_rows(inspection: Inspection, wanted: Sequence[Rows], most: int | None = MOST_COUNTED) -> dict[Rows, int]:
    """Those that cannot be counted are left out."""
    database, selects = inspection.database, {}
    for rows in wanted:
        if rows.is_in(inspection.catalog):
            table = inspection.catalog.tables[rows.table]
            conditions = [f"{database.quote(column)} IS NOT NULL" for column in rows.columns]
            conditions += (f"({condition}) IS NOT TRUE" for condition in rows.unless)
            first = f"SELECT 1 FROM {database.source_of(table)} WHERE {' AND '.join(conditions) or '1 = 1'}"
            limit = f" LIMIT {most}" if most else ""
            selects[rows] = f"(SELECT count(*) FROM ({first}{limit}) first_rows)"
    counts: dict[Rows, int] = {}
    asked = list(selects)
    batches = [asked[start : start + _IN_ONE_QUERY] for start in range(0, len(asked), _IN_ONE_QUERY)]
    for batch in batches:
        try:
            counts |= zip(batch, database.rows(f"SELECT {', '.join(selects[rows] for rows in batch)}")[0], strict=True)
        except CannotAsk as error:
            if error.cause in ("connection", "deadline"):
                raise
            batches += [[rows] for rows in batch] if len(batch) > 1 else []
    return counts

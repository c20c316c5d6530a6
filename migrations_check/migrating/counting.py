"""Counts of rows that stop early, so that a large table costs no more than a small one."""

from collections.abc import Sequence
from typing import NamedTuple

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from policies.model.database.schema import TableName

MOST_COUNTED = 10_000
_IN_ONE_QUERY = 50


class Rows(NamedTuple):
    table: TableName
    columns: tuple[str, ...] = ()  # only the rows in which none of these is NULL
    unless: tuple[str, ...] = ()  # and of which none of these conditions is true


def count_rows(inspection: Inspection, wanted: Sequence[Rows]) -> dict[Rows, int]:
    """Those that cannot be counted are left out."""
    database, selects = inspection.database, {}
    for rows in wanted:
        if (table := inspection.catalog.tables.get(rows.table)) and table.columns.keys() >= set(rows.columns):
            conditions = [f"{database.quote(column)} IS NOT NULL" for column in rows.columns]
            conditions += (f"({condition}) IS NOT TRUE" for condition in rows.unless)
            first = f"SELECT 1 FROM {database.source_of(table)} WHERE {' AND '.join(conditions) or '1 = 1'}"
            selects[rows] = f"(SELECT count(*) FROM ({first} LIMIT {MOST_COUNTED}) first_rows)"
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

"""The revision against the code's heads."""

from collections.abc import Iterator

from migrations_check.inspection import Check, Inspection


def revision_checks(inspection: Inspection) -> Iterator[Check]:
    yield from ()


def stamps_of(inspection: Inspection) -> tuple[str, ...] | None:
    """The ids in the version table, or None if there is no such table."""
    history, catalog = inspection.expected.history, inspection.catalog
    if not history or not (table := catalog.table(history.version_table)):
        return None
    rows = inspection.database.rows(f"SELECT version_num FROM {inspection.database.name_of(table.name)}")
    return tuple(sorted(row[0] for row in rows))

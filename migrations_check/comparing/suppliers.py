"""Triggers and sequences, which give a column its value and are not in the `Catalog`. They are read only if needed."""

import re
from collections.abc import Iterable, Iterator

from migrations_check.inspection import Inspection
from policies.model.database.drift import Drift
from policies.model.database.schema import Table, TableName

_LACKS_A_VALUE = ("required", "default", "not null")
# Those that run before each inserted row, with their code and their arguments. SQLite's cannot change the row.
_TRIGGERS = {
    "postgresql": r"""
SELECT c.relname, n.nspname, p.prosrc, string_to_array(encode(t.tgargs, 'escape'), E'\\000')
FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_class c ON c.oid = t.tgrelid
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE t.tgtype & 7 = 7 AND t.tgenabled IN ('O', 'A')""",
    "mysql": """
SELECT event_object_table, event_object_schema, action_statement, NULL FROM information_schema.triggers
WHERE event_manipulation = 'INSERT' AND action_timing = 'BEFORE'""",
}
_SEQUENCES = "SELECT relname, nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'S'"


def without_what_triggers_fill(found: list[Drift], inspection: Inspection) -> list[Drift]:
    query = _TRIGGERS.get(inspection.database.address.dialect)
    if not query or not any(drift.kind in _LACKS_A_VALUE for drift in found):
        return found
    triggers = inspection.database.rows(query)

    def is_filled(table: TableName, column: str) -> bool:
        setting = re.compile(rf"\bnew(\W{{1,4}}{re.escape(column)}(?!\w)|\s*:?=)", re.I)  # the column, or the whole row
        return any(
            (name, schema) == table and (setting.search(code or "") or column in (arguments or ()))
            for name, schema, code, arguments in triggers
        )

    return [drift for drift in found if not (drift.kind in _LACKS_A_VALUE and is_filled(drift.table, *drift.columns))]


def missing_sequences(models: Iterable[Table], inspection: Inspection) -> Iterator[Drift]:
    """Autogenerate never makes a column's `Sequence`, though each insert calls it by its name."""
    catalog = inspection.catalog
    numbered = [(table, column) for table in models for column in table.columns.values() if column.sequence]
    present = set(inspection.database.rows(_SEQUENCES)) if numbered else set()
    for table, column in numbered:
        assert column.sequence
        name, schema = column.sequence
        schemas = [schema] if schema else [catalog.default_schema, *catalog.later_schemas]
        actual = catalog.table(table.name)
        if actual and actual.kind != "view" and present.isdisjoint((name, one) for one in schemas):
            yield Drift("sequence", actual.name, (column.name,), parent=TableName(name, schemas[0]), at=column.at)

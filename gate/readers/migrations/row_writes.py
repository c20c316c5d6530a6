"""The rows that SQLAlchemy's own statements write: `table.update().values(...)`, `bulk_insert` and their kin."""

from typing import Any

from gate.readers.migrations.schema_items import column_name, table_name
from gate.readers.migrations.values import Term, as_text, is_call, is_known
from policies.model.database.migration import Kind, Operation
from policies.model.database.schema import TableName
from policies.model.source import UNKNOWN, Location

_WRITES: dict[str, Kind] = {"insert": "insert", "update": "update", "delete": "delete"}


def table_of(value: Any) -> TableName | None:
    """Of a `Table`, a mapped class, or what is reached through one."""
    for term in value.chain() if isinstance(value, Term) else ():
        if term.args and (is_call(term, "table", "Table", "create_table") or term.path == "sqlalchemy.mapped"):
            return table_name(term.args[0], term.keywords.get("schema"))
    return None


def bulk_insert(call: Term, at: Location) -> Operation:
    rows = call.argument(1, "rows")
    is_plain = isinstance(rows, list | tuple) and all(isinstance(row, dict) for row in rows)
    columns = tuple(dict.fromkeys(as_text(name) for row in rows for name in row)) if is_plain else (UNKNOWN,)
    return Operation("insert", at, table_of(call.argument(0, "table")) or TableName(UNKNOWN), columns=columns)


def row_write(statement: Term, at: Location) -> list[Operation]:
    if not (verb := statement.call_of(*_WRITES)):
        return []
    own = table_of(verb.of)
    table = own or table_of(verb.argument(0, "table")) or TableName(UNKNOWN)
    columns: list[str] = []
    constant: list[str] = []
    for values in (term for term in statement.chain() if is_call(term, "values")):
        columns += (UNKNOWN if name == "**" else name for name in values.keywords)
        constant += (name for name, one in values.keywords.items() if one is not None and is_known(one))
        for row in values.args:
            columns += (column_name(name) or UNKNOWN for name in row) if isinstance(row, dict) else [UNKNOWN]
    has_condition = len(verb.args) > (0 if own else 1) or "whereclause" in verb.keywords
    where = UNKNOWN if has_condition or statement.call_of("where", "filter", "filter_by") else ""
    written = Operation(
        _WRITES[verb.name], at, table, columns=tuple(columns), where=where, constant_columns=tuple(constant)
    )
    if verb.name != "delete" and not columns:
        written = written._replace(columns=(UNKNOWN,))
    if statement.call_of("on_conflict_do_update", "on_duplicate_key_update"):
        return [written, written._replace(kind="update", columns=(UNKNOWN,), where=UNKNOWN)]
    return [written]

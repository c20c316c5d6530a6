"""SQLAlchemy's columns, types and constraints, as operations."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from gate.readers.migrations.values import Term, as_text, is_call, is_known, truth
from policies.model.database.migration import Operation
from policies.model.database.schema import Column, TableName
from policies.model.source import UNKNOWN

_TYPES = {
    **dict.fromkeys(("String", "Unicode", "AutoString"), "VARCHAR"),
    "UnicodeText": "TEXT",
    "BigInteger": "BIGINT",
    "SmallInteger": "SMALLINT",
    "LargeBinary": "BLOB",
    **dict.fromkeys(("Double", "DOUBLE_PRECISION"), "DOUBLE PRECISION"),
}
_SIZES = ("length", "precision", "scale")
_COLUMN_EXTRAS = ("ForeignKey", "Identity", "Computed", "Sequence", "CheckConstraint", "DefaultClause")
_CONSTANTS = {"true": "true", "false": "false", "null": "NULL"}
_ORDERING = r"(?i)(?: +\w+_ops)?(?: +(?:asc|desc))?(?: +nulls +(?:first|last))?$"
_NILADIC = ("current_timestamp", "current_date", "current_time", "localtimestamp", "current_user")


def table_name(name: Any, schema: Any = None) -> TableName:
    return TableName(as_text(name), "" if schema is None else as_text(schema))


def optional_text(value: Any) -> str:
    return "" if value is None else as_text(value)


def column_names(columns: Any) -> tuple[str, ...]:
    return tuple(map(column_name, columns)) if isinstance(columns, list | tuple) else (UNKNOWN,)


def column_name(column: Any) -> str:
    """Empty for an expression."""
    if not isinstance(column, Term):
        return as_text(column)
    if is_call(column, "Column", "column"):
        return as_text(column.argument(0, "name", default=UNKNOWN))
    if is_call(column, "text", "literal_column"):
        plain = re.fullmatch(r'(?i)\s*(?:(\w+)|"([^"]+)")(?: +(?:asc|desc))?\s*', as_text(column.argument(0, "text")))
        return (plain[1] or plain[2]) if plain else ""
    if column.of and not column.node and column.of.name in ("c", "columns", "mapped"):
        return column.name
    return "" if column.root == "sqlalchemy" else UNKNOWN


def type_text(value: Any) -> str:
    """`sa.String(50)` is `VARCHAR(50)`. A type that differs by dialect, or is the project's own, is unknown."""
    if value is None:
        return ""
    if (
        not isinstance(value, Term)
        or value.root not in ("sqlalchemy", "sqlmodel", "flask_sqlalchemy")
        or value.call_of("with_variant")
        or value.keywords.get("native_enum") is False
    ):
        return UNKNOWN
    name = _TYPES.get(value.name, value.name.upper())
    if name == "ARRAY":
        return type_text(value.argument(0, "item_type")) + "[]"
    if name in ("DATETIME", "TIMESTAMP", "TIME"):
        return name + " WITH TIME ZONE" * (value.argument(0, "timezone") is True)
    if name == "ENUM":
        return f"ENUM({', '.join(repr(one) if is_known(one) else UNKNOWN for one in value.args)})"
    sizes = [*value.args[:2], *(value.keywords.get(size) for size in _SIZES)]
    written = ", ".join(as_text(size) for size in sizes if type(size) is int or isinstance(size, Term))
    return (f"{name}({written})" if written else name) + " UNSIGNED" * (value.keywords.get("unsigned") is True)


def sql_text(value: Any) -> str:
    """Of a condition or an expression."""
    if is_call(value, "text", "literal_column", "DDL"):
        return as_text(value.argument(0, "text", "statement"))
    if isinstance(value, Term) and value.node and value.root == "sqlalchemy" and not value.args:
        if ".func." in value.path:
            return value.name.upper() if value.name.lower() in _NILADIC else f"{value.name}()"
        return _CONSTANTS.get(value.name, UNKNOWN)
    if isinstance(value, Term) and value.path.endswith(".func." + value.name + "()") and len(value.args) == 1:
        inner = column_name(value.args[0]) if isinstance(value.args[0], Term) else ""
        return f"{value.name}({inner if re.fullmatch('[a-z_0-9]+', inner) else UNKNOWN})"
    return optional_text(value)


def default_text(value: Any) -> str | None:
    if is_call(value, "DefaultClause"):
        return default_text(value.argument(0, "arg"))
    if value is None or is_call(value, "FetchedValue"):
        return None
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else sql_text(value)


def is_primary_key(column: Any) -> bool:
    return is_call(column, "Column") and column.keywords.get("primary_key") is True


def read_column(column: Any) -> Column:
    if not is_call(column, "Column"):
        return Column(UNKNOWN, UNKNOWN)
    keywords = column.keywords
    parts = column.args if "name" in keywords else column.args[1:]
    types = [part for part in parts if not is_call(part, *_COLUMN_EXTRAS)]
    clause = next((part for part in parts if is_call(part, "DefaultClause")), None)
    default = default_text(keywords.get("server_default", clause))
    is_identity = any(is_call(part, "Identity") for part in parts)
    is_computed = any(is_call(part, "Computed") for part in parts)
    is_hidden = "server_default" not in keywords and ("**" in keywords or len(types) > 1)
    nullable = keywords.get("nullable")
    is_implied_not_null = is_primary_key(column) or is_identity
    return Column(
        column_name(column),
        type_text(types[0] if types else keywords.get("type_")),
        is_nullable=not is_implied_not_null if nullable is None else truth(nullable) is not False,
        default=UNKNOWN if is_identity or is_computed or is_hidden else default,
        is_automatic=is_identity,
        is_computed=is_computed,
    )


def inline_constraints(column: Any, blank: Operation) -> Iterator[Operation]:
    """`blank` has the place and the table."""
    if not is_call(column, "Column") or not blank.table:
        return
    table, name = blank.table, column_name(column)
    blank = blank._replace(columns=(name,), is_inline=True)
    for part in column.args:
        if is_call(part, "ForeignKey"):
            named = blank._replace(name=optional_text(part.keywords.get("name")))
            yield _foreign_key(named, [part.argument(0, "column")], part)
        elif is_call(part, "CheckConstraint"):
            yield from table_constraints([part], blank)
    is_unique = column.keywords.get("unique") is True
    if column.keywords.get("index") is True:
        index = "_".join(filter(None, ["ix", table.schema, table.name, name]))
        yield blank._replace(kind="create_index", name=index, is_unique=is_unique)
    elif is_unique:
        yield blank._replace(kind="add_unique", is_unique=True)


def table_constraints(items: Iterable[Any], blank: Operation) -> Iterator[Operation]:
    for item in items:
        if not isinstance(item, Term):
            continue
        named = blank._replace(name=optional_text(item.keywords.get("name")), is_inline=True)
        if item.name == "PrimaryKeyConstraint":
            yield named._replace(kind="add_primary_key", columns=column_names(item.args), is_unique=True)
        elif item.name == "UniqueConstraint":
            yield named._replace(kind="add_unique", columns=column_names(item.args), is_unique=True)
        elif item.name == "CheckConstraint":
            name = optional_text(item.argument(1, "name"))
            yield named._replace(kind="add_check", name=name, where=sql_text(item.argument(0, "sqltext")))
        elif item.name == "ForeignKeyConstraint":
            named = named._replace(name=optional_text(item.argument(2, "name")))
            columns = column_names(item.argument(0, "columns"))
            yield _foreign_key(named._replace(columns=columns), item.argument(1, "refcolumns"), item)
        elif item.name == "Index":
            name = optional_text(item.argument(0, "name"))
            yield index_of(named._replace(name=name), item.args[1:], item)


def index_of(blank: Operation, keys: Any, call: Term) -> Operation:
    columns = column_names(keys)
    written = (sql_text(keys[place]) for place, name in enumerate(columns) if not name)
    where = call.argument(None, "postgresql_where", "sqlite_where")
    return blank._replace(
        kind="create_index",
        columns=columns,
        expressions=tuple(re.sub(_ORDERING, "", one.strip()) for one in written),
        is_unique=call.keywords.get("unique") is True,
        where=sql_text(where),
        is_concurrent=truth(call.keywords.get("postgresql_concurrently")) is not False,
        options=null_options(call),
    )


def null_options(call: Term) -> tuple[str, ...]:
    return ("NULLS NOT DISTINCT",) if call.keywords.get("postgresql_nulls_not_distinct") is True else ()


def with_key_options(key: Operation, call: Term) -> Operation:
    return key._replace(
        kind="add_foreign_key",
        on_delete=optional_text(call.keywords.get("ondelete")).upper(),
        on_update=optional_text(call.keywords.get("onupdate")).upper(),
        is_match_full=optional_text(call.keywords.get("match")).upper() == "FULL",
        is_not_valid=call.keywords.get("postgresql_not_valid") is True,
    )


def _foreign_key(blank: Operation, targets: Any, call: Term) -> Operation:
    written = [as_text(one) for one in targets] if isinstance(targets, list | tuple) and targets else [UNKNOWN]
    parts = [one.rsplit(".", 2) for one in written]
    if len(parts[0]) == 1:  # a table alone stands for its column of the same name
        parts = [[one[0], UNKNOWN if UNKNOWN in one[0] else "".join(blank.columns[:1])] for one in parts]
    parent = TableName(parts[0][-2], "".join(parts[0][:-2]))
    return with_key_options(blank._replace(parent=parent, parent_columns=tuple(one[-1] for one in parts)), call)

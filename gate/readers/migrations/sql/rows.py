"""Statements that write rows, or may."""

from collections.abc import Iterator

from gate.readers.migrations.sql.cursor import Cursor, NotUnderstood
from policies.model.database.migration import Operation
from policies.model.database.schema import TableName
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

_MODIFIERS = (
    *("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "ONLY", "INTO"),
    *("OR IGNORE", "OR ABORT", "OR FAIL", "OR ROLLBACK"),
)
_JOINS = (",", "JOIN", "STRAIGHT_JOIN")
_AFTER_A_TABLE = (*_JOINS, "INNER", "LEFT", "RIGHT", "CROSS", "NATURAL", "ON", "USING", "FORCE", "USE", "INDEXED")
_ONLY_COMPUTES = lazy_pattern(
    r"COUNT|MIN|MAX|SUM|AVG|EXISTS|NOT|DISTINCT|COALESCE|NULLIF|IFNULL|IF|CAST|LOWER|UPPER|LENGTH|TRIM|CONCAT|NOW|DATE"
    r"|VERSION|DATABASE|SCHEMA|SUBSTR(?:ING)?|REPLACE|GREATEST|LEAST|UNNEST|ROW_NUMBER|\w+_AGG|GROUP_CONCAT|BOOL_\w+"
    r"|(?:JSONB?|ARRAY|REGEXP|TO|CURRENT|HAS|PG_GET|SQLITE|ENUM|LAST_INSERT)_\w+|\w+_SIZE|CURRVAL|MD5|CASE|ARRAY"
)
_GIVES_LITERAL = lazy_pattern(rf"(?i)= ?(?:'[^'{UNKNOWN}]*'|-?[\d.]+|true|false)")
_CHANGES_NO_ROW = lazy_pattern(r"SETVAL|NEXTVAL|PG_(?:TRY_)?ADVISORY_\w+|PG_SLEEP|SLEEP|(?:GET|RELEASE)_LOCK|PG_NOTIFY")


def write(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    """Any statement of rows, with the writes of its WITH first."""
    if cursor.take("WITH RECURSIVE", "WITH"):
        while True:
            cursor.until(("AS",))
            cursor.expect("AS NOT MATERIALIZED", "AS MATERIALIZED", "AS")
            yield from write(cursor.bracketed(), blank)
            cursor.until((",", "(", *_READERS))
            if not cursor.take(","):
                break
    if cursor.at("("):
        yield from write(cursor.bracketed(), blank)
    else:
        yield from _READERS[cursor.expect(*_READERS)](cursor, blank)


def truncate(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    cursor.take("TABLE")
    blank = blank._replace(kind="truncate", options=("CASCADE",) * cursor.has("CASCADE"))
    for part in cursor.parts():
        part.take("ONLY")
        yield blank._replace(table=part.table())


def _insert(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    replaces = cursor.tokens[cursor.position - 1].keyword == "REPLACE" or cursor.take("OR REPLACE")
    cursor.take_all(*_MODIFIERS)
    blank = blank._replace(table=cursor.table())
    if cursor.take("AS"):
        cursor.name()
    has_list = cursor.at("(") and not cursor.at("( SELECT", "( WITH")
    yield blank._replace(kind="insert", columns=cursor.columns() if has_list else (UNKNOWN,))
    while cursor and not cursor.take("DO UPDATE SET", "ON DUPLICATE KEY UPDATE"):
        cursor.skip()
    if cursor:
        columns = tuple(column.name for column in _assigned(cursor.until(("WHERE", "RETURNING"))))
        yield blank._replace(kind="update", columns=columns, where=UNKNOWN)
    if replaces:
        yield blank._replace(kind="delete", where=UNKNOWN, verb="REPLACE")


def _update(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    cursor.take_all(*_MODIFIERS, "OR REPLACE")
    tables = _tables(cursor.until(("SET",)))
    cursor.expect("SET")
    assigned = _assigned(cursor.until(("WHERE", "RETURNING", "ORDER", "LIMIT")))
    is_joined = len(tables) > 1 or _has_from(cursor)
    where, first = _condition(cursor, is_joined), next(iter(tables.values()))
    by_table: dict[TableName, list[TableName]] = {}
    for column in assigned:  # MySQL writes to any table of a join
        by_table.setdefault(tables.get(column.schema, first), []).append(column)
    for table, columns in by_table.items():
        names, constant = tuple(one.name for one in columns), tuple(one.name for one in columns if assigned[one])
        yield blank._replace(kind="update", table=table, columns=names, where=where, constant_columns=constant)


def _delete(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    cursor.take_all(*_MODIFIERS)
    targets = [part.name() for part in cursor.until(("FROM",)).parts()]
    cursor.expect("FROM ONLY", "FROM")
    is_joined = bool(targets) or cursor.has("USING")
    tables = _tables(cursor.until(("WHERE", "RETURNING", "ORDER", "LIMIT", *([] if targets else ["USING"]))))
    if not targets and cursor.take("USING"):  # MySQL may name an alias first, and its table here
        targets, tables = list(tables), tables | _tables(cursor.until(("WHERE", "RETURNING")))
    where = _condition(cursor, is_joined)
    for table in [tables.get(name, TableName(name)) for name in targets] or tables.values():
        yield blank._replace(kind="delete", table=table, where=where)


def _merge(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    cursor.take_all(*_MODIFIERS)
    blank = blank._replace(table=cursor.table(), columns=(UNKNOWN,), where=UNKNOWN)
    for kind in ("insert", "update", "delete"):
        if cursor.has(f"THEN {kind.upper()}"):
            yield blank._replace(kind=kind)


def _select(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    """A query changes nothing, unless it is there to call a function."""
    items = cursor.until(("FROM", "INTO"))
    if cursor.take("INTO") and not cursor.at("@", "OUTFILE", "DUMPFILE"):
        cursor.take_all("TEMPORARY", "TEMP", "UNLOGGED", "TABLE")
        blank = blank._replace(table=cursor.table(), columns=(UNKNOWN,))
        yield from (blank._replace(kind="create_table"), blank._replace(kind="insert"))
        return
    if items.at("*") and cursor.take("FROM"):
        items = cursor
    items.take("PG_CATALOG .")
    if items.peek(1) == ".":
        items.position += 2
    if items.peek(1) != "(" or _ONLY_COMPUTES.fullmatch(function := items.next().keyword) or function == "(":
        return
    arguments = [part.next().unquoted.lower() for part in items.bracketed().parts()]
    if function == "SET_CONFIG" and len(arguments) == 3:
        options = ("LOCAL",) * (arguments[2] == "true")
        yield blank._replace(kind="set", name=arguments[0], value=arguments[1], options=options)
    else:
        yield blank._replace(kind="other" if _CHANGES_NO_ROW.fullmatch(function) else "unknown", verb=function)


def _tables(cursor: Cursor) -> dict[str, TableName]:
    """By their aliases."""
    found = {}
    while cursor:
        if not cursor.at("(", "LATERAL"):
            table = cursor.table()
            cursor.take_all("*", "AS")
            found[cursor.name() if cursor and not cursor.at(*_AFTER_A_TABLE, "(") else table.name] = table
        cursor.until(_JOINS)
        cursor.take(*_JOINS)
    if not found and not cursor.tokens:
        raise NotUnderstood
    return found or {UNKNOWN: TableName(UNKNOWN)}


def _assigned(cursor: Cursor) -> dict[TableName, bool]:
    """The columns of a SET, with their tables' aliases as `schema`, and whether each is given a literal."""
    columns: dict[TableName, bool] = {}
    for part in cursor.parts():
        targets = list(map(TableName, part.columns())) if part.at("(") else [part.table()]
        columns |= dict.fromkeys(targets, bool(_GIVES_LITERAL.fullmatch(part.text)))
        if _has_from(part):  # the commas after it part tables
            break
    if not columns:
        raise NotUnderstood
    return columns


def _has_from(cursor: Cursor) -> bool:
    ahead = Cursor(cursor.tokens, cursor.dialect)
    while ahead and not ahead.at("FROM"):
        if not ahead.take("DISTINCT FROM"):
            ahead.skip()
    return bool(ahead)


def _condition(cursor: Cursor, is_joined: bool) -> str:
    """Unknown where it is not the condition alone that picks the rows."""
    where = cursor.until(("RETURNING", "ORDER", "LIMIT")).text if cursor.take("WHERE") else ""
    return UNKNOWN if is_joined or cursor.has("LIMIT") else where


def _nothing(cursor: Cursor, blank: Operation) -> Iterator[Operation]:
    return iter(())


_READERS = {
    "INSERT": _insert,
    "REPLACE": _insert,
    "UPDATE": _update,
    "DELETE": _delete,
    "MERGE": _merge,
    "SELECT": _select,
    "VALUES": _nothing,
    "TABLE": _nothing,
}

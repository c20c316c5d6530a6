"""What each call of a revision does to the database."""

import ast
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gate.readers.migrations.expressions import Circumstances
from gate.readers.migrations.op_calls import read_op_call
from gate.readers.migrations.schema_items import column_name, table_name
from gate.readers.migrations.scopes import LIBRARIES
from gate.readers.migrations.values import DIALECTS, Term, as_text, is_call
from policies.model.database.migration import Kind, Operation
from policies.model.database.schema import Dialect, TableName
from policies.model.source import UNKNOWN, Location, Text

_EXECUTES = ("execute", "exec_driver_sql", "executemany", "executescript", "exec", "scalar", "scalars")
_WRITES: dict[str, Kind] = {"insert": "insert", "update": "update", "delete": "delete"}
_SESSIONS = ("Session", "sessionmaker", "scoped_session", "session")
_SESSION_WRITES = r"add|add_all|merge|delete|update|flush|commit|bulk_\w+"
_HARMLESS = ("get_bind", "get_context", "inline_literal", "f", "batch_alter_table")
_ONLY_TELLS = (
    r"(?i)(?:^|\.)(?:_*log\w*(?:\(\))?|console|click|typer|rich|tqdm|structlog)\.|\.(?:debug|info|warning|error)\("
)


class Effects:
    def __init__(self, text: Text, dialect: Dialect | None) -> None:
        self.operations: list[Operation] = []
        self._text, self._dialect = text, dialect
        self._in_autocommit_block = False
        self._committed: frozenset[Dialect] = frozenset()  # where a manual COMMIT has ended the transaction
        self._batches: dict[Term, tuple[int, Location, Circumstances]] = {}

    def add(self, operations: Iterable[Operation], now: Circumstances, is_autocommit: bool = False) -> None:
        for one in operations:
            if one.kind == "unknown" and self.operations[-1:] and _says_the_same(self.operations[-1], one):
                continue
            is_outside = one.in_autocommit or is_autocommit or self._in_autocommit_block
            self.operations.append(
                one._replace(
                    in_autocommit=is_outside or bool(now.dialects & self._committed),
                    is_after_commit=not is_outside and bool(now.dialects & self._committed),
                    is_conditional=one.is_conditional or now.is_conditional or now.is_swallowed,
                    is_swallowed=now.is_swallowed and not (one.is_conditional or now.is_conditional),
                    dialects=() if now.dialects == DIALECTS else tuple(sorted(now.dialects)),
                )
            )
            if one.kind == "commit":
                self._committed |= now.dialects
            elif one.verb == "BEGIN":
                self._committed -= now.dialects

    @contextmanager
    def within(self, managers: list[Any]) -> Iterator[None]:
        before = self._in_autocommit_block
        self._in_autocommit_block |= any(is_call(manager, "autocommit_block") for manager in managers)
        yield
        self._in_autocommit_block = before
        for manager in managers:
            if isinstance(manager, Term) and manager in self._batches:
                self._end_batch(manager, *self._batches.pop(manager))

    def of_call(self, call: Term, at: Location, now: Circumstances, is_statement: bool) -> None:
        if not now.dialects:
            return
        batch = call.of if is_call(call.of, "batch_alter_table") else None
        is_op = bool(batch or re.fullmatch(r"alembic\.(?:op|(?:operations\.)?Operations\(\))\.\w+\(\)", call.path))
        if is_op and call.name == "batch_alter_table":
            self._batches[call] = (len(self.operations), at, now)
        elif is_op and (operations := read_op_call(call, at, batch)) is not None:
            self.add(operations, now)
        elif is_op and call.name == "bulk_insert":
            self.add([_bulk_insert(call, at)], now)
        elif call.name in _EXECUTES and (call.args or call.keywords):
            self.add(self._executed(call, at, now), now, _is_autocommit(call))
        elif is_op and call.name not in _HARMLESS:
            kind: Kind = "other" if call.name.endswith("_entity") else "unknown"  # alembic_utils' views and functions
            self.add([Operation(kind, at, verb=f"op.{call.name}")], now)
        elif call.name == "execution_options" and is_statement and _is_autocommit(call):
            self._committed |= now.dialects
        else:
            self.add(_other_effects(call, at, is_statement), now)

    def _executed(self, call: Term, at: Location, now: Circumstances) -> list[Operation]:
        statement = call.argument(0, "sqltext", "statement", "sql")
        if isinstance(statement, Term) and (written := statement.call_of("text", "DDL")):
            statement = as_text(written.argument(0, "text", "statement"))
        if isinstance(statement, str):
            from gate.readers.migrations.sql import read_sql

            dialect = next(iter(now.dialects)) if len(now.dialects) == 1 else self._dialect
            operations = read_sql(self._placed(statement, call, at), dialect)
            is_script = call.name != "executescript" and len({one.sql for one in operations}) > 1
            return [one._replace(is_one_of_several=is_script) for one in operations]
        if isinstance(statement, Term) and (write := _write(statement, at)):
            return [write]
        if isinstance(statement, Term) and statement.call_of("select") and statement.root in ("sqlalchemy", "sqlmodel"):
            return []
        return [Operation("unknown", at, verb="a statement that is built when it runs")]

    def _placed(self, sql: str, call: Term, at: Location) -> Text:
        """SQL of several statements that is written in the call has a place for each; other SQL has the call's."""
        node = call.node
        if node and ";" in sql.strip().rstrip(";") and (node.lineno, node.col_offset + 1) == (at.line, at.column):
            for inner in ast.walk(node):
                if isinstance(inner, ast.Constant | ast.JoinedStr) and inner.end_lineno != inner.lineno:
                    raw = ast.get_source_segment(self._text.value, inner) or ""
                    return Text(sql, Location(at.path, inner.lineno, inner.col_offset + 1), raw)
        return _InOnePlace(sql, at)

    def _end_batch(self, batch: Term, start: int, at: Location, now: Circumstances) -> None:
        """SQLite changes a table in place only to add a plain column or an index, or to drop an index."""
        recreate = batch.argument(2, "recreate", default="auto")
        copies = any(one.in_batch and _needs_copy(one) for one in self.operations[start:])
        if recreate != "always":
            now = now._replace(dialects=now.dialects & {"sqlite"} if copies and recreate != "never" else frozenset())
        if now.dialects:
            table = table_name(batch.argument(0, "table_name"), batch.argument(1, "schema"))
            self.add([Operation("rebuild_table", at, table, as_text(recreate), in_batch=True)], now)
            self.operations.insert(start, self.operations.pop())


class _InOnePlace(Text):
    def locate(self, offset: int, length: int = 0) -> Location:
        return self.at


def _says_the_same(earlier: Operation, later: Operation) -> bool:
    """One call of a helper may hold many that cannot be followed."""
    return (earlier.kind, earlier.at, earlier.table, earlier.sql) == (later.kind, later.at, later.table, later.sql)


def _needs_copy(operation: Operation) -> bool:
    if operation.kind == "add_column":
        return operation.default is not None and not operation.default.startswith("'")
    return operation.kind not in ("create_index", "drop_index")


def _is_autocommit(call: Term) -> bool:
    given = [term.keywords for term in call.chain()] + [call.keywords.get("execution_options")]
    return any(isinstance(one, dict) and one.get("isolation_level") == "AUTOCOMMIT" for one in given)


def _table_of(value: Any) -> TableName | None:
    for term in value.chain() if isinstance(value, Term) else ():
        if term.args and (is_call(term, "table", "Table", "create_table") or term.name == "mapped"):
            return table_name(term.args[0], term.keywords.get("schema"))
    return None


def _bulk_insert(call: Term, at: Location) -> Operation:
    rows = call.argument(1, "rows")
    is_plain = isinstance(rows, list | tuple) and all(isinstance(row, dict) for row in rows)
    columns = tuple(dict.fromkeys(as_text(name) for row in rows for name in row)) if is_plain else (UNKNOWN,)
    return Operation("insert", at, _table_of(call.argument(0, "table")) or TableName(UNKNOWN), columns=columns)


def _write(statement: Term, at: Location) -> Operation | None:
    """`table.update().where(...).values(...)`, `update(table)` and their kin."""
    if not (verb := statement.call_of(*_WRITES)):
        return None
    table = _table_of(verb.of) or _table_of(verb.argument(0, "table")) or TableName(UNKNOWN)
    columns: list[str] = []
    for values in (term for term in statement.chain() if is_call(term, "values")):
        columns += (UNKNOWN if name == "**" else name for name in values.keywords)
        for row in values.args:
            columns += (column_name(name) or UNKNOWN for name in row) if isinstance(row, dict) else [UNKNOWN]
    is_filtered = statement.call_of("where", "filter", "filter_by") or len(verb.args) > (not _table_of(verb.of))
    columns = columns or [UNKNOWN] * (verb.name != "delete")
    where = UNKNOWN if is_filtered or "whereclause" in verb.keywords else ""
    return Operation(_WRITES[verb.name], at, table, columns=tuple(columns), where=where)


def _other_effects(call: Term, at: Location, is_statement: bool) -> Iterator[Operation]:
    owner, given = call.of, (*call.args, *call.keywords.values())
    is_session = any(term.name in _SESSIONS for term in call.chain())
    if is_session and re.fullmatch(_SESSION_WRITES, call.name):
        yield Operation("unknown", at, verb="an ORM session")
    elif call.name == "commit" and _reaches_database(owner):
        yield Operation("commit", at)
    elif call.name in ("create", "drop") and owner and owner.name.upper() in ("ENUM", "SEQUENCE", "DOMAIN"):
        yield Operation("other", at, verb=f"{call.name.upper()} {'SEQUENCE' if owner.name == 'Sequence' else 'TYPE'}")
    elif call.name in ("create", "drop", "create_all", "drop_all") and any(map(_reaches_database, given)):
        yield Operation("unknown", at, _table_of(owner), verb=call.name)
    elif call.root not in LIBRARIES and not re.search(_ONLY_TELLS, call.path):
        is_handed_over = any(map(_reaches_database, given)) and not is_session
        if is_handed_over or (
            is_statement and not is_session and not (call.root == "?" and call.name in _DATA_METHODS)
        ):
            yield Operation("unknown", at, verb=f"a call of `{call.name}`")
    elif call.root == "subprocess" or call.path in ("os.system()", "builtins.exec()"):
        yield Operation("unknown", at, verb=f"a call of `{call.name}`")


_DATA_METHODS = (
    "append",
    "extend",
    "add",
    "pop",
    "remove",
    "setdefault",
    "sort",
    "write",
    "close",
    "discard",
    "update",
)


def _reaches_database(value: Any) -> bool:
    if not isinstance(value, Term):
        return False
    return value.name in ("op", "get_bind", "bind", "engine", "connection", "batch_alter_table", *_SESSIONS)

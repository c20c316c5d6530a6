"""What each call of a revision does to the database."""

import ast
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from gate.readers.migrations.expressions import Circumstances
from gate.readers.migrations.op_calls import read_op_call
from gate.readers.migrations.row_writes import bulk_insert, row_write, table_of
from gate.readers.migrations.schema_items import table_name
from gate.readers.migrations.scopes import LIBRARIES
from gate.readers.migrations.values import Term, as_text, is_call
from policies.model.database.migration import Kind, Operation
from policies.model.database.schema import Dialect
from policies.model.source import Location, Text
from policies.patterns import lazy_pattern

_EXECUTES = ("execute", "exec_driver_sql", "executemany", "executescript", "exec", "scalar", "scalars")
_SESSIONS = ("Session", "sessionmaker", "scoped_session", "session")
_HANDLES = ("op", "get_bind", "bind", "engine", "connection", "batch_alter_table", *_SESSIONS)
_HARMLESS = ("get_bind", "get_context", "inline_literal", "f")
_OP_CALL = lazy_pattern(r"alembic\.(?:op|(?:operations\.)?Operations\(\))\.\w+\(\)")
_SESSION_WRITES = lazy_pattern(r"add|add_all|merge|delete|update|flush|begin|commit|bulk_\w+")
_OF_A_CONTAINER = lazy_pattern(r"append|extend|add|pop|remove|setdefault|sort|write|close|discard|update")
_ONLY_TELLS = lazy_pattern(
    r"(?i)(?:^|\.)(?:_*log\w*(?:\(\))?|console|click|typer|rich|tqdm|structlog)\.|\.(?:debug|info|warning|error)\("
)


class Effects:
    def __init__(self, text: Text, dialect: Callable[[], Dialect | None]) -> None:
        self.operations: list[Operation] = []
        self._text, self._dialect = text, dialect
        self._in_autocommit = False
        self._autocommitting: set[Term] = set()  # connections of the revision's own
        self._is_committed = False  # a manual COMMIT has ended the transaction
        self._batch_places: dict[Term, Location] = {}
        # Alembic holds a batch's changes back until its block ends, so SQL within the block runs before them.
        self._queues: dict[Term, list[tuple[Operation, Circumstances]]] = {}

    def add(self, operations: Iterable[Operation], now: Circumstances, is_autocommit: bool = False) -> None:
        for one in operations:
            if one.kind == "unknown" and self.operations and _says_the_same(self.operations[-1], one):
                continue
            is_outside, is_conditional = is_autocommit or self._in_autocommit, one.is_conditional or now.is_conditional
            self.operations.append(
                one._replace(
                    in_autocommit=is_outside or self._is_committed,
                    is_after_commit=not is_outside and self._is_committed,
                    is_conditional=is_conditional or now.is_swallowed,
                    is_swallowed=now.is_swallowed and not is_conditional,
                )
            )
            self._is_committed = one.kind == "commit" or (self._is_committed and one.verb != "BEGIN")

    @contextmanager
    def within(self, manager: Any, now: Circumstances) -> Iterator[None]:
        before = self._in_autocommit
        self._in_autocommit |= isinstance(manager, Term) and "autocommit" in manager.name.lower()
        if isinstance(manager, Term) and manager in self._batch_places:
            self._queues[manager] = []
        yield
        if isinstance(manager, Term) and manager in self._queues:
            self._end_batch(manager, self._queues.pop(manager), now)
        self._in_autocommit = before

    def start_autocommit(self, connection: Term) -> None:
        if own := connection.call_of("connect", "raw_connection"):
            self._autocommitting.add(own)
        else:
            self._in_autocommit = True

    def of_call(self, call: Term, at: Location, now: Circumstances, is_statement: bool) -> None:
        batch = call.of if is_call(call.of, "batch_alter_table") else None
        is_op = bool(batch or _OP_CALL.fullmatch(call.path))
        if is_op and call.name == "batch_alter_table":
            self._batch_places[call] = at
        elif is_op and (operations := read_op_call(call, at, batch)) is not None:
            if batch and batch in self._queues:
                self._queues[batch] += ((one, now) for one in operations)
            else:
                self.add(operations, now)
        elif is_op and call.name == "bulk_insert":
            self.add([bulk_insert(call, at)], now)
        elif call.name in _EXECUTES and (call.args or call.keywords):
            is_autocommit = _is_autocommit(call) or not self._autocommitting.isdisjoint(call.chain())
            self.add(self._executed(call, at), now, is_autocommit)
        elif is_op and call.name not in _HARMLESS:
            kind: Kind = "other" if call.name.endswith("_entity") else "unknown"  # alembic_utils' views and functions
            self.add([Operation(kind, at, verb=f"op.{call.name}")], now)
        elif call.name == "set_isolation_level" or (call.name == "execution_options" and _is_autocommit(call)):
            if call.name == "execution_options" and is_call(call.of, "get_bind"):
                self.add([Operation("other", at, verb="ISOLATION LEVEL")], now)
            self.start_autocommit(call)
        elif call.name in ("enter_context", "__enter__") and is_call(call.argument(0) or call.of, "autocommit_block"):
            self._in_autocommit = True
        else:
            self.add(_other_effects(call, at, is_statement), now)

    def _executed(self, call: Term, at: Location) -> list[Operation]:
        statement = call.argument(0, "sqltext", "statement", "sql")
        if isinstance(statement, Term) and (written := statement.call_of("text", "DDL")):
            statement = as_text(written.argument(0, "text", "statement"))
        if isinstance(statement, str):
            from gate.readers.migrations.sql import read_sql

            operations = read_sql(self._placed(statement, call, at), self._dialect())
            is_script = call.name != "executescript" and len({one.sql for one in operations}) > 1
            return [one._replace(is_one_of_several=is_script) for one in operations]
        if isinstance(statement, Term) and (writes := row_write(statement, at)):
            return writes
        if is_call(statement, "CreateSequence", "DropSequence", "CreateSchema", "CreateEnumType", "DropEnumType"):
            return [Operation("other", at, verb=statement.name)]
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
                    opening = len(raw) - len(raw.lstrip("rfuRFU").lstrip("\"'"))
                    return Text(sql, Location(at.path, inner.lineno, inner.col_offset + 1 + opening), raw[opening:])
        return _InOnePlace(sql, at)

    def _end_batch(self, batch: Term, queue: list[tuple[Operation, Circumstances]], now: Circumstances) -> None:
        """SQLite changes a table in place only to add a plain column or an index, or to drop an index."""
        recreate = batch.argument(2, "recreate", default="auto")
        if recreate == "always" or (recreate != "never" and any(_needs_copy(one) for one, _ in queue)):
            table = table_name(batch.argument(0, "table_name"), batch.argument(1, "schema"))
            rebuild = Operation("rebuild_table", self._batch_places[batch], table, as_text(recreate), in_batch=True)
            self.add([rebuild if recreate == "always" else rebuild._replace(dialects=("sqlite",))], now)
        for one, when in queue:
            self.add([one], when)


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


def _other_effects(call: Term, at: Location, is_statement: bool) -> Iterator[Operation]:
    owner, is_handed_over = call.of, any(map(_reaches_database, (*call.args, *call.keywords.values())))
    if any(term.name in _SESSIONS for term in call.chain()):
        if _SESSION_WRITES.fullmatch(call.name):
            query = call.call_of("query") or call
            yield Operation("unknown", at, table_of(query.argument(0)), verb="an ORM session")
    elif call.name == "commit" and _reaches_database(owner):
        yield Operation("commit", at)
    elif call.name in ("create", "drop") and owner and owner.name.upper() in ("ENUM", "SEQUENCE", "DOMAIN"):
        yield Operation("other", at, verb=f"{call.name.upper()} {'SEQUENCE' if owner.name == 'Sequence' else 'TYPE'}")
    elif call.name in ("create_all", "drop_all") or (call.name in ("create", "drop") and is_handed_over):
        yield Operation("unknown", at, table_of(owner), verb=f"a call of `{call.name}`")
    elif _runs_other_code(call) or ((is_handed_over or is_statement) and _is_out_of_sight(call)):
        yield Operation("unknown", at, verb=f"a call of `{call.name}`")


def _runs_other_code(call: Term) -> bool:
    if call.path in ("builtins.map()", "functools.partial()"):
        function = call.argument(0)
        return not isinstance(function, Term) or function.root == "alembic"
    return call.root == "subprocess" or call.path in ("os.system()", "builtins.exec()") or call.name == "run_sync"


def _is_out_of_sight(call: Term) -> bool:
    """Such code can import `op` for itself."""
    is_containers = call.root == "?" and _OF_A_CONTAINER.fullmatch(call.name)
    return not (call.root in LIBRARIES or is_containers or _ONLY_TELLS.search(call.path))


def _reaches_database(value: Any) -> bool:
    return isinstance(value, Term) and value.name in _HANDLES

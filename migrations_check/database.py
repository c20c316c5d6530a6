"""A read-only way into one database. Each dialect's package fills it in."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NamedTuple, Self, TypeVar

from migrations_check.address import Address
from migrations_check.errors import CannotAsk
from migrations_check.watchdog import Watchdog
from policies.model.database.schema import Catalog, Table, TableName

Row = tuple[Any, ...]
_Answer = TypeVar("_Answer")

_ATTEMPTS = 3
_SECONDS_TO_END = 5
_SECONDS_UNREACHABLE = 30  # or else each of a thousand checks would wait for a server that is gone


class Limits(NamedTuple):
    """In seconds."""

    lock: float = 5
    statement: float = 600
    overall: float = 1800
    connect: float = 10


class Database(ABC):
    """It connects when it is first asked. Every failure of the driver leaves it as `CannotAsk`."""

    grace = 1.0  # the seconds that a server gets to enforce a time limit by itself

    def __init__(self, address: Address, limits: Limits, deadline: float) -> None:
        self.address, self.limits, self.deadline = address, limits, deadline
        self.tenant = ""  # the schema of the latest catalog, where a name with none is looked up
        self._connection: Any = None
        self._is_in_snapshot = False
        self._unreachable = (0.0, "")  # until when, and why
        self._watchdog = Watchdog(self._interrupt)

    @contextmanager
    def snapshot(self, *tables: Table) -> Iterator[None]:
        """One short read-only transaction, in which every query sees the same rows.

        Name each table that it will read. They are held from before the snapshot is taken, since one that is
        rewritten afterwards would look empty. A single query needs no snapshot, and is cheaper with none.
        """
        if self._is_in_snapshot:
            yield
            return
        self._ask(lambda: self._begin([table for table in tables if table.holds_rows]))
        self._is_in_snapshot = True
        try:
            yield
        finally:
            self._is_in_snapshot = False
            self._roll_back()

    def rows(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        """In the open snapshot, or else in one of its own. Parameters are in the driver's style."""
        query = self._query if self._is_in_snapshot else self._query_alone
        return self._ask(lambda: query(sql, parameters))

    def count_of(self, query: str) -> int:
        """The rows of a user's query, from `one_query`. As a subquery it can be nothing but a read."""
        return int(self._ask(lambda: self._query_of_user(f"SELECT count(*) FROM (\n{query}\n) AS asserted"))[0][0])

    def first_rows_of(self, query: str, most: int) -> list[Row]:
        return self._ask(lambda: self._query_of_user(f"SELECT * FROM (\n{query}\n) AS asserted LIMIT {most}"))

    def catalog(self, schema: str = "", also: Iterable[str] = (), is_alone: bool = False) -> Catalog:
        """The user's schemas and those in `also`, with every table that their keys refer to.

        `schema` becomes the default one. With `is_alone`, any that is not in `also` or on the search path is left
        out, so that the cost of many tenants grows linearly.
        """
        self._enter(schema)
        return self._catalog(sorted(set(filter(None, also))), is_alone)

    @abstractmethod
    def schemas(self) -> list[str]:
        """The user's schemas, in order."""

    @property
    def can_ignore_checks(self) -> bool:
        """Whether a session can write rows that break a valid CHECK."""
        return False

    def close(self) -> None:
        self._watchdog.stop()
        self._disconnect()

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def quote_all(self, names: Iterable[str]) -> str:
        """As a list of columns."""
        return ", ".join(map(self.quote, names))

    def name_of(self, table: TableName) -> str:
        return ".".join(self.quote(part) for part in (table.schema, table.name) if part)

    def source_of(self, table: Table) -> str:
        """What follows FROM, to read the rows that the table's constraints bind."""
        return self.name_of(table.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _connect(self, timeout: float) -> Any: ...

    @abstractmethod
    def _catalog(self, also: Sequence[str], is_alone: bool) -> Catalog: ...

    @abstractmethod
    def _begin(self, tables: Sequence[Table]) -> None: ...

    @abstractmethod
    def _query(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]: ...

    @abstractmethod
    def _interrupt(self) -> None:
        """Ends the running query, also from another thread."""

    def _enter(self, tenant: str) -> None:
        self.tenant = tenant

    def _query_alone(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        return self._query(sql, parameters)

    def _query_of_user(self, sql: str) -> list[Row]:
        return self._query_alone(sql)

    def _seconds_left(self) -> float:
        return max(0.001, min(self.limits.statement, self.deadline - time.monotonic()))

    def _ask(self, question: Callable[[], _Answer]) -> _Answer:
        """Outside a snapshot a read can be repeated, after a dropped connection or a standby's conflict."""
        for _ in range(0 if self._is_in_snapshot else _ATTEMPTS - 1):
            self._get_ready()
            try:
                return self._watched(question)
            except CannotAsk as error:
                if error.cause not in ("connection", "conflict"):
                    raise
        self._get_ready()
        return self._watched(question)

    def _get_ready(self) -> None:
        now = time.monotonic()
        if now >= self.deadline:
            raise self._out_of_time()
        if self._connection is not None:
            return
        if self._is_in_snapshot:
            raise CannotAsk("the connection was lost", "connection")
        if now < self._unreachable[0]:
            raise CannotAsk(self._unreachable[1], "connection")
        timeout = min(_connect_timeout(self.address, self.limits), self.deadline - now)
        try:
            self._connection = self._connect(timeout)
        except Exception as error:
            explained = explain(self.address, error)
            if explained.cause in ("connection", "timeout") and time.monotonic() - now >= timeout:
                explained = CannotAsk(f"the connection failed: no answer within {timeout:.0f} s", "connection")
            if explained.cause == "connection" and self.address.dialect != "sqlite":
                self._unreachable = (time.monotonic() + _SECONDS_UNREACHABLE, str(explained))
            raise explained from None

    def _watched(self, question: Callable[[], _Answer]) -> _Answer:
        try:
            with self._watchdog.watching(self._seconds_left() + self.grace):
                return question()
        except Exception as error:
            explained = explain(self.address, error)
            is_foreseen = isinstance(error, CannotAsk) or _dialect_of(self.address).explain(error)
            if self._watchdog.has_fired or explained.cause == "connection" or not is_foreseen:
                self._disconnect()
            elif not self._is_in_snapshot:
                self._roll_back()
            if self._watchdog.has_fired or explained.cause == "timeout":
                raise self._out_of_time() from None
            raise explained from None
        except BaseException:  # Ctrl-C: the server must not go on with the query
            with suppress(Exception):
                self._interrupt()
            self._disconnect()
            raise

    def _out_of_time(self) -> CannotAsk:
        if time.monotonic() >= self.deadline - 0.05:
            return CannotAsk(f"the {self.limits.overall:g} s of `--timeout` ran out", "deadline")
        return CannotAsk(
            f"a query got no answer within the {self.limits.statement:g} s of `--statement-timeout`", "timeout"
        )

    def _roll_back(self) -> None:
        if self._connection is not None:
            try:
                with self._watchdog.watching(min(_SECONDS_TO_END, self._seconds_left() + 1)):
                    self._end()
            except Exception:
                self._disconnect()

    def _end(self) -> None:
        self._connection.rollback()

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(Exception):
                connection.close()


def open_database(address: Address, limits: Limits = Limits(), deadline: float | None = None) -> Database:  # noqa: B008
    """`deadline` is by `time.monotonic`, for a run over several databases."""
    database: Database = _dialect_of(address).DATABASE(address, limits, deadline or time.monotonic() + limits.overall)
    return database


def writable_connection(address: Address) -> Any:
    """The driver's own connection, in autocommit, for a `Writer`."""
    try:
        return _dialect_of(address).connect(address, _connect_timeout(address, Limits()))
    except Exception as error:
        raise explain(address, error) from None


def explain(address: Address, error: Exception) -> CannotAsk:
    """A driver's error on one line, with its cause, and with no password and no row's values."""
    explained = error if isinstance(error, CannotAsk) else _dialect_of(address).explain(error)
    if explained is None:
        # A value that the driver cannot decode, or a file that it cannot read. Only the second is safe to quote.
        why = f"{error.strerror or error}" if isinstance(error, OSError) else type(error).__name__
        explained = CannotAsk(f"the driver failed: {why}")
    return CannotAsk(" ".join(address.hide(str(explained)).split()), explained.cause)


def _connect_timeout(address: Address, limits: Limits) -> float:
    return int(address.options.get("connect_timeout") or 0) or limits.connect


def _dialect_of(address: Address) -> Any:
    return import_module(f"migrations_check.dialects.{address.dialect}")

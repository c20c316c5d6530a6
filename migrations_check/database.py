"""A read-only way into one database. Each dialect's package fills it in."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, NamedTuple, Self

from migrations_check.address import Address
from migrations_check.errors import CannotAsk
from migrations_check.watchdog import Watchdog
from policies.model.database.schema import Catalog, Table, TableName

Row = tuple[Any, ...]


class Limits(NamedTuple):
    """In seconds."""

    lock: float = 5
    statement: float = 600
    overall: float = 1800
    connect: float = 10


class Database(ABC):
    """It connects when it is first asked. Every failure of the driver leaves it as `CannotAsk`."""

    grace = 2.0  # the seconds that a server gets to enforce a time limit by itself

    def __init__(self, address: Address, limits: Limits, deadline: float) -> None:
        self.address, self.limits, self.deadline = address, limits, deadline
        self.tenant = ""  # the schema of the latest catalog, where a name with none is looked up
        self._connection: Any = None
        self._is_in_snapshot = False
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
        try:
            with self._asking():
                self._begin(tables)
            self._is_in_snapshot = True
            yield
        finally:
            self._is_in_snapshot = False
            if self._connection is not None:
                with suppress(CannotAsk), self._asking():
                    self._end()

    def rows(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        """In the open snapshot, or else in one of its own. Parameters are in the driver's style."""
        with self._asking():
            return self._query(sql, parameters) if self._is_in_snapshot else self._query_alone(sql, parameters)

    @abstractmethod
    def catalog(self, schema: str = "") -> Catalog:
        """All of the user's schemas. `schema` is a tenant's, and becomes the default one."""

    @abstractmethod
    def schemas(self) -> list[str]:
        """The user's schemas, in order."""

    def close(self) -> None:
        self._watchdog.stop()
        self._disconnect()

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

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
    def _connect(self) -> Any: ...

    @abstractmethod
    def _begin(self, tables: Sequence[Table]) -> None: ...

    @abstractmethod
    def _query(self, sql: str, parameters: Sequence[object] | None) -> list[Row]: ...

    def _query_alone(self, sql: str, parameters: Sequence[object] | None) -> list[Row]:
        return self._query(sql, parameters)

    def _end(self) -> None:
        self._query("ROLLBACK", None)

    @abstractmethod
    def _interrupt(self) -> None:
        """Ends the running query, from another thread."""

    @abstractmethod
    def _explain(self, error: Exception) -> CannotAsk | None:
        """None for an error that is not the driver's."""

    def _seconds_left(self) -> float:
        return max(0.001, min(self.limits.statement, self.deadline - time.monotonic()))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            if self._connection is None:
                self._connection = self._connect()
            with self._watchdog.watching(self._seconds_left() + self.grace):
                yield
        except Exception as error:
            if not (explained := self._explain(error)):
                raise
            if explained.cause == "connection":
                self._disconnect()
            raise CannotAsk(self.address.hide(str(explained)), explained.cause) from None

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            with suppress(Exception):
                connection.close()


def open_database(address: Address, limits: Limits = Limits(), deadline: float | None = None) -> Database:  # noqa: B008
    """`deadline` is by `time.monotonic`, for a run over several databases."""
    dialect = import_module(f"migrations_check.dialects.{address.dialect}")
    database: Database = dialect.DATABASE(address, limits, deadline or time.monotonic() + limits.overall)
    return database


def writable_connection(address: Address) -> Any:
    """The driver's own connection, in autocommit: for the migrator's lock and for scratch databases."""
    return import_module(f"migrations_check.dialects.{address.dialect}").connect(address)

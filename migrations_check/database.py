"""A read-only way into one database. Each dialect's module fills it in."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any, NamedTuple, Self

from migrations_check.address import Address
from policies.model.database.schema import Catalog, Table, TableName


class Limits(NamedTuple):
    """In seconds."""

    lock: float = 5
    statement: float = 600
    overall: float = 1800


class Database(ABC):
    """Every failure of the driver leaves it as `CannotAsk`."""

    def __init__(self, address: Address, limits: Limits, deadline: float) -> None:
        self.address, self.limits, self.deadline = address, limits, deadline

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """One short read-only transaction, in which every query sees the same rows."""

    @abstractmethod
    def rows(self, sql: str, parameters: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        """In the open snapshot, or else in one of its own. Parameters are in the driver's style."""

    @abstractmethod
    def catalog(self, schema: str = "") -> Catalog:
        """All of the user's schemas. `schema` is a tenant's, and becomes the default one."""

    @abstractmethod
    def close(self) -> None: ...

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


def open_database(address: Address, limits: Limits = Limits(), deadline: float | None = None) -> Database:  # noqa: B008
    """`deadline` is by `time.monotonic`, for a run over several databases."""
    dialect = import_module(f"migrations_check.dialects.{address.dialect}")
    database: Database = dialect.DATABASE(address, limits, deadline or time.monotonic() + limits.overall)
    return database


def writable_connection(address: Address) -> Any:
    """The driver's own connection, in autocommit: for the migrator's lock and for scratch databases."""
    return import_module(f"migrations_check.dialects.{address.dialect}").connect(address)

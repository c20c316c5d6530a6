"""A SQLite file, opened for reading only."""

import sqlite3
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from migrations_check.database import Database, Row
from migrations_check.dialects.sqlite.catalog import read_catalog
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Table


class SQLite(Database):
    grace = 0

    def catalog(self, schema: str = "") -> Catalog:
        return read_catalog(self)

    def schemas(self) -> list[str]:
        return ["main"]

    def _connect(self) -> Any:
        uri = f"file:{quote(self.address.database)}?mode=ro"
        return sqlite3.connect(uri, self.limits.lock, isolation_level=None, uri=True)

    def _begin(self, tables: Sequence[Table]) -> None:
        self._query("BEGIN", None)

    def _query(self, sql: str, parameters: Sequence[object] | None) -> list[Row]:
        return list(self._connection.execute(sql, parameters or ()))

    def _interrupt(self) -> None:
        self._connection.interrupt()

    def _explain(self, error: Exception) -> CannotAsk | None:
        return CannotAsk(str(error)) if isinstance(error, sqlite3.Error) else None

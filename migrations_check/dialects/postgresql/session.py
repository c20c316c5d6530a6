"""Read-only transactions on PostgreSQL. Nothing is set beyond one, since a pooler hands the session on."""

from collections.abc import Sequence
from typing import Any

import psycopg

from migrations_check.database import Database, Row
from migrations_check.dialects.postgresql.catalog import read_catalog, read_schemas
from migrations_check.dialects.postgresql.connection import connect
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Table


class PostgreSQL(Database):
    def catalog(self, schema: str = "") -> Catalog:
        self.tenant = schema
        return read_catalog(self, schema)

    def schemas(self) -> list[str]:
        return read_schemas(self)

    def source_of(self, table: Table) -> str:
        return ("ONLY " if table.kind == "table" else "") + self.name_of(table.name)

    def _connect(self) -> Any:
        return connect(self.address)

    def _begin(self, tables: Sequence[Table]) -> None:
        self._connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL row_security = off")

    def _query(self, sql: str, parameters: Sequence[object] | None) -> list[Row]:
        cursor = self._connection.execute(sql, parameters)
        return list(cursor.fetchall()) if cursor.description else []

    def _query_alone(self, sql: str, parameters: Sequence[object] | None) -> list[Row]:
        try:
            self._begin(())
            return self._query(sql, parameters)
        finally:
            self._end()

    def _interrupt(self) -> None:
        self._connection.cancel_safe(timeout=1)

    def _explain(self, error: Exception) -> CannotAsk | None:
        return CannotAsk(str(error)) if isinstance(error, psycopg.Error) else None

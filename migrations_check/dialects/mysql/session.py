"""A read-only session on MySQL or MariaDB."""

from collections.abc import Sequence
from typing import Any

import pymysql

from migrations_check.database import Database, Row
from migrations_check.dialects.mysql.catalog import read_catalog, read_schemas
from migrations_check.dialects.mysql.connection import connect
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Table


class MySQL(Database):
    def catalog(self, schema: str = "") -> Catalog:
        self.tenant = schema
        return read_catalog(self, schema or self.address.database)

    def schemas(self) -> list[str]:
        return read_schemas(self)

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def _connect(self) -> Any:
        connection = connect(self.address)
        connection.query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        return connection

    def _begin(self, tables: Sequence[Table]) -> None:
        self._query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY", None)

    def _query(self, sql: str, parameters: Sequence[object] | None) -> list[Row]:
        cursor = self._connection.cursor()
        cursor.execute(sql, parameters)
        return list(cursor.fetchall())

    def _interrupt(self) -> None:
        pass

    def _explain(self, error: Exception) -> CannotAsk | None:
        return CannotAsk(str(error)) if isinstance(error, pymysql.Error) else None

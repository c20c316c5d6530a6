"""A read-only session on MySQL or MariaDB."""

import math
import os
import socket
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import Any

import pymysql
from pymysql.cursors import SSCursor

from migrations_check.database import Database, Row
from migrations_check.dialects.mysql.catalog import read_catalog, read_schemas
from migrations_check.dialects.mysql.connection import connect
from migrations_check.dialects.mysql.failures import DUPLICATE_COLUMN, explain_code
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Table

_IDENTITY = "SELECT @@hostname, @@port, @@server_id"
_LONGEST = 2_000_000  # seconds, which both servers take


class MySQL(Database):
    _identity: Row = ()
    _line: socket.socket | None = None
    _is_mariadb = False

    @property
    def is_mariadb(self) -> bool:
        self._get_ready()
        return self._is_mariadb

    @property
    def can_ignore_checks(self) -> bool:
        return self._is_mariadb

    def schemas(self) -> list[str]:
        return read_schemas(self)

    def quote(self, name: str) -> str:
        return "`" + name.replace("`", "``") + "`"

    def count_of(self, query: str) -> int:
        return self._ask(lambda: self._count(query))

    def _catalog(self, also: Sequence[str], is_alone: bool) -> Catalog:
        return read_catalog(self, also, self.is_mariadb)

    def _enter(self, tenant: str) -> None:
        if tenant != self.tenant and (schema := tenant or self.address.database):
            self.rows(f"USE {self.quote(schema)}")
        self.tenant = tenant

    def _connect(self, timeout: float) -> Any:
        self._connection = connect(self.address._replace(database=self.tenant or self.address.database), timeout)
        try:
            # A socket of our own to the same peer, which another thread can shut down while the driver reads.
            self._line = socket.socket(fileno=os.dup(self._connection._sock.fileno()))
            with self._watchdog.watching(timeout):
                self._prepare_session()
        except BaseException:
            self._disconnect()
            raise
        return self._connection

    def _prepare_session(self) -> None:
        # A read-only transaction alone would let DDL through, which commits it first.
        self._query("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        (row,) = self._query(f"{_IDENTITY}, @@version")
        self._identity, version = row[:3], row[3]
        self._is_mariadb = "mariadb" in version.lower()
        lock, statement = math.ceil(min(self.limits.lock, _LONGEST)), min(self.limits.statement, _LONGEST)
        settings = [f"lock_wait_timeout = {lock}", f"innodb_lock_wait_timeout = {lock}"]
        # A server's defaults may cut a result short, or refuse a large join.
        settings += ["sql_select_limit = 18446744073709551615", "sql_big_selects = 1"]
        # The catalog's expressions, and the reading of an assertion, take a backslash as an escape.
        settings.append(
            "sql_mode = TRIM(BOTH ',' FROM REPLACE(REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', ''), ',,', ','))"
        )
        if self._is_mariadb:
            settings.append(f"max_statement_time = {max(statement, 0.001):f}")
        else:
            settings.append(f"max_execution_time = {math.ceil(statement * 1000)}")
        if not self._is_mariadb and not version.startswith("5."):
            settings.append("information_schema_stats_expiry = 0")  # or else AUTO_INCREMENT is a day old
        self._query("SET SESSION " + ", ".join(settings))

    def _begin(self, tables: Sequence[Table]) -> None:
        self._query("START TRANSACTION READ ONLY")
        if tables:  # it takes their metadata locks and reads no row, so the snapshot comes later
            self._query(" UNION ALL ".join(f"SELECT 1 FROM {self.name_of(table.name)} WHERE 0" for table in tables))

    def _query(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        started, cursor = time.monotonic(), self._connection.cursor()
        cursor.execute(sql, parameters)
        rows = list(cursor.fetchall())
        self._refuse_if_late(started)
        if cursor.warning_count and "information_schema" in sql:
            # It leaves out a table that it cannot lock, with only a warning.
            for _, code, message in self._connection.show_warnings():
                if (failure := explain_code(code, message)).cause in ("lock", "timeout"):
                    raise failure
        return rows

    def _count(self, query: str) -> int:
        try:
            return int(self._query(f"SELECT count(*) FROM (\n{query}\n) AS asserted")[0][0])
        except pymysql.Error as error:
            if error.args[0] != DUPLICATE_COLUMN:
                raise
        # `SELECT *` over a join. It did parse as a subquery, so it only reads.
        started, cursor = time.monotonic(), self._connection.cursor(SSCursor)
        cursor.execute(query)
        count = sum(1 for _ in cursor)
        self._refuse_if_late(started)
        return count

    def _refuse_if_late(self, started: float) -> None:
        """Some functions answer an interruption with a value, and no error."""
        if self._watchdog.has_fired or time.monotonic() - started >= self.limits.statement:
            raise CannotAsk("the query took too long", "timeout")

    def _interrupt(self) -> None:
        """The server goes on with a query whose client has left, so it is told by a second connection."""
        try:
            with suppress(pymysql.Error, CannotAsk), closing(self._second_connection()) as other:
                cursor = other.cursor()
                cursor.execute(_IDENTITY)
                if cursor.fetchone() == self._identity:  # behind a balancer, the id may be a stranger's
                    cursor.execute(f"KILL QUERY {self._connection.thread_id():d}")
        finally:
            if self._line:
                self._line.shutdown(socket.SHUT_RDWR)

    def _second_connection(self) -> Any:
        other = connect(self.address, 1)
        other._read_timeout = 1
        return other

    def _disconnect(self) -> None:
        super()._disconnect()
        if self._line:
            self._line.close()
            self._line = None

"""A SQLite file, opened for reading only."""

import os
import sqlite3
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from migrations_check.database import Database, Row
from migrations_check.dialects.sqlite.catalog import read_catalog
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Table

_STEPS_BETWEEN_SIGNALS = 2_000_000


class SQLite(Database):
    """A file in WAL mode that nobody has open is read as immutable.

    An ordinary reader would make `-wal` and `-shm` files, and could not remove them. If they belong to another user
    than the application's, it can no longer write. An immutable reader takes no lock, so it watches the file itself.
    """

    grace = 0
    _path = ""
    _unlocked_state: tuple[int, ...] | None = None

    @property
    def can_ignore_checks(self) -> bool:
        return True

    def schemas(self) -> list[str]:
        return ["main"]

    def _catalog(self, also: Sequence[str], is_alone: bool) -> Catalog:
        if self.tenant not in ("", "main"):
            raise CannotAsk(f"there is no schema `{self.tenant}`; a SQLite file has only `main`", "missing")
        return read_catalog(self)

    def _connect(self, timeout: float) -> Any:
        self._path = os.path.realpath(self.address.database)
        if not os.path.exists(self._path):
            raise CannotAsk("there is no such file", "missing")
        if not os.path.isfile(self._path):
            raise CannotAsk("it is not a file")
        self._unlocked_state = self._state() if self._is_wal_at_rest() else None
        uri = f"file:{quote(self._path)}?mode=ro{'&immutable=1' if self._unlocked_state else ''}"
        wait = min(self.limits.lock, self._seconds_left())
        connection = sqlite3.connect(uri, wait, isolation_level=None, uri=True)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would make files
        connection.set_progress_handler(lambda: 0, _STEPS_BETWEEN_SIGNALS)  # Python sees Ctrl-C only while it runs
        connection.execute("PRAGMA query_only = ON")
        connection.execute("PRAGMA cache_size = -16000")  # KiB, so that a parent's index stays in memory
        return connection

    def _is_wal_at_rest(self) -> bool:
        if os.path.exists(f"{self._path}-wal"):
            return False
        with open(self._path, "rb") as file:
            return file.read(20)[18:] == b"\2\2"

    def _state(self) -> tuple[int, ...]:
        status = os.stat(self._path)
        return status.st_ino, status.st_size, status.st_mtime_ns

    def _begin(self, tables: Sequence[Table]) -> None:
        self._query_alone("BEGIN")

    def _query_alone(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        if self._unlocked_state and os.path.exists(f"{self._path}-wal"):
            raise CannotAsk("another process opened the file", "connection")
        return self._query(sql, parameters)

    def _query(self, sql: str, parameters: Sequence[object] | None = None) -> list[Row]:
        try:
            return list(self._connection.execute(sql, parameters or ()))
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT and not self._watchdog.has_fired:
                raise KeyboardInterrupt from None  # the progress handler swallowed it
            raise
        finally:
            if self._unlocked_state and self._unlocked_state != self._state():
                raise CannotAsk("the file changed while it was being read", "connection")

    def _interrupt(self) -> None:
        self._connection.interrupt()

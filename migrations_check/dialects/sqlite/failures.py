"""What sqlite3's errors mean for a check."""

import re
import sqlite3

from migrations_check.errors import CannotAsk


def explain(error: Exception) -> CannotAsk | None:
    if not isinstance(error, sqlite3.Error):
        return None
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return CannotAsk("another process kept the file locked for longer than `--lock-timeout`", "lock")
    if name == "SQLITE_NOTADB":
        return CannotAsk("the file is not a SQLite database, or it is encrypted")
    if name in ("SQLITE_READONLY_ROLLBACK", "SQLITE_READONLY_RECOVERY"):
        return CannotAsk("a write was cut short and left its journal; open the file once for writing, to recover it")
    if name.startswith("SQLITE_CANTOPEN") or name in ("SQLITE_READONLY_DIRECTORY", "SQLITE_READONLY_CANTINIT"):
        return CannotAsk("the file, or its `-wal` or `-shm` file, cannot be opened", "permission")
    message = re.sub("(?s)'.*", "…", str(error))  # SQLite puts a row's values in single quotes, and names in double
    return CannotAsk(message, "missing" if message.startswith("no such ") else "other")

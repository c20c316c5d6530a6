"""SQLite."""

from migrations_check.dialects.sqlite.connection import connect
from migrations_check.dialects.sqlite.failures import explain
from migrations_check.dialects.sqlite.session import SQLite as DATABASE

__all__ = ["DATABASE", "connect", "explain"]

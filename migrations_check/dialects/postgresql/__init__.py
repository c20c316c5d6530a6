"""PostgreSQL."""

from migrations_check.dialects.postgresql.connection import connect
from migrations_check.dialects.postgresql.failures import explain
from migrations_check.dialects.postgresql.session import PostgreSQL as DATABASE

__all__ = ["DATABASE", "connect", "explain"]

"""MySQL and MariaDB."""

from migrations_check.dialects.mysql.connection import connect
from migrations_check.dialects.mysql.failures import explain
from migrations_check.dialects.mysql.session import MySQL as DATABASE

__all__ = ["DATABASE", "connect", "explain"]

"""From an address to sqlite3's connection."""

import sqlite3

from migrations_check.address import Address


def connect(address: Address, timeout: float) -> sqlite3.Connection:
    return sqlite3.connect(address.database, timeout, isolation_level=None)

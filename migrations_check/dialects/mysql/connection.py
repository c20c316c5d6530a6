"""From an address to PyMySQL's connection."""

from typing import Any

import pymysql

from migrations_check.address import Address


def connect(address: Address, timeout: float = 10) -> Any:
    return pymysql.connect(
        host=address.host,
        port=address.port or 3306,
        user=address.user,
        password=address.password,
        database=address.database or None,
        autocommit=True,
    )

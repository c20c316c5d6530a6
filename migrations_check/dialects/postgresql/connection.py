"""From an address to psycopg's connection."""

from typing import Any

import psycopg

from migrations_check.address import Address


def connect(address: Address, timeout: float = 10) -> psycopg.Connection[Any]:
    given = {"host": address.host, "port": address.port, "user": address.user, "password": address.password}
    keywords: dict[str, Any] = {name: value for name, value in (given | {"dbname": address.database}).items() if value}
    return psycopg.connect(**keywords, **address.options, autocommit=True, prepare_threshold=None)

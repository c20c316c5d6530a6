"""From an address to psycopg's connection."""

import math
from typing import Any

import psycopg

from migrations_check.address import Address


def connect(address: Address, timeout: float) -> psycopg.Connection[Any]:
    """What the URL leaves out, libpq takes from `PGHOST`, `PGPASSWORD`, `~/.pgpass` and the like."""
    keywords: dict[str, Any] = {
        "host": ",".join(host for host, _ in address.hosts),
        "port": ",".join(str(port or "") for _, port in address.hosts),
        "user": address.user,
        "password": address.password,
        "dbname": address.database,
        "fallback_application_name": "gate",
        "client_encoding": "UTF8",  # or else a SQL_ASCII database gives bytes for names
        "keepalives_idle": 60,  # a long query is silent, and a NAT forgets a silent connection
        **address.options,
        "connect_timeout": math.ceil(timeout),
    }
    given = {name: value for name, value in keywords.items() if value}
    # A prepared statement would stay behind on a pooler's connection.
    return psycopg.connect(**given, autocommit=True, prepare_threshold=None)

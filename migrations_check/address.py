"""A database's URL, as people write it."""

from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from migrations_check.errors import BadAddress
from policies.model.database.schema import Dialect

_DIALECTS: Mapping[str, Dialect] = {
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}


class Address(NamedTuple):
    dialect: Dialect
    url: str  # as it was given, password and all: for the project's own code, and never for output
    database: str = ""  # for SQLite, the file
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = ""
    options: Mapping[str, str] = {}

    def __repr__(self) -> str:
        """Its name in a report."""
        if self.dialect == "sqlite":
            return self.database
        return f"{self.host}{f':{self.port}' if self.port else ''}/{self.database}"

    def with_database(self, database: str) -> "Address":
        """Another database on the same server, by the same driver and login."""
        return parse_address(urlsplit(self.url)._replace(path=f"/{database}").geturl())

    def hide(self, text: str) -> str:
        """`text` without the password, however it is spelt."""
        return text.replace(self.password, "***") if self.password else text


def parse_address(url: str) -> Address:
    parts = urlsplit(url)
    if not (dialect := _DIALECTS.get(parts.scheme.partition("+")[0])):
        raise BadAddress("the URL must start with postgresql://, mysql://, mariadb:// or sqlite:///")
    login = unquote(parts.username or ""), unquote(parts.password or "")
    return Address(dialect, url, parts.path[1:], parts.hostname or "", parts.port, *login, dict(parse_qsl(parts.query)))

"""Which database a URL names, and the URL by which the project's own drivers reach the gate's."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from sqlalchemy.dialects import registry
from sqlalchemy.engine.url import make_url
from sqlalchemy.exc import NoSuchModuleError

from .failures import Refused

_DIALECTS = {"postgres": "postgresql", "mariadb": "mysql"}
_PORTS = {"postgresql": 5432, "mysql": 3306}
# SQLAlchemy's name for each driver, and its module.
_DRIVERS = {
    "postgresql": {"psycopg2": "psycopg2", "psycopg": "psycopg", "pg8000": "pg8000", "psycopg2cffi": "psycopg2cffi"},
    "mysql": {"mysqldb": "MySQLdb", "pymysql": "pymysql", "mysqlconnector": "mysql", "mariadbconnector": "mariadb"},
    "sqlite": {"pysqlite": "sqlite3"},
}
_ASYNC_DRIVERS = {
    "postgresql": {"asyncpg": "asyncpg", "psycopg": "psycopg"},
    "mysql": {"aiomysql": "aiomysql", "asyncmy": "asyncmy"},
    "sqlite": {"aiosqlite": "aiosqlite"},
}
# The options by which a URL or `connect_args` can lead to another database.
ADDRESSING = frozenset(
    "host hostaddr port dbname database db dsn conninfo service unix_socket unix_sock read_default_file".split()  # noqa: SIM905
)
# Those that shape a session, and so hold on any server. The rest, such as certificates, belong to one.
OF_SESSION = frozenset(
    "options server_settings charset collation init_command sql_mode client_flag client_encoding application_name "  # noqa: SIM905
    "statement_cache_size prepared_statement_cache_size prepare_threshold check_same_thread isolation_level "
    "autocommit detect_types timeout".split()
)


class Place(NamedTuple):
    """One database, whatever the driver and the login."""

    dialect: str
    database: str
    host: str = ""
    port: str = ""

    @property
    def is_in_memory(self) -> bool:
        return self.dialect == "sqlite" and not self.database

    def __str__(self) -> str:
        return f"{self.host}:{self.port}/{self.database}" if self.dialect != "sqlite" else self.database or ":memory:"


def place_at(dialect: str, database: object, host: object = None, port: object = None) -> Place:
    name = os.fsdecode(database) if isinstance(database, (bytes, os.PathLike)) else str(database or "")
    if dialect != "sqlite":
        return Place(dialect, name, str(host or "localhost").lower(), str(port or _PORTS.get(dialect, "")))
    path = name[len("file:") :].partition("?")[0] if name.startswith("file:") else name
    return Place(dialect, "" if path in ("", ":memory:") or "mode=memory" in name else os.path.realpath(path))


def dialect_of(url: Any) -> str:
    backend: str = url.drivername.partition("+")[0]
    return _DIALECTS.get(backend, backend)


def place_of(url: Any) -> Place:
    host = url.query.get("unix_socket") or url.query.get("host") or url.host
    return place_at(dialect_of(url), url.query.get("dbname") or url.database, host, url.query.get("port") or url.port)


def parsed(url: Any) -> Any:
    """None for what is no URL, such as a setting that nobody gave."""
    try:
        result = make_url(url)
    except Exception:
        return None
    return result if hasattr(result, "drivername") else None


class Target:
    """The gate's database, by the URL that each driver needs for it."""

    def __init__(self, told: dict[str, Any]) -> None:
        self._urls: dict[str, str] = told["urls"]
        self._driver: str = told["driver"]
        self.place = place_of(make_url(next(iter(self._urls.values()))))

    def url_like(self, named: Any, is_async: bool) -> str:
        """With the driver and the options of the URL that the project `named`, where they fit."""
        is_kin = bool(named) and dialect_of(named) == self.place.dialect
        liked = named.drivername.partition("+")[2] if is_kin else ""
        driver = self._installed_driver(liked or self._driver, is_async)
        url = self._urls[driver]
        if not is_kin or self.place.dialect == "sqlite":
            return url
        own, is_same = make_url(url), place_of(named) == self.place
        if named.drivername.startswith("mariadb"):  # the project's `with_variant` goes by this name
            url = "mariadb" + url[url.index("+") :]
        if is_same and named.password and not own.password and named.username == own.username:
            url = url.replace("@", f":{quote(str(named.password), safe='')}@", 1)
        is_its_driver = liked == driver or not (liked or is_async)
        kept = {
            name: value
            for name, value in named.query.items()
            if is_its_driver and name not in own.query and (name in OF_SESSION or (is_same and name not in ADDRESSING))
        }
        return url + ("?&"["?" in url] + urlencode(kept, doseq=True) if kept else "")

    def _installed_driver(self, liked: str, is_async: bool) -> str:
        drivers = (_ASYNC_DRIVERS if is_async else _DRIVERS)[self.place.dialect]
        installed = [name for name in drivers if find_spec(drivers[name])]
        for name in sorted(installed, key=lambda name: name != liked):
            if name in self._urls and _is_known(f"{self.place.dialect}.{name}"):
                return name
        if installed and self._urls.keys().isdisjoint(installed):
            raise Refused(f"a URL for {installed[0]} cannot say all the options that the given one has")
        raise ImportError(f"none of the drivers {', '.join(drivers.values())} is installed")


def _is_known(driver: str) -> bool:
    try:
        return bool(registry.load(driver))
    except NoSuchModuleError:  # this SQLAlchemy is older than the driver
        return False

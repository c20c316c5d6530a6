"""Which database a URL names, and the URL by which the project's own drivers reach the gate's."""

from __future__ import annotations

import os
from importlib.util import find_spec
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from sqlalchemy.engine.url import make_url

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


def url_to(target: dict[str, Any], named: Any, is_async: bool) -> str:
    """The target's URL, with the driver and the options of the one that the project `named`, where they fit."""
    dialect, backend, password = target["dialect"], target["backend"], target["password"]
    liked, options = target["driver"], {}
    if named and dialect_of(named) == dialect:
        is_target = place_of(named) == target_place(target)
        liked = named.drivername.partition("+")[2] or liked
        backend = "mariadb" if named.drivername.startswith("mariadb") else dialect
        password = password or (named.password if is_target and named.username == target["user"] else "")
        kept = (name for name in named.query if name in OF_SESSION or (is_target and name not in ADDRESSING))
        options = {name: named.query[name] for name in kept}
    driver = _driver(dialect, liked, is_async)
    if dialect == "sqlite":
        return f"sqlite+{driver}:///{target['database']}"
    options = _as_the_driver_spells({**options, **target["options"]}, driver)
    login = quote(target["user"], safe="") + (":" + quote(password, safe="") if password else "")
    host, port = target["host"], f":{target['port']}" if target["port"] else ""
    if host.startswith("/"):
        options["host" if dialect == "postgresql" else "unix_socket"], host = host, ""
    server = (f"[{host}]" if ":" in host else host) + port
    query = "?" + urlencode(options, doseq=True) if options else ""
    return f"{backend}+{driver}://{login}{'@' * bool(login)}{server}/{target['database']}{query}"


def target_place(target: dict[str, Any]) -> Place:
    options = target["options"]
    host = options.get("unix_socket") or options.get("host") or target["host"]
    return place_at(target["dialect"], target["database"], host, options.get("port") or target["port"])


def _driver(dialect: str, liked: str, is_async: bool) -> str:
    from sqlalchemy.dialects import registry

    drivers = (_ASYNC_DRIVERS if is_async else _DRIVERS)[dialect]
    for name in sorted(drivers, key=lambda name: name != liked):
        try:
            if find_spec(drivers[name]) and registry.load(f"{dialect}.{name}"):
                return name
        except Exception:  # this SQLAlchemy is older than the driver
            continue
    raise ImportError(f"none of the drivers {', '.join(drivers.values())} is installed")


def _as_the_driver_spells(options: dict[str, Any], driver: str) -> dict[str, Any]:
    if driver == "asyncpg":
        if "sslmode" in options:
            options["ssl"] = options.pop("sslmode")
        for name in ("options", "application_name", "connect_timeout", "channel_binding", "client_encoding"):
            options.pop(name, None)
        for name in ("sslrootcert", "sslcert", "sslkey"):  # it takes these only from a DSN or the environment
            if name in options:
                os.environ["PG" + name.upper()] = options.pop(name)
    elif driver.startswith("psycopg"):
        if "ssl" in options:
            mode = options.pop("ssl")
            options.setdefault("sslmode", {"true": "require", "false": "disable"}.get(str(mode).lower(), mode))
        for name in ("prepared_statement_cache_size", "statement_cache_size", "pgbouncer"):
            options.pop(name, None)
    return options

"""Stands between the project's code and every database.

While it is sealed, each connection is a stand-in. Once it is open, the database that the project takes for its own
is the target, whatever URL it gave. A second one is refused: to redirect it too would put its tables in the target.
"""

from __future__ import annotations

import asyncio
import os
import re
import sys
from contextvars import ContextVar
from functools import partial
from typing import Any

import sqlalchemy
from sqlalchemy import event, pool
from sqlalchemy.engine import Connection, default

from .failures import Refused
from .hooks import after_import, wrap
from .stand_in import StandIn
from .urls import ADDRESSING, OF_SESSION, Place, Target, dialect_of, parsed, place_at, place_of

_CONNECTORS = {
    "postgresql": (
        *("psycopg2:connect", "psycopg2cffi:connect", "pg8000:connect", "pg8000.dbapi:connect"),
        *("psycopg:connect", "psycopg:Connection.connect", "psycopg:AsyncConnection.connect"),
        *("pg8000.native:Connection", "asyncpg:connect", "asyncpg:create_pool"),
    ),
    "mysql": (
        *("pymysql:connect", "pymysql:Connect", "MySQLdb:connect", "MySQLdb:Connect", "mysql.connector:connect"),
        *("mariadb:connect", "aiomysql:connect", "aiomysql:create_pool", "asyncmy:connect", "asyncmy:create_pool"),
    ),
    "sqlite": ("sqlite3:connect", "sqlite3.dbapi2:connect"),
}
_CLIENTS = re.compile(
    r"(?:^|[\s/;&|])(psql|createdb|dropdb|pg_restore|mysql|mariadb|mysqladmin|sqlite3|alembic|flask)(?:\s|$)"
)
_OTHER_DATABASE = re.compile(r"\s*(?:(?:create|drop)\s+database(?:\s+if(?:\s+not)?\s+exists)?|use)\s+(\S+)", re.I)
_OF_THE_SERVER = ("", "postgres", "template0", "template1", "mysql", "information_schema")
_VERSIONS = {"postgresql": (16, 0), "mysql": (8, 0, 36), "sqlite": (3, 40, 0)}
_is_admitted: ContextVar[bool] = ContextVar("is_admitted", default=False)


class Fence:
    def __init__(self, target: Target) -> None:
        self.is_sealed = True
        self._target, self.place = target, target.place
        self.aliases: set[Place] = set()  # what the project's settings named where the gate put the target instead
        self._reached: Place | None = None  # the name under which the project first connected
        self._is_configured = False
        self._stand_ins = pool.NullPool(StandIn)  # type: ignore[arg-type]

    def put_up(self) -> None:
        for module in (sqlalchemy, sqlalchemy.engine, sys.modules.get("sqlalchemy.engine.create")):
            if module:
                wrap(module, "create_engine", partial(self._create_engine, False))
        after_import("sqlalchemy.future.engine", self._fence_future_engines)
        after_import("sqlalchemy.ext.asyncio.engine", self._fence_async_engines)
        for kind in (pool.Pool, pool.SingletonThreadPool):
            for name in {"connect", "unique_connection"} & vars(kind).keys():
                wrap(kind, name, self._check_out)
        wrap(Connection, "__init__", self._begin_connection)
        for name in ("do_execute", "do_execute_no_params"):
            wrap(default.DefaultDialect, name, self._execute)
        for dialect, connectors in _CONNECTORS.items():
            for module_name, _, path in (connector.partition(":") for connector in connectors):
                after_import(module_name, partial(self._fence_driver, dialect, path))
        sys.addaudithook(self._watch_programs)

    def named_by(self, connection: Any) -> Place | None:
        """The database that the project meant by this connection, if the fence led it to the target."""
        place: Place | None = getattr(connection.dialect, "named_place", None)
        return self.place if place in self.aliases else place

    def admit_migrations(self, connection: Any) -> None:
        place = self.named_by(connection)
        if not place:
            raise Refused("env.py migrates a database in memory; have it read its URL from `database.url_env`")
        self._reached = self._reached or place
        if place != self._reached:
            raise self._refusal(place)
        self._is_configured = True

    def _fence_future_engines(self, module: Any) -> None:
        if hasattr(module, "_create_engine"):
            wrap(module, "_create_engine", partial(self._create_engine, False))

    def _fence_async_engines(self, module: Any) -> None:
        wrap(module, "_create_engine", partial(self._create_engine, True))

    def _create_engine(self, is_async: bool, create: Any, /, url: Any = None, **options: Any) -> Any:
        while create.__code__ is sqlalchemy.create_engine.__code__:  # one that was imported after it was wrapped
            create = create.__wrapped__
        named = parsed(url or options.pop("name_or_url", None))
        place = place_of(named) if named else self.place
        if place.is_in_memory or options.get("strategy") == "mock":
            return create(url, **options)
        # It is built for the target even if it is refused later: an engine that never connects is no fault.
        is_kin = not named or dialect_of(named) == self.place.dialect
        engine = create(self._target.url_like(named, is_async), **self._fitted(options, place, is_kin))
        engine.dialect.named_place = place
        engine.dialect.session_options = [named.query if named else {}, options.get("connect_args", {})]
        addressing = engine.dialect.create_connect_args(engine.url)
        wrap(engine.dialect, "connect", partial(self._connect, place, addressing))
        event.listen(engine, "before_cursor_execute", self._watch_statement, retval=True)
        return engine

    def _fitted(self, options: dict[str, Any], place: Place, is_kin: bool) -> dict[str, Any]:
        arguments = {
            name: value
            for name, value in options.get("connect_args", {}).items()
            if is_kin and name not in ADDRESSING and (place == self.place or name in OF_SESSION)
        }
        dropped = {"creator", "async_creator", "pool", "module"}
        if not is_kin:  # each dialect and pool has options that another refuses
            dropped = options.keys() - {"future", "_is_async", "_future_class", "echo"}
        return {**{name: options[name] for name in options.keys() - dropped}, "connect_args": arguments}

    def _connect(self, place: Place, addressing: Any, connect: Any, /, *_: Any, **named: Any) -> Any:
        """A `do_connect` listener may have changed the arguments, so the target's address is put back."""
        self._admit(place)
        named = {name: value for name, value in named.items() if name not in ADDRESSING}
        named.update((name, value) for name, value in addressing[1].items() if name in ADDRESSING)
        token = _is_admitted.set(True)
        try:
            return connect(*addressing[0], **named)
        finally:
            _is_admitted.reset(token)

    def _admit(self, place: Place) -> None:
        if place in self.aliases:
            place = self.place
        if place.database in _OF_THE_SERVER and not self._is_configured:  # to see whether its own database exists
            return
        self._reached = self._reached or place
        # A revision may open the target by the variable that names it, though env.py went by other settings.
        if place != self._reached and not (place == self.place and self._is_configured):
            raise self._refusal(place)

    def _refusal(self, place: object) -> Refused:
        return Refused(
            f"it connects to a second database, {place}, and the gate lets it reach only one; "
            "if that is meant, give the command, as in `gate db migrate -- alembic upgrade heads`"
        )

    def _check_out(self, check_out: Any, real_pool: Any) -> Any:
        if self.is_sealed and real_pool is not self._stand_ins:
            return self._stand_ins.connect()
        return check_out(real_pool)

    def _begin_connection(self, begin: Any, connection: Any, /, engine: Any, *more: Any, **named: Any) -> None:
        dialect = engine.dialect
        if self.is_sealed and not getattr(dialect, "server_version_info", None):  # as a first connection would tell
            dialect.server_version_info = _VERSIONS[self.place.dialect]
            dialect.default_schema_name = "public" if self.place.dialect == "postgresql" else engine.url.database
            dialect.default_isolation_level = "SERIALIZABLE"
            dialect._connection_charset, dialect._casing = "utf8mb4", 0
        begin(connection, engine, *more, **named)

    def _execute(self, execute: Any, dialect: Any, cursor: Any, statement: str, *more: Any, **named: Any) -> None:
        if not isinstance(cursor, StandIn):
            execute(dialect, cursor, statement, *more, **named)
            return
        if getattr(dialect, "is_async", False):  # SQLAlchemy insists that an async driver awaits something
            sqlalchemy.util.await_only(asyncio.sleep(0))
        compiled = getattr(named.get("context") or (more[-1] if more else None), "compiled", None)
        cursor.answer(statement, [column[0] for column in getattr(compiled, "_result_columns", None) or ()])

    def _watch_statement(self, connection: Any, cursor: Any, statement: str, parameters: Any, *_: Any) -> Any:
        found = _OTHER_DATABASE.match(statement)
        if not found or self.is_sealed or found[1].strip('`";') == self.place.database:
            return statement, parameters
        if statement.lstrip().lower().startswith("create") and not self._is_configured:
            return "SELECT 1", parameters  # env.py makes its own database, for which the target stands
        raise self._refusal(found[1].strip(";"))

    def _fence_driver(self, dialect: str, path: str, owner: Any) -> None:
        *classes, name = path.split(".")
        for one in classes:
            owner = getattr(owner, one)
        if hasattr(owner, name):
            wrap(owner, name, partial(self._connect_directly, dialect))

    def _connect_directly(self, dialect: str, connect: Any, /, *arguments: Any, **named: Any) -> Any:
        if _is_admitted.get():
            return connect(*arguments, **named)
        place = _place_in(dialect, arguments, named)
        if self.is_sealed and dialect != "sqlite":
            return StandIn()
        if self.is_sealed:
            return connect(":memory:", *arguments[1:], **{one: named[one] for one in named.keys() - {"database"}})
        if place != self.place and not place.is_in_memory:
            raise Refused(
                f"it connects to {place} with the driver itself, and the gate lets it reach only {self.place}"
            )
        return connect(*arguments, **named)

    def _watch_programs(self, name: str, arguments: tuple[Any, ...]) -> None:
        if name in ("subprocess.Popen", "os.system"):
            command = arguments[name != "os.system"]
            words = [command] if isinstance(command, (str, bytes, os.PathLike)) else command
            found = _CLIENTS.search(" ".join(map(os.fsdecode, words)))
            if found:
                raise Refused(f"it starts `{found[1]}`, and the gate cannot tell which database that would reach")


def _place_in(dialect: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> Place:
    """What a call of a driver's `connect` names."""
    first = arguments[0] if arguments else named.get("dsn") or named.get("conninfo") or ""
    if dialect == "sqlite":
        return place_at(dialect, first or named.get("database"))
    url = parsed(first)
    if url:
        base = place_of(url)
        given = {"host": base.host, "port": base.port, "dbname": base.database, **url.query}
    else:
        given = dict(re.findall(r"(\w+)\s*=\s*'?([^\s']*)", str(first))) or {"host": first}
    given.update((name, value) for name, value in named.items() if value)
    host = given.get("hostaddr") or given.get("unix_socket") or given.get("host")
    return place_at(dialect, given.get("database") or given.get("db") or given.get("dbname"), host, given.get("port"))

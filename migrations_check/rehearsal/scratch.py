"""Makes a database that nobody else uses, and drops it."""

import os
import secrets
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from migrations_check.address import Address, parse_address
from migrations_check.errors import CannotAsk
from migrations_check.signals import uninterrupted
from migrations_check.writer import Refused, Writer

PREFIX = "gaterehearsal"  # with no `_`, which is a wildcard in MySQL's grants

_Undoings = list[Callable[[Writer], object]]  # one for each thing that was made, to be run from the last


class Scratch(NamedTuple):
    address: Address  # by the login that dumps and migrations get
    admin: Address  # the same database, by the server's own login


def scratch_database(server: Address | None, is_privileged: bool = False) -> AbstractContextManager[Scratch]:
    """With no server, a SQLite file. Unless it `is_privileged`, its login has rights on this database alone."""
    return _on_server(server, is_privileged) if server else _in_file()


@contextmanager
def _in_file() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix=PREFIX) as folder:
        path = os.path.join(folder, "scratch.db")
        open(path, "x").close()
        address = parse_address(f"sqlite:///{path}")
        yield Scratch(address, address)


@contextmanager
def _on_server(server: Address, is_privileged: bool) -> Iterator[Scratch]:
    name, password = PREFIX + secrets.token_hex(6), f"Aa1-{secrets.token_hex(16)}"  # it meets password policies
    admin = server.with_database(name)
    undoings: _Undoings = []
    try:
        # No stop comes between making a thing and noting that it is ours to drop.
        with Writer(server) as writer, uninterrupted():
            make = _make_postgresql if server.dialect == "postgresql" else _make_mysql
            try:
                if is_privileged:
                    _require_empty(writer)
                make(writer, name, None if is_privileged else password, undoings)
            except Refused as error:
                rights = "CREATEDB and CREATEROLE" if server.dialect == "postgresql" else "CREATE USER and GRANT OPTION"
                raise CannotAsk(f"no scratch database can be made ({error}); use a login with {rights}") from None
        yield Scratch(admin if is_privileged else admin.with_login(name, password), admin)
    finally:
        with uninterrupted():
            _undo(server, name, undoings)


def _undo(server: Address, name: str, undoings: _Undoings) -> None:
    if not undoings:
        return
    try:
        with Writer(server) as writer, ExitStack() as stack:
            for undoing in undoings:
                stack.callback(undoing, writer)
    except CannotAsk as error:
        sys.stderr.write(f"gate: the database or login `{name}` is left on {server!r}; drop it: {error}\n")


def _require_empty(writer: Writer) -> None:
    """The server's own login can reach all that the server holds."""
    if writer.dialect == "postgresql":
        others = "SELECT datname FROM pg_database WHERE NOT datistemplate AND datname <> 'postgres'"
        own = "SELECT current_database() FROM pg_tables WHERE schemaname !~ '^pg_|^information_schema$'"
        held = writer.run(f"{others} AND datname <> current_database() UNION {own} ORDER BY 1")
    else:
        system = "'information_schema', 'mysql', 'performance_schema', 'sys'"
        held = writer.run(f"SELECT table_schema FROM information_schema.tables WHERE table_schema NOT IN ({system})")
    if held:
        raise CannotAsk(f"`--privileged` is for a server that holds nothing, and this one has `{held[0][0]}`")


def _make_postgresql(writer: Writer, name: str, password: str | None, undoings: _Undoings) -> None:
    if password:
        until = (datetime.now(UTC) + timedelta(days=2)).isoformat()  # should the process be killed outright
        writer.run(f"CREATE ROLE {name} LOGIN PASSWORD '{password}' VALID UNTIL '{until}'")
        undoings.append(lambda writer: _drop_roles(writer, {name}))
        writer.attempt(f"GRANT {name} TO CURRENT_USER")  # one who is no superuser needs it, to give the database away
        writer.attempt(f"ALTER ROLE {name} BYPASSRLS")
        writer.attempt(f"GRANT SET ON PARAMETER session_replication_role TO {name}")
    else:
        before = _roles(writer)  # the migrations may make some, which would be in the way of the next run
        undoings.append(lambda writer: _drop_roles(writer, _roles(writer) - before))
    writer.run(f"CREATE DATABASE {name} TEMPLATE template0" + (f" OWNER {name}" if password else ""))
    undoings.append(lambda writer: _drop_postgresql(writer, name))
    writer.run(f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")  # a dump may hold real rows
    writer.run(f"ALTER DATABASE {name} SET synchronous_commit = off")
    if password:
        with Writer(writer.address.with_database(name)) as inside:
            inside.attempt(f"ALTER SCHEMA public OWNER TO {name}")  # before version 15 it is the superuser's


def _drop_postgresql(writer: Writer, name: str) -> None:
    writer.attempt(f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'")
    writer.run(f"DROP DATABASE IF EXISTS {name}")


def _roles(writer: Writer) -> set[str]:
    """Quoted, and without those of other rehearsals."""
    return {name for (name,) in writer.run(f"SELECT quote_ident(rolname) FROM pg_roles WHERE rolname !~ '^{PREFIX}'")}


def _drop_roles(writer: Writer, names: set[str]) -> None:
    for name in names:
        writer.attempt(f"REVOKE SET ON PARAMETER session_replication_role FROM {name}")
        writer.run(f"DROP ROLE {name}")


def _make_mysql(writer: Writer, name: str, password: str | None, undoings: _Undoings) -> None:
    writer.run(f"CREATE DATABASE {name}")
    undoings.append(lambda writer: _drop_mysql(writer, name))
    # An anonymous account at localhost would take precedence over one at `%`.
    for account in (f"'{name}'@'%'", f"'{name}'@'localhost'") if password else ():
        writer.run(f"CREATE USER {account} IDENTIFIED BY '{password}'")
        undoings.append(lambda writer, account=account: writer.run(f"DROP USER {account}"))  # type: ignore[misc]
        writer.run(f"GRANT ALL ON {name}.* TO {account}")


def _drop_mysql(writer: Writer, name: str) -> None:
    for (session,) in writer.run(f"SELECT id FROM information_schema.processlist WHERE db = '{name}'"):
        writer.attempt(f"KILL {session}")
    writer.run("SET SESSION foreign_key_checks = 0, lock_wait_timeout = 30")
    writer.run(f"DROP DATABASE IF EXISTS {name}")

"""What stands between the gate and a server, or beside it, and small helpers."""

import select
import socket
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import pytest

from migrations_check.address import parse_address
from migrations_check.database import Limits, open_database
from migrations_check.errors import CannotAsk
from tests.databases import AS_USER, PASSWORD, postgres_program, postgres_server, serving
from tests.servers import free_ports
from tests.support import program


def opened(url, **limits):
    return open_database(parse_address(url), Limits(**limits))


def failure_of(ask, *arguments):
    with pytest.raises(CannotAsk) as error:
        ask(*arguments)
    return error.value.cause, str(error.value)


def new_user(db, grants=""):
    """The URL of a user who has only `grants`, in which `{}` is its name."""
    name = f"u_{db.name}"
    login = f"ROLE {name} LOGIN PASSWORD" if db.kind == "postgresql" else f"USER {name} IDENTIFIED BY"
    db.run(f"CREATE {login} '{PASSWORD}'; {grants.replace('{}', name)}".strip("; "))
    return db.url_as(name)


@contextmanager
def holding(db, *statements):
    """Another session, which has run these and stays open."""
    with closing(db.connect()) as connection:
        for statement in statements:
            connection.cursor().execute(statement)
        yield connection


@contextmanager
def pgbouncer(db, folder, settings=""):
    """In transaction mode, with one server connection that all clients share."""
    (port,) = free_ports(1)
    (folder / "users").write_text(f'"admin" "{PASSWORD}"\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={db.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
        "unix_socket_dir =\nauth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
        + settings
    )
    pooled = db._replace(port=port, folder=folder)
    with serving([*AS_USER, program("pgbouncer"), "pgbouncer.ini"], pooled):
        yield pooled


@contextmanager
def standby_of(primary, folder, settings=None):
    backup = [postgres_program("pg_basebackup"), "-d", primary.url, "-D", "data", "-R", "--no-sync", "-c", "fast"]
    subprocess.run([*AS_USER, *backup], cwd=folder, check=True, capture_output=True)
    with postgres_server(folder, settings) as standby:
        yield standby._replace(name=primary.name)


class Relay:
    """A network that can lose every packet from some moment on, or drop its connections."""

    def __init__(self, db):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._port, self._peers = db.port, {}
        self.url = db._replace(port=self._listener.getsockname()[1]).url
        self.is_silent = self._is_over = False
        self.requests = 0
        self._thread = threading.Thread(target=self._serve)

    def drop(self):
        for one in list(self._peers):
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over = True
        self._thread.join()
        for one in (self._listener, *self._peers):
            one.close()

    def _serve(self):
        while not self._is_over:
            for ready in select.select([self._listener, *self._peers], [], [], 0.02)[0]:
                if ready is self._listener:
                    client, server = ready.accept()[0], socket.create_connection(("127.0.0.1", self._port))
                    self._peers |= {client: server, server: client}
                elif ready in self._peers:
                    self._forward(ready)

    def _forward(self, source):
        with suppress(OSError):
            if data := source.recv(65536):
                self.requests += source.getsockname() == self._listener.getsockname()
                return None if self.is_silent else self._peers[source].sendall(data)
        other = self._peers.pop(source)
        del self._peers[other]
        source.close()
        return other.close()

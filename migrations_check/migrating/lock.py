"""Keeps a second migrator out. Each lock dies with its process, so none is ever left to be cleared by hand."""

import fcntl
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from typing import Self

from migrations_check.address import Address
from migrations_check.database import explain
from migrations_check.errors import CannotAsk
from migrations_check.writer import Writer

ADVISORY_KEY = int.from_bytes(b"gatelock")
_POLL_SECONDS = 0.25
_BEAT_SECONDS = 0.5
# After this long with no beat, as when the gate's machine has vanished, the server ends the session.
_SILENT_SECONDS = 60


class Lock(ABC):
    def acquire(self, seconds: float, waiting: Callable[[], None] = lambda: None) -> Self:
        """It polls, since a statement that waits holds a snapshot, which the holder's concurrent index waits for."""
        deadline, is_first = time.monotonic() + seconds, True
        while not self._take():
            if time.monotonic() >= deadline:
                self.release()
                raise CannotAsk(f"another migrator still holds it after {seconds:g} seconds", "lock")
            if is_first:
                waiting()
            is_first = False
            time.sleep(_POLL_SECONDS)
        return self

    @abstractmethod
    def has_held(self) -> bool:
        """Without a break, since it was taken."""

    @abstractmethod
    def release(self) -> None: ...

    @abstractmethod
    def _take(self) -> bool: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def lock_of(address: Address) -> Lock:
    if address.dialect == "sqlite":
        return _FileLock(os.path.realpath(address.database) + "-gate-lock")
    return _AdvisoryLock(address) if address.dialect == "postgresql" else _NamedLock(address)


class _SessionLock(Lock):
    """Held by a connection of its own, which beats so that no idle timeout ends it, and to notice if one does."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._writer: Writer | None = None
        self._is_held = False
        self._was_lost = False  # at any time since it was taken
        self._turn, self._is_over = threading.Lock(), threading.Event()

    def acquire(self, seconds: float, waiting: Callable[[], None] = lambda: None) -> Self:
        super().acquire(seconds, waiting)
        threading.Thread(target=self._keep, daemon=True).start()
        return self

    def has_held(self) -> bool:
        # A beat that hangs is a network that has gone, and the server will give the lock away.
        if not self._turn.acquire(timeout=_SILENT_SECONDS):
            return False
        try:
            self._renew()
        finally:
            self._turn.release()
        return not self._was_lost

    def release(self) -> None:
        self._is_over.set()
        if self._turn.acquire(timeout=1):
            if self._is_held:
                with suppress(Exception):
                    self._unlock()
            self._disconnect()
            self._turn.release()

    def _take(self) -> bool:
        try:
            self._writer = self._writer or Writer(self._address)
            self._is_held = self._try()
        except Exception as error:
            self._disconnect()
            raise explain(self._address, error) from None
        return self._is_held

    def _keep(self) -> None:
        while not self._is_over.wait(_BEAT_SECONDS):
            with self._turn:
                if not self._is_over.is_set():
                    self._renew()

    def _renew(self) -> None:
        if self._is_held:
            try:
                self._beat()
            except Exception:
                self._was_lost = True
                self._disconnect()
        if not self._is_held:
            with suppress(CannotAsk):
                self._take()

    def _disconnect(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._is_held = None, False

    def _value(self, sql: str) -> object:
        assert self._writer
        rows = self._writer.execute(sql)
        return rows[0][0] if rows else None

    @abstractmethod
    def _try(self) -> bool: ...

    @abstractmethod
    def _beat(self) -> None: ...

    @abstractmethod
    def _unlock(self) -> None: ...


class _AdvisoryLock(_SessionLock):
    """A transaction's lock: a pooler keeps the session for as long as that lasts, and hands no lock on with it.

    CREATE INDEX CONCURRENTLY waits for every transaction that it sees with a snapshot. So this one is READ COMMITTED,
    binds no parameters (an open portal keeps its snapshot), and beats with an empty statement, which takes none.
    """

    def _try(self) -> bool:
        self._value("BEGIN ISOLATION LEVEL READ COMMITTED")
        if not self._value(f"SELECT pg_catalog.pg_try_advisory_xact_lock({ADVISORY_KEY})"):
            self._unlock()
            return False
        self._value(f"SET LOCAL idle_in_transaction_session_timeout = '{_SILENT_SECONDS}s'")
        self._value("SET LOCAL application_name = 'gate db migrate (lock)'")
        if self._writer and self._writer.connection.info.server_version >= 170000:
            self._value("SET LOCAL transaction_timeout = 0")
        return True

    def _beat(self) -> None:
        self._value(";")

    def _unlock(self) -> None:
        self._value("ROLLBACK")


class _NamedLock(_SessionLock):
    @property
    def _name(self) -> str:
        """The whole server shares these names, of at most 64 characters."""
        return f"'gate-migrate-{sha256(self._address.database.lower().encode()).hexdigest()[:32]}'"

    def _try(self) -> bool:
        self._value(f"SET SESSION wait_timeout = {_SILENT_SECONDS}")
        return self._value(f"SELECT GET_LOCK({self._name}, 0)") == 1

    def _beat(self) -> None:
        if self._value(f"SELECT IS_USED_LOCK({self._name}) = CONNECTION_ID()") != 1:
            raise CannotAsk("a proxy has moved the session", "lock")

    def _unlock(self) -> None:
        self._value(f"SELECT RELEASE_LOCK({self._name})")


class _FileLock(Lock):
    """On a file beside the database. On some systems, one on the database itself would stand in SQLite's way."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor: int | None = None

    def _take(self) -> bool:
        try:
            descriptor = os.open(self._path, os.O_RDONLY | os.O_CREAT, 0o644)
        except OSError as error:
            raise CannotAsk(f"no file can be made beside the database: {error.strerror}", "permission") from None
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if self._is_at_path(descriptor):  # or else its holder removed it meanwhile
                self._descriptor = descriptor
        except BlockingIOError:
            pass
        except OSError as error:
            raise CannotAsk(f"the file system has no locks: {error.strerror}") from None
        finally:
            if self._descriptor is None:
                os.close(descriptor)
        return self._descriptor is not None

    def has_held(self) -> bool:
        return self._descriptor is not None and self._is_at_path(self._descriptor)

    def release(self) -> None:
        if self.has_held():
            with suppress(OSError):
                os.unlink(self._path)
        if self._descriptor is not None:
            os.close(self._descriptor)
        self._descriptor = None

    def _is_at_path(self, descriptor: int) -> bool:
        with suppress(OSError):
            return os.path.samestat(os.fstat(descriptor), os.stat(self._path))
        return False

"""Opens a dump, however it is compressed, and tells what wrote it."""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, Literal, NamedTuple

from migrations_check.errors import CannotAsk
from policies.model.database.schema import Dialect

_OPENERS: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_HEAD_BYTES = 1 << 16
_SIGNS: dict[Dialect, bytes] = {
    "postgresql": rb"(?m)^-- PostgreSQL database|^SET standard_conforming_strings|FROM stdin;",
    "mysql": rb"(?m)^-- (?:MySQL|MariaDB) dump|^/\*M?!\d{5}|ENGINE=InnoDB",
    "sqlite": rb"(?m)^PRAGMA foreign_keys",
}
_FIRST_AND_LAST = {
    b"-- PostgreSQL database dump": b"-- PostgreSQL database dump complete",
    b"-- MySQL dump": b"-- Dump completed",
    b"-- MariaDB dump": b"-- Dump completed",
}


class Dump(NamedTuple):
    path: str
    form: Literal["sql", "archive", "database"]  # `archive` is for pg_restore, and `database` is a SQLite file
    dialect: Dialect | None  # plain SQL may not tell
    is_mariadb: bool = False
    is_compressed: bool = False


def identify_dump(path: str) -> Dump:
    try:
        with opened(path) as stream:
            head = stream.read(_HEAD_BYTES)
            is_compressed = not hasattr(stream, "raw")
    except CannotAsk as error:
        if error.cause == "missing":  # a folder
            return Dump(path, "archive", "postgresql")
        raise
    if head.startswith((b"PGDMP", b"toc.dat\0")):
        return Dump(path, "archive", "postgresql", is_compressed=is_compressed)
    if head.startswith(b"SQLite format 3\0"):
        return Dump(path, "database", "sqlite", is_compressed=is_compressed)
    if head.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise CannotAsk("it is UTF-16, as PowerShell's `>` writes; let the dump program write the file itself")
    if not head.strip() or b"\0" in head[:32] or head.startswith((b"PK\x03", b"\x28\xb5\x2f\xfd")):
        raise CannotAsk("it is not SQL, an archive of pg_dump or a SQLite file, plain or in gzip, bzip2 or xz")
    places = {dialect: found.start() for dialect, sign in _SIGNS.items() if (found := re.search(sign, head))}
    is_mariadb = bool(re.search(rb"(?m)^-- Server version.*MariaDB", head))
    return Dump(path, "sql", min(places, key=places.__getitem__, default=None), is_mariadb, is_compressed)


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    try:
        with open(path, "rb") as file:
            opener = next((opener for magic, opener in _OPENERS.items() if file.peek(8).startswith(magic)), None)
            yield opener(file) if opener else file
    except IsADirectoryError:
        raise CannotAsk("it is a folder", "missing") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise CannotAsk(f"it cannot be read: {getattr(error, 'strerror', None) or error}") from None


class Lines:
    """Counts them, and notices a dump that stops short: its constraints come last, and would be missed."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.number = 0
        self._lines = self._read(stream)

    def __iter__(self) -> Iterator[bytes]:
        return self._lines

    def _read(self, stream: IO[bytes]) -> Iterator[bytes]:
        awaited = b""
        for self.number, line in enumerate(stream, 1):
            if self.number <= 5:
                line = line.removeprefix(b"\xef\xbb\xbf")
                awaited = next((last for first, last in _FIRST_AND_LAST.items() if line.startswith(first)), awaited)
            elif awaited and line.startswith(awaited):
                awaited = b""
            yield line
        if awaited:
            raise CannotAsk(f"it is cut short: its last line should be `{awaited.decode()}`")

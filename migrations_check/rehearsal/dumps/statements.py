"""Splits a dump into statements as it is read. It stays bytes, since it may hold any encoding, and binary values."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from migrations_check.errors import CannotAsk
from migrations_check.rehearsal.dumps.files import Lines
from policies.model.database.schema import Dialect

# What opens a quote or a comment. MySQL's `/*! */` is code.
_OPENERS = {
    "postgresql": rb"""(?<![\w$])[eE]'|['"]|--|/\*|(?<![\w$])\$(?:[^\W\d]\w*)?\$""",
    "mysql": rb"""['"`#]|--(?=\s)|/\*(?!M?!)""",
    "sqlite": rb"""['"`[]|--|/\*""",
}
_CLOSERS = {b"/*": b"*/", b"[": b"]", b"E'": b"'", b"e'": b"'"}
# What the client program would do by itself.
_COMMANDS = {
    "postgresql": re.compile(rb"\s*\\"),
    "mysql": re.compile(rb"(?i)\s*(?:\\|(?:delimiter|source|system|connect|use)\s|/\*M?!999999\\-)"),
    "sqlite": re.compile(rb"\.[a-z]"),
}
_COMPOUND = re.compile(rb"(?i)CREATE\s+(?:OR\s+REPLACE\s+|TEMP\w*\s+)?(?:(RULE)|FUNCTION|PROCEDURE|(TRIGGER))\b")


class Statement(NamedTuple):
    text: bytes  # without comments, and without its delimiter
    line: int
    is_command: bool = False


def statements_in(lines: Lines, dialect: Dialect) -> Iterator[Statement]:
    """After a COPY, the caller reads its rows from `lines`."""
    delimiter, opener, start = b";", b"", 0
    parts: list[bytes] = []
    for line in lines:
        if not parts and not opener and _COMMANDS[dialect].match(line):
            if line.lower().split()[0] == b"delimiter":
                delimiter = (line.split()[1:] or [delimiter])[0]
            elif b"!999999" not in line:
                yield Statement(line.strip(), lines.number, is_command=True)
            continue
        at = 0
        while at < len(line):
            if opener:
                closed = _rest_of(opener, dialect).match(line, at)
                end = closed.end() if closed else len(line)
                if opener != b"/*":
                    parts.append(line[at:end])
                at, opener = end, b"" if closed else opener
                continue
            found = _marks(dialect, delimiter).search(line, at)
            code, mark = (line[at : found.start()], found[0]) if found else (line[at:], b"")
            at = found.end() if found and mark not in (b"--", b"#") else len(line)
            is_comment = mark in (b"--", b"#", b"/*")
            if parts or code.strip() or (mark not in (b"", delimiter) and not is_comment):
                start = start if parts else lines.number
                parts.append(code + (b"\n" if is_comment else b"" if mark == delimiter else mark))
            if mark != delimiter:
                opener = b"" if mark in (b"--", b"#") else mark
            elif parts and _is_unfinished(text := b"".join(parts).strip(), dialect):
                parts.append(delimiter)
            elif parts:
                parts = []
                yield Statement(text, start)
    if opener:
        raise CannotAsk(f"it is cut short: a quote or comment from line {start} on is never closed")
    if parts:
        yield Statement(b"".join(parts).strip(), start)


@cache
def _marks(dialect: Dialect, delimiter: bytes) -> re.Pattern[bytes]:
    return re.compile(re.escape(delimiter) + b"|" + _OPENERS[dialect])


@cache
def _rest_of(opener: bytes, dialect: Dialect) -> re.Pattern[bytes]:
    closer = re.escape(_CLOSERS.get(opener, opener))
    if opener.lower() == b"e'" or (dialect == "mysql" and opener in b"'\""):
        return re.compile(rb"(?s)(?:[^\\%s]+|\\.|%s%s)*+%s" % (closer, closer, closer, closer))
    return re.compile(rb"(?s).*?" + closer)


def _is_unfinished(text: bytes, dialect: Dialect) -> bool:
    """Whether a semicolon here is within a body. MySQL's dumps change the delimiter for those."""
    if dialect == "mysql" or not (compound := _COMPOUND.match(text)):
        return False
    code = re.sub(rb"""(?s)'[^']*'|"[^"]*"|(\$\w*\$).*?\1""", b"", text).upper()
    if compound[1]:
        return code.count(b"(") > code.count(b")")
    has_body = bool(compound[2]) if dialect == "sqlite" else bool(re.search(rb"\bBEGIN\s+ATOMIC\b", code))
    return has_body and not re.search(rb"(?:;|ATOMIC)\s*END$", code)

"""A connection to no database. It takes every statement, as an empty database that forgets would."""

from __future__ import annotations

import re
from typing import Any, Iterator

from .failures import Refused

_GIVES_ROWS = re.compile(r"\s*\(?\s*(select|show|with|pragma|describe|values)\b|.*\breturning\b", re.I | re.S)
_GIVES_ONE_ROW = re.compile(r"\s*(show\s+\w+\s*;?\s*$|select\b(?!.*\bfrom\b)|insert\b.*\breturning\b)", re.I | re.S)
_GIVES_ZERO = re.compile(r"\s*select\s+(count|exists)\s*\((?!.*\bgroup by\b)", re.I | re.S)
_READS_ROWS = re.compile(r"\s*(?!.*\b(pg_\w+|information_schema|sqlite_\w+)\b)select\b.*\bfrom\b", re.I | re.S)
_ANSWERS = {"version": "16.0", "search_path": "public", "current_schema": "public", "isolation": "read committed"}
_MOST_REPEATS = 2000


class StandIn:
    """Both a connection and its cursor, of any driver."""

    statements: dict[str, int] = {}  # all that were sent, in their order, with how often  # noqa: RUF012
    refuses_reads = False  # of the application's own rows
    closed = False
    notices = ()
    lastrowid = rowcount = 1
    description: Any = None

    def __init__(self, *_: object, **__: object) -> None:
        self._rows: list[tuple[object, ...]] = []

    def cursor(self, *_: object, **__: object) -> StandIn:
        return StandIn()

    def execute(self, statement: object, *_: object, **__: object) -> StandIn:
        return self.answer(str(statement), [])

    def answer(self, statement: str, columns: list[str]) -> StandIn:
        """`columns` are those that SQLAlchemy expects back, where it knows."""
        if self.refuses_reads and _READS_ROWS.match(statement):
            raise Refused("it reads rows as it starts, and the gate lets it reach no database")
        self.statements[statement] = self.statements.get(statement, 0) + 1
        if self.statements[statement] == _MOST_REPEATS and _GIVES_ONE_ROW.match(statement):
            raise Refused("it waits for an answer that only a real database gives")
        columns = columns or ["value"]
        self.description = [(name, *[None] * 6) for name in columns] if _GIVES_ROWS.match(statement) else None
        self._rows = []
        if _GIVES_ZERO.match(statement):
            self._rows = [(0,) * len(columns)]
        elif _GIVES_ONE_ROW.match(statement):  # 1 says that a lock was taken, or is the id of a new row
            value = next((answer for word, answer in _ANSWERS.items() if word in statement.lower()), 1)
            self._rows = [(value,) * len(columns)]
        return self

    def fetchall(self, *_: object) -> list[tuple[object, ...]]:
        rows, self._rows = self._rows, []
        return rows

    fetchmany = fetchall

    def fetchone(self) -> tuple[object, ...] | None:
        return self._rows.pop() if self._rows else None

    def __iter__(self) -> Iterator[tuple[object, ...]]:
        return iter(self.fetchall())

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return StandIn()

    def __call__(self, *_: object, **__: object) -> StandIn:
        return self

    __enter__ = __aenter__ = __call__

    def __exit__(self, *_: object) -> None:
        pass

    async def __aexit__(self, *_: object) -> None:
        pass

    def __await__(self) -> Any:
        yield from ()
        return self

"""The values that a column of a row may take, as SQL, the most wanted first."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from migrations_check.rehearsal.rows import values
from migrations_check.rehearsal.rows.guesses import guesses
from migrations_check.rehearsal.rows.plan import Manner, Target
from migrations_check.rehearsal.rows.shapes import Shape, Types
from migrations_check.sql import mentions
from policies.model.database.migration import Operation
from policies.model.database.schema import Column

NULL = "NULL"
# The awkward rows, in order: an ordinary one, its twin, two of NULLs, then the extremes.
_AWKWARD = (values.wordy, values.wordy, None, None, values.largest, values.smallest, values.unusual, values.wordy)
ROWS = len(_AWKWARD)
TWIN = 1
_TAME_START = 101  # past the ids that a pending revision is likely to seed, and within a TINYINT
_NO_PARENT = 50  # added to a number that no key binds, so that no table has it as an id
# By the end of a column's name: what a backfill is likely to parse.
_BY_NAME = {
    "mail": "user{n}@example.com",
    "url|uri|website": "https://example.com/{n}",
    "^name|(full|display)_?name": "Name Number{n}",
    "json|payload|settings|config|metadata|options|params": '{{"n": {n}}}',
}


def is_row_of_nulls(manner: Manner, row: int) -> bool:
    return manner == "sparse" or (manner == "awkward" and _AWKWARD[row] is None)


class Choices:
    def __init__(
        self, target: Target, types: Types, manner: Manner, pending: Sequence[Operation], numbered: int
    ) -> None:
        """`pending` holds what is to come for this table, and `numbered` the highest id that is taken."""
        self.target, self.types, self.manner, self.pending = target, types, manner, pending
        self.first = numbered + (1 if manner == "awkward" else _TAME_START)
        unique = (index.columns for index in target.table.indexes if index.is_unique)
        self._distinct = {columns[0] for columns in unique if len(columns) == 1} | {*target.table.primary_key}
        self._distinct.update(*(key.columns for key in target.later))  # so that they match their parents-to-be
        self._shapes = {name: types.shape_of(column.type) for name, column in target.table.columns.items()}

    def of(self, column: Column, row: int) -> Iterator[str]:
        """All but the first are only worked out once the database has refused a row."""
        shape, wanted = self._shapes[column.name], self._wanted(column, row)
        if not any(one.conditions for one in (shape, *shape.parts)):
            return wanted
        # A refusal by a domain does not name the column, and a table may have many of that domain.
        return chain((sql for sql in wanted if sql == "DEFAULT" or self.types.allows(column.type, sql)), [NULL])

    def _wanted(self, column: Column, row: int) -> Iterator[str]:
        shape, n = self._shapes[column.name], self.first + row
        may_be_null = column.is_nullable and column.name not in self.target.table.primary_key
        if may_be_null and is_row_of_nulls(self.manner, row):
            yield NULL
        is_distinct = column.is_automatic or column.name in self._distinct
        if (
            self.manner == "sparse"
            and column.default is not None
            and not is_distinct
            and self.types.dialect != "sqlite"
        ):
            yield "DEFAULT"
        if self.manner != "awkward":
            yield self._sql(shape, self._tame(column, shape, n))
        elif is_distinct:
            yield self._sql(shape, values.wordy(shape, n))
        else:
            n = self.first + (0 if row == TWIN else row)
            yield self._sql(shape, (_AWKWARD[row] or values.wordy)(shape, n + _NO_PARENT))
        conditions = [one.condition for one in self.target.conditions if mentions(one.condition, column.name)]
        others = (values.plain(shape, number) for number in (n, n + 1, n + 2, row + 1, n + 20, n + 1000, n + 2001))
        yield from (self._sql(shape, text) for text in (*guesses(shape, conditions, n), *others))
        if column.default is not None and self.types.dialect != "sqlite":
            yield "DEFAULT"
        if may_be_null:
            yield NULL

    def _tame(self, column: Column, shape: Shape, n: int) -> str:
        if expected := self._expected(column, shape, n):
            return expected
        for words, form in _BY_NAME.items():
            if shape.family == "text" and not 0 < shape.size < 30 and re.search(f"(?i)({words})$", column.name):
                return form.format(n=n)
        return values.plain(shape, n)

    def _expected(self, column: Column, shape: Shape, n: int) -> str:
        """Text that the pending revisions seem to expect in the column."""
        compared = rf"""(?i)(?<!\w){re.escape(column.name)}["`]?\s*(?:=|WHEN|IN\s*\()\s*'([^']+)'"""
        for operation in self.pending if shape.family == "text" else ():
            found: list[str] = []
            if operation.kind == "alter_type" and column.name in operation.columns:
                found = re.findall(r"""[(,]\s*['"]([^'"]+)['"]""", operation.type)
                if not found and (coming := self.types.shape_of(operation.type)).family != "text":
                    found = [values.plain(coming, n)]
            elif operation.kind == "add_check" and mentions(operation.where, column.name):
                found = guesses(shape, [operation.where], n)[:1]
            elif operation.kind == "update" and column.name not in operation.columns:
                found = re.findall(compared, operation.sql)
            if found:
                return found[n % len(found)]
        return ""

    def _sql(self, shape: Shape, text: str) -> str:
        return values.as_sql(shape, text, self.types.dialect)

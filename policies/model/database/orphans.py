"""What was observed of the rows under a foreign key."""

from collections.abc import Iterable, Sequence
from struct import Struct
from typing import Literal, NamedTuple

from policies.model.database.schema import ForeignKey, TableName

MOST_KEYS = 1000
MOST_TALLIED = 50_000

_ENTRY = Struct("8sq")  # a missing value's digest, and how many rows hold it

Link = tuple[TableName, TableName, tuple[tuple[str, str], ...]]


class Orphans(NamedTuple):
    key: ForeignKey  # with its names resolved
    rows: int  # 0 for a key that was checked and is clean
    missing: tuple[tuple[object, ...], ...] = ()  # the lowest distinct values that have no parent, up to MOST_KEYS
    query: str = ""  # lists the rows
    tally: bytes = b""  # of the lowest missing values, up to MOST_TALLIED
    is_parent_gone: bool = False  # the whole table

    @property
    def table(self) -> TableName:
        return self.key.child

    @property
    def link(self) -> Link:
        return link_of(self.key)

    @property
    def is_all_tallied(self) -> bool:
        return len(self.tally) < MOST_TALLIED * _ENTRY.size

    def has_new(self, before: "Orphans") -> bool:
        """Whether a row has lost its parent since, even if others were repaired meanwhile."""
        if self.rows >= before.rows:
            return self.rows > before.rows or sorted(_entries(self.tally)) != sorted(_entries(before.tally))
        old, now = dict(_entries(before.tally)), _entries(self.tally)
        if sum(old.values()) < before.rows:  # what follows the last value that both know may be old
            while now and now[-1][0] not in old:
                now.pop()
        return any(rows > old.get(digest, 0) for digest, rows in now)


class BrokenKey(NamedTuple):
    """A key that does not fit the tables that it names."""

    key: ForeignKey
    flaw: Literal["no_table", "no_column", "no_primary_key", "other_width", "not_unique"]
    table: TableName  # the one that is at fault
    column: str = ""
    candidates: tuple[str, ...] = ()  # the names that there are, for a key of gate.yaml


class UnvalidatedKey(NamedTuple):
    """It is NOT VALID, and no row breaks it."""

    key: ForeignKey
    fix_sql: str

    @property
    def table(self) -> TableName:
        return self.key.child


def link_of(key: ForeignKey) -> Link:
    """What a key ties together, whatever its name and the order of its columns."""
    return key.child, key.parent, tuple(sorted(zip(key.columns, key.parent_columns or key.columns, strict=False)))


def label_of(key: ForeignKey) -> str:
    """Its name in a report and in a waiver."""
    return f"{key.child}.{key.name}" if key.name else f"{key.child}({', '.join(key.columns)})"


def tally_of(counted: Iterable[tuple[Sequence[object], int]]) -> bytes:
    """Values are taken as text, so that a column whose type has changed still has the same ones."""
    from hashlib import blake2b

    spelt = ((ascii([str(part) for part in values]).encode(), rows) for values, rows in counted)
    return b"".join(_ENTRY.pack(blake2b(text, digest_size=8).digest(), rows) for text, rows in spelt)


def _entries(tally: bytes) -> list[tuple[bytes, int]]:
    return list(_ENTRY.iter_unpack(tally))

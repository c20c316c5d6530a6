"""What was observed of triggers, indexes, CHECKs, sequences and assertions.

A fault has an `identity` that outlasts writes to its table, and a `size` that grows only when it gets worse.
"""

from typing import Literal, NamedTuple

from policies.model.database.schema import TableName
from policies.model.spec import Assertion


class DisabledTriggers(NamedTuple):
    """Those by which PostgreSQL enforces foreign keys, on either side."""

    table: TableName  # for a partition, the root
    keys: tuple[str, ...]
    partitions: tuple[TableName, ...]  # where they are disabled, if it is partitioned
    is_replica_only: bool
    fix_sql: str

    @property
    def identity(self) -> object:
        return self.table

    @property
    def size(self) -> int:
        return len(self.keys) * max(len(self.partitions), 1)


class KeysSwitchedOff(NamedTuple):
    """Every new session starts with a setting under which no foreign key is enforced."""

    setting: str
    value: str
    fix_sql: str

    @property
    def identity(self) -> object:
        return self.setting

    @property
    def size(self) -> int:
        return 1


class InvalidIndex(NamedTuple):
    table: TableName
    name: str
    is_unique: bool
    cause: Literal["failed", "leftover", "unattached", "disabled"]
    fix_sql: str
    may_be_building: bool = False  # a standby cannot see what its primary is doing

    @property
    def identity(self) -> object:
        return self.table, self.name

    @property
    def size(self) -> int:
        return 1


class UnvalidatedCheck(NamedTuple):
    """A CHECK that is NOT VALID or NOT ENFORCED, or a constraint that rows break though it is marked valid."""

    table: TableName
    name: str
    state: str  # as SQL spells it; empty if it is marked valid
    rows: int  # that break it
    query: str  # lists them
    fix_sql: str

    @property
    def identity(self) -> object:
        return self.table, self.name

    @property
    def size(self) -> int:
        return self.rows


class SequenceBehind(NamedTuple):
    table: TableName
    column: str
    sequence: TableName
    next: int
    first_taken: int  # the first value to come that a row already has
    rows: int  # that have a value which is still to come
    doubt: Literal["", "far", "not_unique", "presumed"]  # why no insert need fail soon
    fix_sql: str

    @property
    def identity(self) -> object:
        """Its column, since the sequence may be renamed along with its table."""
        return self.table, self.column

    @property
    def size(self) -> int:
        return self.rows


class SequenceNearLimit(NamedTuple):
    name: str  # of the sequence; or of the column, if it counts by itself
    left: int  # values
    percent: int  # that are used
    limit: int
    bound: str  # the column whose type sets the limit; empty where the sequence does
    type: str
    fix_sql: str  # empty where nothing is wider
    is_on_standby: bool = False  # which sees a sequence up to 32 values ahead

    @property
    def identity(self) -> object:
        return self.name

    @property
    def size(self) -> int:
        return 1 if self.left else 2


class UnfinishedMigration(NamedTuple):
    table: TableName  # of the tool's records
    name: str
    clearing: str  # how that tool is told that it is repaired


class FailedAssertion(NamedTuple):
    assertion: Assertion
    rows: int  # that `no_rows` found
    answer: Literal["", "false", "NULL", "no row"] = ""  # of `holds`

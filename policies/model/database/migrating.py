"""What `gate db migrate` observed before, of and after a migration."""

from typing import Literal, NamedTuple

from policies.model.database.schema import ForeignKey, TableName
from policies.model.source import Location

Demand = Literal["foreign_key", "unique", "not_null", "new_column", "check", "type"]


class BadVariable(NamedTuple):
    name: str
    at: Location | None  # where it is asked for
    near: str = ""  # a variable that is set, and was probably meant
    must_be: str = ""  # for one that is set: what its value must be, and is not
    is_empty: bool = False


class Violation(NamedTuple):
    """Existing rows that a pending operation does not allow."""

    kind: Demand
    table: TableName  # as the database names it now
    name: str  # the constraint's or index's, or else its columns
    rows: int  # for `unique` the values that repeat; for `new_column` 1, since they are not counted
    query: str  # lists them
    at: Location
    against: str = ""  # the parent table, or the new type
    is_enforced: bool = True  # the server will refuse the operation; or else the rows stay under the constraint
    written_at: Location | None = None  # an earlier pending operation that may repair them
    is_conditional: bool = False

    @property
    def is_sure(self) -> bool:
        return not (self.written_at or self.is_conditional)


class CommandFailed(NamedTuple):
    command: str
    status: int  # negative for a signal
    error: str = ""
    stopped_by: str = ""  # `timeout`, or a signal that the gate passed on
    revision: str = ""  # the one that was running
    at: Location | None = None
    has_changed: bool | None = None  # the stamps or the schema differ from the baseline's; None if that is not known


class NothingCommitted(NamedTuple):
    command: str
    pending: tuple[str, ...]
    at: Location  # env.py
    has_changed: bool = False  # the schema has, though the stamps have not


class RowsLost(NamedTuple):
    table: TableName
    before: int
    after: int
    is_capped: bool = False  # there were more than `before`
    columns: tuple[str, ...] = ()  # the rows are still there, and have lost the values of these
    parent: TableName | None = None  # the table whose rebuild or delete cascaded to it
    at: Location | None = None  # the operation that may have done it
    is_sure: bool = False  # no operation deletes them, and a rebuild explains it or their parents went too
    cause: Literal["unread", "rebuild", "cascade", "drop"] = "unread"


class KeyLost(NamedTuple):
    key: ForeignKey
    restore: str  # SQL
    cause: Literal["failed", "unexplained", "not_restored", "taken_along", "unknown"]
    at: Location | None = None  # the operation that dropped it, or should have brought it back

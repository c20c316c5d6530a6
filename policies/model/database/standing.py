"""Where a database stands in the history of its revisions."""

from typing import Literal, NamedTuple

from policies.model.database.migration import Operation
from policies.model.database.schema import TableName
from policies.model.source import Location

State = Literal[
    "current",
    "behind",
    "unstamped",  # the version table is missing or empty
    "unknown",  # a stamp is no revision of this code: it may be a newer one
    "overlapping",  # one stamp is an ancestor of another, which Alembic refuses
]


class Standing(NamedTuple):
    state: State
    table: TableName  # the version table
    stamps: tuple[str, ...] | None  # None if there is no such table
    heads: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()  # in the order that they would run; none when a stamp is unknown
    strays: tuple[str, ...] = ()  # the stamps that are unknown, or that another one overlaps
    has_tables: bool = False  # other than the version table
    at: Location | None = None  # the first pending revision
    elsewhere: tuple[str, ...] = ()  # with no version table: the schemas that have one of that name


class HalfApplied(NamedTuple):
    """A revision whose stamp and whose operations tell different stories."""

    revision: str
    at: Location
    is_stamped: bool  # the version table counts it as applied
    landed: tuple[Operation, ...]
    missing: tuple[Operation, ...]
    untold: tuple[Operation, ...] = ()  # the catalog cannot tell, as of an UPDATE
    stuck_at: Operation | None = None  # the first that a retry would fail on, since it has landed
    stamps: tuple[str, ...] = ()
    also_landed: tuple[str, ...] = ()  # the other pending revisions of which something is there
    leftover: TableName | None = None  # the copy that an interrupted `batch_alter_table` left
    severity: Literal["error", "warning"] = "error"

"""What a change does to a history of migrations, and where code names the tables that it takes away."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from policies.model.database.migration import History, Revision
from policies.model.database.schema import TableName
from policies.model.source import Location


class Use(NamedTuple):
    """A place where the application names a table, or one of its columns. Names are in lower case."""

    table: TableName
    column: str  # empty for the table itself
    at: Location
    by: str  # for a message: "the model `Order`"
    rivals: tuple[str, ...] = ()  # the other tables of its query, to which a bare name may belong
    is_sure: bool = True
    is_deferred: bool = False  # the model does not load it


class Edit(NamedTuple):
    """A revision of the base that the change does not leave as it was."""

    old: Revision
    now: Revision | None  # None when it is deleted
    differs: Literal["nothing", "text", "upgrade"] = "nothing"  # besides its parents


class Enforcement(NamedTuple):
    """A line that turns SQLite's foreign keys on for the connection that migrates."""

    at: Location
    is_sure: bool


class Change(NamedTuple):
    history: History
    new: Sequence[Revision]  # in the order in which they run
    earlier: Sequence[Revision] = ()  # the applied ones that may tell of the same tables
    later: Sequence[Revision] = ()  # those that follow a named revision and are not asked about
    base: History | None = None
    edits: Sequence[Edit] = ()
    uses: Sequence[Use] = ()  # of what the new revisions drop or rename
    base_uses: Sequence[Use] = ()
    enforcement: Enforcement | None = None

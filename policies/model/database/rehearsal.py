"""What `gate db rehearse` observed of the migrations themselves."""

from typing import Literal, NamedTuple

from policies.model.database.migration import Operation
from policies.model.source import Location

Stage = Literal["upgrade", "downgrade", "second upgrade"]
# What a database held. The middle three are generated: see `migrations_check.rehearsal.rows.plan`.
Content = Literal["dump", "awkward", "tame", "sparse", "empty"]


class StageFailed(NamedTuple):
    stage: Stage
    content: Content
    error: str
    revision: str = ""
    at: Location | None = None
    is_sure: bool = False  # it does not depend on a value that the gate invented
    blind: Operation | None = None  # it constrains a new column that nothing has filled
    passes_on: Content | None = None
    leftovers: tuple[str, ...] = ()  # of the downgrade before it


class NotRestored(NamedTuple):
    """The schema after the downgrade differs from that before the upgrade."""

    revisions: tuple[str, ...]
    differences: tuple[str, ...]
    at: Location

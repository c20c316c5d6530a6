"""What was observed of the rows under a foreign key."""

from typing import NamedTuple

from policies.model.database.schema import ForeignKey

MOST_KEYS = 1000


class Orphans(NamedTuple):
    key: ForeignKey  # with its names resolved
    rows: int  # 0 for a key that was checked and is clean
    missing: tuple[tuple[object, ...], ...] = ()  # the lowest distinct values that have no parent, up to MOST_KEYS
    query: str = ""  # lists the rows

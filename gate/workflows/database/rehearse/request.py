"""What `gate db rehearse` was asked."""

from typing import NamedTuple

from policies.model.database.schema import Dialect


class RehearsalRequest(NamedTuple):
    server: str | None = None  # a URL, or the name of a variable that holds one
    image: str | None = None
    dialect: Dialect | None = None
    is_privileged: bool = False
    dump: str | None = None
    base: str | None = None
    start: str | None = None  # the revision that the database is at; several are parted by commas

"""A place where code reads a variable."""

from typing import NamedTuple

from policies.model.source import Location, Value


class EnvRead(NamedTuple):
    at: Location
    name: str
    required: bool = False  # the code fails here when the variable is not set
    default: Value | None = None  # the literal that stands in when it is not set

"""A place where code reads a variable."""

from typing import NamedTuple

from policies.model.source import Location


class EnvRead(NamedTuple):
    at: Location
    name: str

"""The packages that a project declares."""

from typing import NamedTuple

from policies.model.source import Location


class PackageSet(NamedTuple):
    at: Location

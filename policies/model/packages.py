"""The packages that a project declares."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from policies.model.source import Location, Value


class Requirement(NamedTuple):
    name: str  # normalised
    at: Location
    extras: tuple[str, ...] = ()
    versions: str = ""  # as `parse_versions` reads them; empty for any


class PackageSet(NamedTuple):
    """All that the files of one project folder declare."""

    folder: str
    at: Location  # its main list of dependencies
    declared: tuple[Requirement, ...] = ()
    scripts: Mapping[str, Value] = {}  # a console script's name, to `module:function`


def normalise(name: str) -> str:
    """A distribution's name as PEP 503 compares it."""
    return re.sub(r"[-_.]+", "-", name).lower()

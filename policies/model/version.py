"""A place that names a version."""

from typing import NamedTuple

from policies.model.source import Location


class VersionMention(NamedTuple):
    at: Location

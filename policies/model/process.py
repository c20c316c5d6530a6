"""What a container runs."""

from typing import NamedTuple

from policies.model.shell import Script
from policies.model.source import Location


class Process(NamedTuple):
    at: Location
    script: Script

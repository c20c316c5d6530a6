"""A file that a container writes as it starts."""

from typing import NamedTuple

from policies.model.process import Process
from policies.model.shell import Command
from policies.model.source import Location


class Write(NamedTuple):
    process: Process
    command: Command | None  # None for a public image's own
    paths: tuple[str, ...]  # any one will do; each may be relative, or start with `~`
    at: Location
    what: str  # goes before the path in a message: "gunicorn keeps its workers' heartbeats in"
    advice: str = ""  # another way than a volume, to follow "or"
    if_missing: bool = False  # nothing is written if it exists, as with `mkdir -p`
    is_roots: bool = False  # the base image keeps its folder to root
    is_sure: bool = True
    is_of_script: bool = False  # the script may go on when it fails

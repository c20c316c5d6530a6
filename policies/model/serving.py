"""What a container listens on, and the paths that it answers."""

from collections.abc import Sequence
from typing import NamedTuple

from policies.model.process import Process
from policies.model.source import Location


class Listener(NamedTuple):
    port: int | None  # None when it cannot be known
    at: Location  # what sets the port, or the command whose default it is
    loopback: Location | None = None  # what binds it to the loopback, so that nothing outside the pod reaches it


class Route(NamedTuple):
    path: str  # whole, with its prefixes
    at: Location


class Serving(NamedTuple):
    process: Process
    listeners: Sequence[Listener] = ()
    has_other_listeners: bool = True  # it may listen on more than these
    routes: Sequence[Route] = ()
    has_other_routes: bool = True

"""What a container listens on, and the paths that it answers."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from policies.model.process import Process
from policies.model.source import Location, Value


class Route(NamedTuple):
    path: str  # whole, with its prefixes, as its framework writes it
    at: Location
    pattern: str  # a regular expression for every path that it answers, or redirects to itself
    takes_get: bool = True

    def matches(self, path: str) -> bool:
        return bool(re.fullmatch(self.pattern, path))


class Application(NamedTuple):
    """The HTTP application behind a listener."""

    at: Location
    routes: Sequence[Route] = ()
    has_other_routes: bool = True
    mentions: Callable[[str], bool] = lambda path: False  # whether its code names this path, other than in a route
    hosts: Sequence[Value] | None = None  # the only `Host` headers that it takes; `.example.com` has its subdomains
    hosts_at: Location | None = None
    https_redirect: Location | None = None  # what sends every plain request on to HTTPS


class Listener(NamedTuple):
    port: int | None  # None when it cannot be known
    source: Value  # what sets the port, or the command whose default it is
    server: str = ""  # `uvicorn`; empty for the repository's own code
    loopback: Value | None = None  # what binds it to the loopback, so that nothing outside the pod reaches it
    rebind: str = ""  # how to bind it to every address instead
    is_plain_http: bool = False
    is_sure: bool = True  # it does not depend on a condition that cannot be known
    is_presumed: bool = False  # a variable from a source that the gate cannot see would change its port
    is_host_presumed: bool = False
    application: Application | None = None
    unset: str = ""  # the variable that should give its port, for want of which the system picks any

    @property
    def at(self) -> Location:
        return self.source.at


class Serving(NamedTuple):
    """There is one for each process of which something is known."""

    process: Process
    listeners: Sequence[Listener] = ()
    has_other_listeners: bool = True  # it may listen on more than these
    possible_ports: Collection[int] = ()  # those that a library or a later version may open as well
    may_be_overridden: bool = False  # no manifest runs the image, and a Compose file may start it in another way

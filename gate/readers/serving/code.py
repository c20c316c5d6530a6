"""What the code that a command starts listens on and routes."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple

from gate.readers.env_reads.program import imported_files
from gate.readers.env_reads.values import Function, Imported, Outside, Thing, text_of
from gate.readers.serving.launch import Launch
from gate.readers.serving.listening import may_open_more, opened, ports_given_to_libraries
from gate.readers.serving.routers import application_of
from policies.model.serving import Application, Listener
from policies.model.source import Location
from policies.patterns import lazy_pattern

# A file that adds routes or listens as it is imported, though nothing uses a name of it.
_ACTS_ON_IMPORT = lazy_pattern(r"""(?m)^(?:@\w+\.(?:get|route|api_route)\(|\w+\.(?:listen\(|(?:use|get)\(["']/))""")
_USUAL_NAMES = ("app", "application")


class Findings(NamedTuple):
    listeners: Sequence[Listener]
    may_open_more: bool
    possible_ports: frozenset[int]
    application: Application | None  # the one that the command's own server is given


def read_code(launch: Launch, is_served: bool) -> Findings:
    run, files = launch.run, imported_files(launch.code, (entry.path for entry in launch.entries))
    run.start(launch.entries)
    for path in files if not launch.entries[0].path.endswith(".go") else ():
        if path not in run.sources and _ACTS_ON_IMPORT.search(run.text(path)):
            run.source(path)
    found = list(opened(run))
    listeners = [
        listener._replace(application=_application(launch, _named(launch, served), files, event.call.at))
        for listener, served, event in found
    ]
    application = _application(launch, _served(launch), files, launch.command.at) if is_served else None
    is_open = may_open_more(run, files, (event for _, _, event in found), is_served)
    return Findings(listeners, is_open, frozenset(ports_given_to_libraries(run)), application)


def _application(launch: Launch, served: Thing, files: Sequence[str], at: Location) -> Application | None:
    settings = launch.entries[-1].path
    if "ROOT_URLCONF" in "".join(map(launch.text, launch.run.sources)) and launch.run.named(settings, "ROOT_URLCONF"):
        from gate.readers.serving.django import Django

        is_bare = isinstance(served, Outside) and re.fullmatch(r"django\.core\.\w+\.get_\w+\(\)", served.name)
        return Django(launch.run, launch.model.code, settings).application(
            files, not is_bare and "runserver" not in launch.args
        )
    return application_of(launch.run, served, files, at)


def _served(launch: Launch) -> Thing:
    """What `main:app`, a factory or Flask's own search gives."""
    named = [one for one in launch.entries if one.member or one.calls]
    for entry in reversed(named or launch.entries):
        made = launch.run.source(entry.path).names.get("<made>")
        given = (launch.run.named(entry.path, name) for name in ([entry.member] if entry.member else _USUAL_NAMES))
        if found := next((one for one in given if one and not isinstance(one, Function | Imported)), made):
            return found
    return None


def _named(launch: Launch, served: Thing) -> Thing:
    """uvicorn also takes the application's name."""
    module, _, member = (text_of(served) or "").partition(":")
    if member and (path := launch.model.code.resolve(module, posixpath.dirname(launch.entries[-1].path))):
        served = launch.run.named(path, member)
    return launch.run.call(served) if member and isinstance(served, Function) else served

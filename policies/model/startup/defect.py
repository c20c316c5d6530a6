"""Why a command does not start, and one command in the image that it meets."""

import posixpath
from typing import Literal, NamedTuple

from policies.model.contents.session import Session
from policies.model.contents.tree import Entry
from policies.model.image import Dockerfile
from policies.model.process import Startup
from policies.model.repository import Model
from policies.model.source import Location

Form = Literal[
    "one-word", "variable", "operator", "joined-option", "not-json", "after-script", "shell-entrypoint",
    "shell-cmd", "appended", "twice", "only-options", "not-passed-on", "detaches",
]  # fmt: skip
Program = Literal["no-program", "no-shell", "no-executable", "off-path", "folder", "no-package", "only-dev"]
Unrunnable = Literal["mode", "closed", "crlf", "bom", "no-shebang", "interpreter", "bashism"]
Missing = Literal["no-file", "no-module", "no-script", "not-built"]


class Defect(NamedTuple):
    kind: Form | Program | Unrunnable | Missing
    name: str  # the program, file, module or word
    places: tuple[Location | None, ...]  # the line to change first
    detail: str = ""  # where it was looked for, or what it meets
    instead: str = ""  # where the image has it
    source: str = ""  # where the repository has it
    is_ignored: bool = False  # .dockerignore keeps `source` out
    is_sure: bool = True


class Attempt(NamedTuple):
    model: Model
    startup: Startup
    dockerfile: Dockerfile  # made up, with no path, for a public image
    session: Session

    def find(self, path: str) -> Entry:
        return self.session.tree.find(self.session.absolute(path))

    def text(self, entry: Entry) -> str:
        """Empty unless the image holds it just as the repository does."""
        return self.session.text_of(entry) or ""

    def lacks(self, kind: Program | Missing, name: str, path: str, at: Location, *endings: str) -> Defect:
        """With what tells why `path`, or it with one of these endings, is absent."""
        final, path = self.dockerfile.final, self.session.absolute(path)
        entries = [self.session.tree.find(path + ending) for ending in ("", *endings)]
        if ignored := next((entry.source for entry in entries if entry.source), ""):
            line = self.dockerfile.ignores.excluding(ignored)
            places = (line and line.at.labelled("keeps it out of the build"), at.labelled("needed here"))
            return Defect(kind, name, places, path, source=ignored, is_ignored=True)
        if removed := next((entry.at for entry in entries if entry.at), None):
            return Defect(kind, name, (at, removed.labelled("not there after this")), path)
        names = [posixpath.basename(path) + ending for ending in ("", *endings) if "/" not in ending]
        sources = [one for each in names for one in self.model.files.named(each)]
        sources.sort(key=lambda one: -len(posixpath.commonprefix((one.rpartition(".")[0][::-1], path[::-1]))))
        for other in self.places_of(sources):
            if (entry := self.session.tree.find(other)).kind == "file" and entry.at:
                return Defect(kind, name, (at, entry.at.labelled(f"puts it at {other}")), path, instead=other)
        stage = final.at.labelled("nothing in this stage brings it") if self.dockerfile.path else None
        return Defect(kind, name, (at, stage), path, source="".join(sources[:1]))

    def places_of(self, sources: list[str]) -> list[str]:
        """Where the final stage was given these files of the repository."""
        return [
            posixpath.normpath(posixpath.join(mount, posixpath.relpath(source, copied or ".")))
            for source in sources[:20]
            for mount, copied in self.dockerfile.final.place.mounts
            if f"{source}/".startswith(f"{copied}/".lstrip("/"))
        ]

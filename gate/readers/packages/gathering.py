"""Collects one `PackageSet` from several files or commands."""

from typing import Literal

from gate.readers.packages.requirement import parse_requirement
from gate.readers.reading import Reading
from policies.model.files import join
from policies.model.packages import UNREADABLE, PackageSet, Requirement
from policies.model.source import Location, Value


class Gathering:
    def __init__(self, reading: Reading, folder: str) -> None:
        self.reading, self.folder = reading, folder
        self.declared: list[Requirement] = []
        self.locked: list[Requirement] = []
        self.scripts: dict[str, Value] = {}
        self.includes: list[str] = []
        self.name = ""
        self.unknown: Location | None = None
        self.made: set[Literal["list", "wheels"]] = set()  # by commands that have been read, for later ones to install
        self.seen: set[tuple[str, bool]] = set()  # the requirements files read so far, and whether for development

    def declare(self, text: str, at: Location, dev: bool = False) -> None:
        if requirement := parse_requirement(text, at, dev):
            self.declared.append(requirement)
        else:
            fix = "Write it as `name`, `name==1.2` or `name[extra]>=1.2,<2`."
            self.refuse("this is not a valid requirement, so the install stops here", fix, at)

    def include(self, folder: str, path: str, at: Location) -> None:
        """A folder that is installed from its source."""
        found = join(folder, path)
        if found is not None and self.reading.index.is_folder(found):
            self.includes.append(found)
        else:
            self.lose_sight(at, "installs a folder that is not in the repository")

    def lose_sight(self, at: Location, why: str) -> None:
        self.unknown = self.unknown or at.labelled(why)

    def give_up(self, path: str, why: str) -> None:
        self.lose_sight(Location(path), UNREADABLE)
        self.reading.skip_file(path, why)

    def refuse(self, message: str, fix: str, at: Location) -> None:
        self.lose_sight(at, UNREADABLE)
        if all(fault.at != at for fault in self.reading.faults):
            self.reading.refuse("requirements", message, fix, at)

    def finish(self, kind: Literal["project", "image", "commands"], otherwise_at: Location) -> PackageSet:
        main = (found.at for found in (*self.declared, *self.locked) if not found.dev)
        return PackageSet(
            kind,
            self.folder,
            next(main, otherwise_at),
            tuple(self.declared),
            tuple(self.locked),
            self.scripts,
            self.name,
            tuple(self.includes),
            self.unknown,
        )

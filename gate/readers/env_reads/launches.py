"""What the finders of a command's entry files share."""

import posixpath
from typing import NamedTuple

from gate.readers.env_reads.codebase import Codebase
from policies.model.env_read import Entry
from policies.model.image import Dockerfile
from policies.model.repository import Model
from policies.model.shell import Command


class Launched(NamedTuple):
    entries: tuple[Entry, ...] = ()
    env_files: tuple[str | None, ...] = ()  # those that the tool itself loads; None for one that cannot be known


class Site(NamedTuple):
    """A command, with the files that it sees."""

    code: Codebase
    model: Model
    command: Command
    dockerfile: Dockerfile | None = None  # whose image it runs in
    before: tuple[Command, ...] = ()  # the commands that may have made its files
    go_builds: tuple[Command, ...] = ()  # those of them that compile a program

    def file(self, path: str) -> str | None:
        found = next(filter(self.model.files.is_file, self.command.place.candidates(path)), None)
        return None if found and self.dockerfile and self.dockerfile.ignores(found) else found

    def option(self, *names: str) -> str:
        return self.command.option(*names)

    def env_files(self, *flags: str) -> tuple[str | None, ...]:
        """Those that these flags name, as `Launched` takes them."""
        return tuple(value.text if value.known else None for value in self.command.options(*flags))

    def variable(self, name: str) -> str:
        value = self.command.env.values.get(name)
        return value.text if value else ""

    @property
    def folders(self) -> list[str]:
        """Where the project that it belongs to may lie in the repository, for code that is built or installed."""
        here = self.command.place.find(".", self.model.files)
        built = [posixpath.dirname(self.dockerfile.path), self.dockerfile.context] if self.dockerfile else []
        return [*([] if here is None else [here]), *built]

"""Dockerfiles, and the images that their stages make."""

import posixpath
from collections.abc import Callable, Mapping
from typing import NamedTuple

from policies.model.accounts import Accounts
from policies.model.shell import Command, Place
from policies.model.source import Env, Location, Text, Value


class Launch(NamedTuple):
    """A `CMD` or an `ENTRYPOINT`: words in exec form, or a script in shell form."""

    at: Location
    words: tuple[Value, ...] = ()
    script: Text | None = None


class Copy(NamedTuple):
    """A `COPY` or an `ADD`."""

    at: Location
    sources: tuple[str, ...]  # in the context, or absolute in `stage` or `image`; they may hold wildcards
    destination: str  # absolute, and ending in `/` when it is known to be a folder
    stage: int | None = None
    image: str | None = None  # an outside image, or a named context
    owner: str = ""
    mode: str = ""
    keeps_parents: bool = False
    is_linked: bool = False  # `--link` makes the folders above the destination anew

    def landing(self, source: str, is_folder: bool) -> str:
        """Where one source ends up. Of a folder, Docker copies the contents and not the folder itself."""
        name = "" if is_folder or not self.destination.endswith("/") else posixpath.basename(source)
        return posixpath.normpath(posixpath.join(self.destination, source.lstrip("/") if self.keeps_parents else name))


class Mount(NamedTuple):
    """What a `RUN` sees at `target`. Nothing that it writes there stays in the image."""

    at: Location
    kind: str
    target: str
    stage: int | None = None
    source: str = "/"


class Execution(NamedTuple):
    """A `RUN`."""

    at: Location
    user: Value | None
    accounts: Accounts  # as it leaves them
    commands: tuple[Command, ...]
    mounts: tuple[Mount, ...] = ()


class Stage(NamedTuple):
    """The image as a stage leaves it, with what it inherits from an earlier stage."""

    name: str
    at: Location
    base: Value  # the outside image that it descends from, with build arguments filled in
    env: Env  # `ENV` only; closed, though the base image has its own
    place: Place  # `WORKDIR`, and where `COPY` put the repository's files
    user: Value | None = None
    entrypoint: Launch | None = None
    cmd: Launch | None = None
    commands: tuple[Command, ...] = ()  # of its own `RUN` lines
    variables: Mapping[str, Value] = {}  # its own `ENV` and `ARG` values
    number: int = 0  # its place in `Dockerfile.stages`
    parent: int | None = None  # the stage that its `FROM` names
    steps: tuple[Copy | Execution, ...] = ()  # its own changes to the file system, in their order
    accounts: Accounts = Accounts()
    base_from: tuple[Value, ...] = ()  # the arguments in `base` that a build gives from another file


class Dockerfile(NamedTuple):
    path: str
    context: str
    stages: tuple[Stage, ...]  # never empty
    final: Stage  # the last stage, or the one that builds name with `--target`
    images: tuple[str, ...] = ()  # the repositories that it is known to be pushed to, as `ImageName.repository`
    ignores: Callable[[str], bool] = lambda path: False  # whether .dockerignore keeps this repository path out
    unbundled: tuple[str, ...] = ()  # the package.json files of servers that need `node_modules` in order to run

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(command for stage in self.stages for command in stage.commands)

    @property
    def used(self) -> list[Stage]:
        """The final stage and those that it draws on, in their order. BuildKit runs no other."""
        numbers: set[int | None] = {self.final.number}
        for stage in reversed(self.stages):
            if stage.number in numbers:
                numbers.add(stage.parent)
                for step in stage.steps:
                    numbers.update([step.stage] if isinstance(step, Copy) else (mount.stage for mount in step.mounts))
        return [stage for stage in self.stages if stage.number in numbers]

"""Dockerfiles, and the images that their stages make."""

import posixpath
from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple

from policies.model.accounts import Accounts
from policies.model.build_context import Ignore
from policies.model.shell import Command, Mask, Place
from policies.model.source import UNKNOWN, Env, Location, Text, Value

# Who knows best how the deployed image is built.
SPEC, PIPELINE, SCRIPT, SKAFFOLD, COMPOSE = range(5)
# The arguments that BuildKit sets by itself.
PLATFORM = [side + part for side in ("TARGET", "BUILD") for part in ("PLATFORM", "OS", "OSVERSION", "ARCH", "VARIANT")]


class Build(NamedTuple):
    """A line of the repository that builds a Dockerfile."""

    rank: int
    at: Location
    dockerfile: str
    context: str | None  # None when it cannot be known
    images: tuple[str, ...] = ()
    target: str = ""
    arguments: Mapping[str, Value] = {}
    contexts: tuple[str, ...] = ()  # the names that `--build-context` gives
    is_whole: bool = False  # it gives no argument and no context but these
    is_buildkit: bool = True
    ignores: Ignore = Ignore()


class Unbound(NamedTuple):
    """A use of a variable that is empty there, though it is declared or given somewhere."""

    name: str
    at: Location
    stage: int
    why: Literal["global", "other", "later", "undeclared", "not-given"]  # `other` is in another stage
    declared: Location | None


class Manifest(NamedTuple):
    """What a package.json, a pyproject.toml or a requirements file asks of the image in which it is installed."""

    files: tuple[Value, ...] = ()  # paths from its own folder: the lists that it includes, or its readme
    from_git: Value | None = None  # a package that is fetched with git
    packages: frozenset[str] = frozenset()  # all that a package.json or a go.mod lists
    for_development: Mapping[str, Location] = {}  # those of them that a production install leaves out
    hooks: tuple[Value, ...] = ()  # the scripts that run after an install
    backend: str = ""  # the module that builds a Python project; empty for one that is not a package
    has_workspaces: bool = False
    name: str = ""  # of a Go module, unless it replaces others
    scripts: frozenset[str] | None = None
    unlocked: tuple[Value, ...] = ()  # the packages of a package.json that the lock beside it lacks
    modules: tuple[str, ...] = ()  # where its backend looks for the source of a project that lists none


def mark(number: int) -> str:
    """Stands for the value of `Dockerfile.unbound[number]`."""
    return f"{UNKNOWN}\ufff9{number}\ufffa"


class Launch(NamedTuple):
    """A `CMD` or an `ENTRYPOINT`: words in exec form, or a script in shell form."""

    at: Location
    words: tuple[Value, ...] = ()
    script: Text | None = None
    shell: tuple[str, ...] = ("/bin/sh", "-c")  # the `SHELL` in force, which reads `script`

    @property
    def argv(self) -> tuple[Value, ...]:
        if not self.script:
            return self.words
        return (*(Value(word, self.at) for word in self.shell), Value(self.script.value, self.script.at))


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
    written: tuple[Value, ...] = ()  # each of `sources` where it is written, before expansion
    origin: Value | None = None  # its `--from`, before expansion
    accounts: Accounts = Accounts()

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
    image: str | None = None  # as in Copy


class Execution(NamedTuple):
    """A `RUN`."""

    at: Location
    user: Value | None
    accounts: Accounts  # as it leaves them
    commands: tuple[Command, ...]
    mounts: tuple[Mount, ...] = ()
    shell: str = ""  # the program that reads `script`; empty in exec form
    script: Text | None = None
    mask_of: Callable[[Command], Mask | None] = lambda command: None  # why it would still pass if this command failed


class Workdir(NamedTuple):
    at: Location
    path: str
    user: str
    after: int  # so many of its stage's steps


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
    arguments: Mapping[str, Location] = {}  # each `ARG` that it sees at its end
    env_written: Mapping[str, str] = {}  # each `ENV` value before expansion
    workdirs: tuple[Workdir, ...] = ()  # its own
    volumes: tuple[str, ...] = ()  # what `VOLUME` names
    healthcheck: Launch | None = None
    exposed: tuple[Value, ...] = ()  # the words of its `EXPOSE` lines


class Dockerfile(NamedTuple):
    path: str
    context: str
    stages: tuple[Stage, ...]  # never empty
    final: Stage  # the last stage, or the one that builds name with `--target`
    images: tuple[str, ...] = ()  # the repositories that it is known to be pushed to, as `ImageName.repository`
    ignores: Ignore = Ignore()  # whether .dockerignore keeps this repository path out
    unbundled: tuple[str, ...] = ()  # the package.json files of servers that need `node_modules` in order to run
    builds: tuple[Build, ...] = ()  # the best source first
    arguments: tuple[Value, ...] = ()  # the name that each `ARG` declares
    unbound: tuple[Unbound, ...] = ()
    marked: tuple[Stage, ...] = ()  # the stages again, with a `mark` in place of each unbound use
    manifest: Callable[[str], Manifest] = lambda path: Manifest()  # read only when it is asked for

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(command for stage in self.stages for command in stage.commands)

    @property
    def used(self) -> list[Stage]:
        """The final stage and those that it draws on, in their order. BuildKit runs no other."""
        return self.drawn_on(self.final)

    def lineage(self, stage: Stage) -> list[Stage]:
        """The stages that it is built `FROM`, and then itself."""
        stages = [stage]
        while stages[-1].parent is not None:
            stages.append(self.stages[stages[-1].parent])
        return stages[::-1]

    def drawn_on(self, target: Stage) -> list[Stage]:
        numbers: set[int | None] = {target.number}
        for stage in reversed(self.stages):
            if stage.number in numbers:
                numbers.add(stage.parent)
                for step in stage.steps:
                    numbers.update([step.stage] if isinstance(step, Copy) else (mount.stage for mount in step.mounts))
        return [stage for stage in self.stages if stage.number in numbers]

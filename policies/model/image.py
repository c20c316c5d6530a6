"""Dockerfiles, and the images that their stages make."""

from collections.abc import Mapping
from typing import NamedTuple

from policies.model.shell import Command, Place
from policies.model.source import Env, Location, Text, Value


class Launch(NamedTuple):
    """A `CMD` or an `ENTRYPOINT`: words in exec form, or a script in shell form."""

    at: Location
    words: tuple[Value, ...] = ()
    script: Text | None = None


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


class Dockerfile(NamedTuple):
    path: str
    context: str
    stages: tuple[Stage, ...]  # never empty
    final: Stage  # the last stage, or the one that builds name with `--target`
    images: tuple[str, ...] = ()  # the repositories that it is known to be pushed to, as `ImageName.repository`

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(command for stage in self.stages for command in stage.commands)

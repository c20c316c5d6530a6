"""CI pipelines, in one form for GitHub Actions and GitLab CI."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.shell import Command, Script
from policies.model.source import Env, Location, Value


class Interpolation(NamedTuple):
    """A `${{ }}` that the platform pastes into a script before the shell reads it."""

    expression: str
    at: Location
    reads: tuple[Value, ...]  # the contexts whose text can come out of it, followed through env and inputs


class Step(NamedTuple):
    """A local composite action stands as its own steps. A GitLab job's scripts share a shell, and are one step."""

    name: str
    at: Location
    env: Env
    script: Script = Script()
    uses: Value | None = None
    inputs: Mapping[str, Value] = {}
    id: str = ""
    condition: Value | None = None
    tolerated: Location | None = None  # the setting that lets the job go on, and pass, when this step fails
    via: tuple[Location, ...] = ()  # the `uses:` lines that led here, outermost first
    interpolations: tuple[Interpolation, ...] = ()
    reads: str = ""  # its `if`, `run`, `env` and `with` as written, where it may ask how another step went

    @property
    def action(self) -> str:
        """What it `uses`, in lower case and without the version; empty for a script."""
        return self.uses.text.partition("@")[0].lower() if self.uses else ""


class Container(NamedTuple):
    """A job's own container, or a service beside it."""

    image: Value
    env: Mapping[str, Value] = {}
    name: str = ""


class Job(NamedTuple):
    """One job for each combination of a matrix. A local reusable workflow's jobs are called `caller/callee`."""

    id: str
    at: Location
    platform: Literal["github", "gitlab"]
    steps: tuple[Step, ...] = ()
    needs: tuple[str, ...] = ()  # the jobs that it waits for directly, by `needs` or by stage
    environment: Value | None = None
    container: Container | None = None
    services: tuple[Container, ...] = ()
    matrix: Mapping[str, Value] = {}
    condition: Value | None = None
    tolerated: Location | None = None  # the setting that lets the pipeline go on, and pass, when this job fails
    reads: str = ""  # its `outputs` as written

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(command for step in self.steps for command in step.script.commands)


class Pipeline(NamedTuple):
    path: str
    jobs: tuple[Job, ...]
    triggers: tuple[str, ...] = ()

    def before(self, job: Job) -> list[Job]:
        """Every job that has ended when this one starts."""
        waited_for = set(job.needs)
        while more := {need for other in self.jobs if other.id in waited_for for need in other.needs} - waited_for:
            waited_for |= more
        return [other for other in self.jobs if other.id in waited_for]

"""CI pipelines, in one form for GitHub Actions and GitLab CI."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.blanks import Blank
from policies.model.shell import Command, Script
from policies.model.source import Env, Location, Value

UNTAGGED = "untagged"  # a GitLab job's runner when it names none: most often one that GitLab hosts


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
    keeps_entrypoint: bool = True


class Occasion(NamedTuple):
    """One way in which a pipeline starts. What is not known is empty."""

    event: str  # in its platform's words: `push`, `pull_request`, `merge_request_event`
    ref: str = ""  # `refs/heads/main`; the name `other` stands for each that the pipeline does not mention

    @property
    def shown(self) -> str:
        kind, _, name = self.ref.removeprefix("refs/").partition("/")
        if self.event != "push" or not name:
            return f"`{self.event}`"
        return "a tag" if kind == "tags" else "a push to another branch" if name == "other" else f"a push to `{name}`"


class Permissions(NamedTuple):
    """What a job's GITHUB_TOKEN may write."""

    writes: frozenset[str] = frozenset()  # `*` for everything
    at: Location | None = None  # None when the repository's settings decide, which never grant `id-token`

    def lacks(self, scope: str) -> bool:
        return self.writes.isdisjoint((scope, "*")) and (bool(self.at) or scope == "id-token")


class Lock(NamedTuple):
    """A `concurrency` group or a `resource_group`."""

    at: Location
    is_per_run: bool = False  # its name holds the commit or the run, so it keeps no two apart


class Absence(NamedTuple):
    """A GitLab job is in a pipeline, and one that it needs is not."""

    job: str
    need: Value
    filter: Location  # what leaves the needed job out
    occasion: Occasion
    depends_on: str = ""  # `changes`, or a variable; empty if the occasion alone settles it
    is_meant_to_run: bool = False  # the job is there for such pipelines, and none of them can be made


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
    runs: Mapping[Occasion, bool | None] = {}  # by its own `if` or `rules`; where it is not listed, it does
    is_manual: bool = False
    runner: str = ""  # the label of one that the platform hosts; empty for any other
    permissions: Permissions | None = None  # None where a caller out of sight decides
    locks: tuple[Lock, ...] = ()
    cancelled_by: Location | None = None  # the setting that lets a newer run stop it midway
    no_checkout: Location | None = None  # GitLab's `GIT_STRATEGY: none`
    artifacts: tuple[Value, ...] = ()  # GitLab: the paths that it keeps
    receives: tuple[str, ...] | None = None  # GitLab: the jobs whose artifacts it is handed; None if not all are known
    has_cache: bool = False  # GitLab's, which may bring files from other jobs
    is_partial: bool = False  # some of its steps are another project's, or may come from an include out of sight
    passes_over: tuple[str, ...] = ()  # GitLab: the manual jobs of earlier stages, which it does not wait for

    @property
    def outlives_needs(self) -> bool:
        """Whether its `if` takes the place of GitHub's own, which skips it after a job that was skipped."""
        return bool(
            self.condition and re.search(r"(?i)(always|cancelled|failure) *\(|! *success *\(", self.condition.text)
        )

    @property
    def commands(self) -> tuple[Command, ...]:
        return tuple(command for step in self.steps for command in step.script.commands)


class Pipeline(NamedTuple):
    path: str
    jobs: tuple[Job, ...]
    triggers: tuple[str, ...] = ()
    occasions: tuple[Occasion, ...] = ()
    blanks: tuple[Blank, ...] = ()
    absences: tuple[Absence, ...] = ()
    elsewhere: tuple[Job, ...] = ()  # the jobs that other projects of the repository answer for

    @property
    def every_job(self) -> tuple[Job, ...]:
        return self.jobs + self.elsewhere

    def may_run(self, *jobs: Job) -> list[Occasion]:
        """The occasions on which none of these jobs is surely left out by its own condition."""
        return [one for one in self.occasions if all(job.runs.get(one) is not False for job in jobs)]

    def before(self, job: Job) -> list[Job]:
        """Every job that has ended when this one starts."""
        waited_for = set(job.needs)
        for other in reversed(self.jobs):  # most jobs follow their needs, so this one pass finds nearly all
            if other.id in waited_for:
                waited_for.update(other.needs)
        while more := {need for other in self.jobs if other.id in waited_for for need in other.needs} - waited_for:
            waited_for |= more
        return [other for other in self.jobs if other.id in waited_for]

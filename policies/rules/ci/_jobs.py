"""What the rules about a job's outcome share."""

import re
from collections.abc import Iterator, Sequence

from policies.model.pipeline import Job, Pipeline, Step
from policies.model.repository import Model
from policies.model.roles import Role, role_of
from policies.model.shell import Command

JOB = "on: push\njobs:\n  deploy:\n    runs-on: ubuntu-latest\n    steps:\n"


def unmasked(model: Model, steps: Sequence[Step], *roles: Role) -> Iterator[Command]:
    """The commands with one of these roles whose failure fails the job."""
    for step in steps:
        for command in () if step.tolerated or follows_failure(step) else step.script.commands:
            if not command.mask and role_of(command, model.spec) in roles:
                yield command


def steps_after(job: Job, step: Step, command: Command | None = None) -> list[Step]:
    """With a `command`, the rest of its own step comes first."""
    later = list(job.steps[_position(job.steps, step) + 1 :])
    if not command:
        return later
    rest = step.script.commands[_position(step.script.commands, command) + 1 :]
    return [step._replace(script=step.script._replace(commands=rest), reads=""), *later]


def jobs_after(pipeline: Pipeline, job: Job) -> list[Job]:
    return [other for other in pipeline.jobs if any(earlier.id == job.id for earlier in pipeline.before(other))]


def follows_failure(step: Step | Job) -> bool:
    """It runs only when the pipeline has failed already."""
    text = step.condition.text if step.condition else ""
    parts = re.sub(r"\$\{\{|\}\}|\s", "", text).split("&&")
    return text == "on_failure" or ("||" not in text and not {"failure()", "cancelled()"}.isdisjoint(parts))


def outcome_of(step: Step) -> str:
    """A pattern for the ways in which an expression asks how the step went. `'failed'` is no outcome."""
    name = rf"steps\W+(?:{re.escape(step.id)}|\*)\W+outcome"
    return name + r"(?! *[!=]= *'(?!success|failure|cancelled|skipped))" if step.id else ""


def readers_of(later: Sequence[Step], signs: Sequence[str]) -> list[Step]:
    return [step for step in later if _reads(step.reads, signs)]


def acts_on(job: Job, later: Sequence[Step], signs: Sequence[str]) -> bool:
    """Whether a later step reads one of these signs of a failure and then fails, or the job hands one on."""
    return _reads(job.reads, signs) or any(
        step.script.may_exit_badly or "setFailed" in step.reads or _ends_in_test(step)
        for step in readers_of(later, signs)
    )


def _reads(text: str, signs: Sequence[str]) -> bool:
    return any(sign and re.search(rf"(?<![\w-]){sign}(?![\w-])", text) for sign in signs)


def names_written(written: str) -> list[str]:
    """The outputs and variables that a script sets after a failure."""
    return re.findall(r"(?m)^([\w-]+)=", written)


def _ends_in_test(step: Step) -> bool:
    return bool(re.search(r"(?m)^\s*(\[\[? .* \]\]?|test .*|exit .*\$.*)\s*$", step.reads))


def _position(items: Sequence[object], wanted: object) -> int:
    return next(index for index, item in enumerate(items) if item is wanted)

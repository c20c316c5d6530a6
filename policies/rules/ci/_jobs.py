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
    return text == "on_failure" or ("||" not in text and bool(re.search(r"(?<![!\w])(failure|cancelled)\(\)", text)))


def acts_on(model: Model, job: Job, later: Sequence[Step], signs: Sequence[str]) -> bool:
    """Whether a later step reads one of these signs of a failure, and then fails, tries again or holds a deploy."""

    def reads(text: str) -> bool:
        return any(re.search(rf"(?<![\w-]){re.escape(sign)}(?![\w-])", text) for sign in signs)

    def decides(step: Step) -> bool:
        roles = {role_of(command, model.spec) for command in step.script.commands}
        return step.script.may_exit_badly or "setFailed" in step.reads or bool(roles - {None}) or _ends_in_test(step)

    return reads(job.reads) or any(reads(step.reads) and decides(step) for step in later)


def names_written(written: str) -> list[str]:
    """The outputs and variables that a script sets after a failure."""
    return re.findall(r"(?m)^([\w-]+)=", written)


def _ends_in_test(step: Step) -> bool:
    return bool(re.search(r"(?m)^\s*(\[\[? .* \]\]?|test .*|exit .*\$.*)\s*$", step.reads))


def _position(items: Sequence[object], wanted: object) -> int:
    return next(index for index, item in enumerate(items) if item is wanted)

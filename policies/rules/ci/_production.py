"""The commands by which a pipeline changes production."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.model.pipeline import Job, Pipeline
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.shipping import changes_system

_PRODUCTION = r"(?i)(?<![a-z])(?<!non-)(?<!pre-)(prod(uction)?|prd|live)(?![a-z])"
_OTHER = (
    r"(?i)(?<![a-z])(stag(e|ing)|dev(elop(ment)?)?|test(s|ing)?|qa|uat|preview|review|sandbox|e2e|demo|pr)(?![a-z])"
)


class Change(NamedTuple):
    job: Job
    command: Command
    is_named: bool  # it is called production; otherwise it is only not called anything else


def production_changes(model: Model, pipeline: Pipeline) -> Iterator[Change]:
    for job in pipeline.jobs:
        for command in job.commands:
            if changes_system(job, command, model.spec):
                targets = command.options("-n", "--namespace", "--context", "--kube-context", "-f", "--values", "-k")
                names = (job.environment.text if job.environment else "", job.id, *(one.text for one in targets))
                said = next(
                    (name for name in (*names, pipeline.path) if re.search(f"{_PRODUCTION}|{_OTHER[4:]}", name)), ""
                )
                is_named = bool(re.search(_PRODUCTION, said))
                if is_named or not (said or job.environment):
                    yield Change(job, command, is_named)


def follows_pushes(pipeline: Pipeline, job: Job) -> bool:
    """Whether each push to a branch starts it, so that two runs can be minutes apart."""
    occasions = pipeline.may_run(job, *(pipeline.before(job) if job.platform == "github" else ()))
    return any(one.event in ("push", "workflow_run") and "refs/tags/" not in one.ref for one in occasions)

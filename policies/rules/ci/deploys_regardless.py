import re
from collections.abc import Iterator, Sequence

from policies.model.pipeline import Job, Step
from policies.model.rehearsal import is_rehearsal
from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.model.shell import Command
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        for job in pipeline.jobs:
            if job.condition and _ignores_failure(job.condition):
                earlier = [(other, other.steps) for other in pipeline.before(job)]
                yield from _judge(model, job, job.condition, job.steps, earlier)
            for index, step in enumerate(job.steps):
                if step.condition and _ignores_failure(step.condition):
                    yield from _judge(model, job, step.condition, [step], [(job, job.steps[:index])])


def _ignores_failure(condition: Value) -> bool:
    goes_on = re.search(r"always\(\)|! *cancelled\(\)|^always$", condition.text)
    return bool(goes_on) and not re.search(r"needs\b|steps\b|success\(|failure\(|job\.status", condition.text)


def _judge(
    model: Model, job: Job, condition: Value, steps: Sequence[Step], earlier: Sequence[tuple[Job, Sequence[Step]]]
) -> Iterator[Finding]:
    def real(role: str, owner: Job, among: Sequence[Step]) -> Iterator[Command]:
        commands = (command for step in among for command in step.script.commands)
        return (c for c in commands if role_of(c, model.spec) == role and not is_rehearsal(owner, c, model.spec))

    # Its own steps may ask how the earlier ones went.
    if any(re.search(r"\.(result|outcome|conclusion)\b", step.reads) for step in steps):
        return
    deploy = next(real("deploy", job, steps), None)
    migration = next((command for owner, among in earlier for command in real("migrate", owner, among)), None)
    if deploy and migration:
        yield Finding(
            f"`{named(deploy)}` runs even when `{named(migration)}` has failed, and ships new code on the old schema",
            "Remove the condition, or make it ask for the migration's success.",
            f"job {job.id}",
            (condition.at, deploy.at.labelled("deploys"), migration.at.labelled("this can fail")),
        )


_STEPS = JOB + "      - run: alembic upgrade head\n      - run: helm upgrade web oci://registry.example.com/web\n"

RULE = Rule(
    "ci/deploys-regardless",
    "error",
    "A deploy runs even after the migration before it has failed",
    "`if: always()`, `if: ${{ !cancelled() }}` and GitLab's `when: always` take away the wait for success. A condition "
    "that also asks how the earlier job or step went is not reported.",
    Example(".github/workflows/deploy.yml", _STEPS + "        if: always()\n", _STEPS),
    check,
)

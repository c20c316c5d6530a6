from collections.abc import Iterator

from policies.model.rehearsal import is_rehearsal
from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB, jobs_after, steps_after, unmasked


def check(model: Model) -> Iterator[Finding]:
    for pipeline in model.pipelines:
        for job in pipeline.jobs:
            migrations = [
                (step, command)
                for step in job.steps
                for command in step.script.commands
                if role_of(command, model.spec) == "migrate" and not is_rehearsal(job, command, model.spec)
            ]
            if not migrations:
                continue
            step, command = migrations[-1]
            following = (other for other in jobs_after(pipeline, job) if not other.tolerated)
            later = [*steps_after(job, step, command), *(step for other in following for step in other.steps)]
            if command.program != "gate" and not any(unmasked(model, later, "verify")):
                yield Finding(
                    f"the pipeline trusts the exit status of `{named(command)}` and never checks the database, "
                    "which a migration can leave half done or with broken foreign keys",
                    "Run `gate db verify` after it.",
                    f"job {job.id}",
                    (command.at, *command.callers),
                )


_MIGRATE = JOB + "      - run: alembic upgrade head\n"

RULE = Rule(
    "ci/unverified-migration",
    "warning",
    "A pipeline migrates a database and never checks it",
    "A migration can exit 0 with nothing committed, or with rows that have lost their parents. A job that migrates "
    "its own throwaway database for tests is not reported.",
    Example(".github/workflows/deploy.yml", _MIGRATE, _MIGRATE + "      - run: gate db verify\n"),
    check,
)

import re
from collections.abc import Iterator

from policies.model.pipeline import Job, Pipeline, Step
from policies.model.rehearsal import is_throwaway, makes_cluster
from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.model.shell import Poll
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB, acts_on, names_written, steps_after, unmasked


def check(model: Model) -> Iterator[Finding]:
    in_jobs = set()
    for pipeline in model.pipelines:
        for job in pipeline.jobs:
            for step in job.steps:
                for poll in step.script.polls:
                    in_jobs.add(poll.at)
                    if _awaits_deploy(model, pipeline, job, poll) and not _is_followed_up(model, job, step, poll):
                        yield _finding(poll, f"job {job.id}")
    for script in model.scripts:
        for poll in script.polls:
            if poll.at not in in_jobs and not _is_local(poll) and not makes_cluster(script.commands):
                yield _finding(poll, poll.at.path)


def _is_local(poll: Poll) -> bool:
    """A wait for a server beside the script: whatever uses that server next will fail in its stead."""
    return any(re.search(r"localhost|127\.0\.0\.1|0\.0\.0\.0|//[\w-]+:\d", arg) for arg in poll.probe.args)


def _awaits_deploy(model: Model, pipeline: Pipeline, job: Job, poll: Poll) -> bool:
    commands = (command for earlier in (job, *pipeline.before(job)) for command in earlier.commands)
    deploys = any(role_of(command, model.spec) in ("deploy", "migrate") for command in commands)
    return (deploys or bool(job.environment)) and not is_throwaway(job) and not _is_local(poll)


def _is_followed_up(model: Model, job: Job, step: Step, poll: Poll) -> bool:
    later = steps_after(job, step)
    asks_again = any(
        other.script.may_exit_badly or any(re.match(r"-\w*f|--fail", arg) for arg in command.args)
        for other in later
        for command in other.script.commands
        if command.program == poll.probe.program and not other.tolerated
    )
    is_awaited = any(unmasked(model, later, "await", "verify"))
    return asks_again or is_awaited or acts_on(job, later, names_written(poll.written))


def _finding(poll: Poll, subject: str) -> Finding:
    return Finding(
        f"this loop can use up its tries and exit 0, so a deploy that `{named(poll.probe)}` never finds ready passes",
        "Exit 0 from inside the loop on success, and `exit 1` on the line after it.",
        subject,
        (poll.at.labelled("can run out"), poll.probe.at.labelled("waits for this"), *poll.probe.callers),
        "warning",
    )


_LOOP = JOB + (
    "      - run: |\n"
    "          kubectl apply -f https://deploy.example.com/web.yaml\n"
    "          for try in $(seq 30); do\n"
    "            curl -fs https://shop.example.com/health && exit 0\n"
    "            sleep 5\n"
    "          done\n"
)

RULE = Rule(
    "ci/poll-runs-out",
    "warning",
    "A loop that waits for a deploy can run out and still exit 0",
    "The gate counts the loop through with an answer that never comes. That also finds a failure branch which the "
    "count never reaches, such as a test for try 30 in a loop that stops at 29.",
    Example(".github/workflows/deploy.yml", _LOOP, _LOOP + "          exit 1\n"),
    check,
)

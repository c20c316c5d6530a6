import re
from collections.abc import Iterator, Sequence

from policies.model.pipeline import Job, Step
from policies.model.process import Process
from policies.model.rehearsal import is_rehearsal, is_throwaway, makes_cluster
from policies.model.repository import Model
from policies.model.roles import Role, named, role_of
from policies.model.shell import Command, Mask, MaskKind, Place
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import (
    JOB,
    acts_on,
    follows_failure,
    names_written,
    outcome_of,
    readers_of,
    steps_after,
    unmasked,
)

# How the failure is lost, and the fix.
_MASKS = {
    "or": ("`||` turns it into success", "Remove the `||`, or end what follows it with `exit 1`."),
    "no-errexit": ("the shell goes on to the next command", "Start the script with `set -e`, or join with `&&`."),
    "errexit-off": ("`set +e` lets the script go on", "Remove `set +e`, or keep `$?` and exit with it."),
    "pipe": ("a pipe has the status of its last command", "Put `set -o pipefail` before it."),
    "condition": ("its status is only tested", "Run it on a line of its own, or `exit 1` when it fails."),
    "background": ("it runs in the background", "Run it in the foreground, or `wait` for its process id."),
    "substitution": ("the status of `$(...)` is dropped", "Assign its output on a line of its own."),
    "loop": ("the loop runs out of tries and goes on", "Exit 1 after the last try."),
    "make": ("make is told to ignore that", "Remove the `-` before the line, or make's `-i`."),
    "github": ("`continue-on-error` lets the pipeline go on and pass", "Remove `continue-on-error`."),
    "gitlab": ("`allow_failure` lets the pipeline go on and pass", "Remove `allow_failure`."),
    "after_script": ("GitLab ignores how `after_script` ends", "Move it to `script`."),
}
_WHAT = {"migrate": "a failed migration", "deploy": "a failed deploy", "await": "a failed rollout", "verify": "damage"}
_DEPLOY_ACTIONS = (
    r"k8s-deploy|webapps-deploy|ecs-deploy|google-github-actions/deploy-|container-apps-deploy|helm.*deploy"
)


def check(model: Model) -> Iterator[Finding]:
    for job in model.jobs():
        for step in () if follows_failure(job) else job.steps:
            yield from () if follows_failure(step) else _of_step(model, job, step)
    for process in model.processes:
        for command in process.script.commands:
            if command.mask and role_of(command, model.spec) == "migrate":
                yield _finding("migrate", command, command.mask, process.subject, _is_relied_on(process, command.mask))
    for run in model.runs():
        for index, command in enumerate(run.commands if run.kind == "script" else ()):
            if not command.mask or not (role := role_of(command, model.spec)):
                continue
            if _is_meant(model, command, role, run.commands[index + 1 :]) and not makes_cluster(run.commands):
                yield _finding(role, command, command.mask, command.at.path)


def _of_step(model: Model, job: Job, step: Step) -> Iterator[Finding]:
    at = step.tolerated or job.tolerated
    kind: MaskKind = "after_script" if step.tolerated and job.platform == "gitlab" else job.platform
    setting = Mask(kind, at) if at else None
    action = step.action
    if setting and re.search(_DEPLOY_ACTIONS, action) and not acts_on(job, steps_after(job, step), [outcome_of(step)]):
        failing = Command((Value(action, step.at),), step.env, Place(), via=step.via)
        yield _finding("deploy", failing, setting, f"job {job.id}", not is_throwaway(job))
    for command in step.script.commands:
        if not (role := role_of(command, model.spec)) or _is_create_if_absent(command):
            continue
        if mask := command.mask or setting:
            yield from _of_masked(model, job, step, command, role, mask)
        elif command.program == "psql" and not any("ON_ERROR_STOP" in arg for arg in command.args):
            message = "psql goes on after a failed statement and exits 0, so a failed migration goes unnoticed"
            fix = "Give it `-v ON_ERROR_STOP=1`."
            yield Finding(message, fix, f"job {job.id}", (command.at, *command.callers), "warning")


def _of_masked(model: Model, job: Job, step: Step, command: Command, role: Role, mask: Mask) -> Iterator[Finding]:
    later = [] if job.tolerated else steps_after(job, step, command)
    signs = names_written(mask.written) + ([] if command.mask else [outcome_of(step)])
    if acts_on(job, later, signs) or _is_checked_again(model, command, role, later):
        return
    if role == "await" and _only_looks(model, job, command):
        return
    # The job stays green, but a later step holds the deploy back or undoes it.
    is_contained = any(unmasked(model, readers_of(later, signs), "deploy", "await"))
    # `helm install || true` is often a way to say "unless it is there", and `kubectl wait` for a pod a mere pause.
    is_pause = "wait" in command.args and not any("complete" in arg.lower() for arg in command.args)
    is_lenient = mask.kind == "or" and (is_pause or "install" in command.args[:1])
    sure = not (is_contained or is_lenient or is_rehearsal(job, command, model.spec))
    yield _finding(role, command, mask, f"job {job.id}", sure)


def _only_looks(model: Model, job: Job, command: Command) -> bool:
    """It asks how things stand before the job deploys."""
    changes = (other for other in job.commands if other is command or role_of(other, model.spec) == "deploy")
    return next(changes) is command and any(changes)


def _is_checked_again(model: Model, command: Command, role: Role, later: list[Step]) -> bool:
    if role == "await":
        # After a rollback, a wait is for the old revision.
        is_undone = any({"undo", "rollback"} & set(other.args) for step in later for other in step.script.commands)
        waits = () if is_undone else unmasked(model, later, "await", "verify")
        return any("wait" in command.args or other.operands == command.operands for other in waits)
    repeats = (other for other in unmasked(model, later, "migrate", "deploy") if other.operands == command.operands)
    return any(unmasked(model, later, "verify")) or any(repeats)


def _is_create_if_absent(command: Command) -> bool:
    return command.program == "kubectl" and "create" in command.args and bool(command.mask)


def _is_relied_on(process: Process, mask: Mask) -> bool:
    """A server that starts regardless may be meant to; a Job or an init container exists to tell how it went."""
    deployed = process.deployed
    only_migrates = deployed and (deployed.workload.kind == "Job" or "initContainers" in deployed.container.path)
    return bool(only_migrates or (deployed and mask.kind == "or"))


def _is_meant(model: Model, command: Command, role: Role, later: Sequence[Command]) -> bool:
    """With no caller in sight, a person may be watching the script, or be running it with `bash -e`."""
    assert command.mask
    if command.mask.kind in ("no-errexit", "condition"):
        return role == "migrate" and any(role_of(other, model.spec) == "deploy" for other in later)
    return "status" in command.args if role == "await" else not _is_create_if_absent(command)


def _finding(role: Role, command: Command, mask: Mask, subject: str, sure: bool = False) -> Finding:
    how, fix = _MASKS[mask.kind]
    failing = command.at.labelled("this can fail")
    places = (failing,) if mask.kind == "no-errexit" else (mask.at.labelled("the failure is lost here"), failing)
    return Finding(
        f"{_WHAT[role]} is reported as success: when `{named(command)}` fails, {how}",
        fix,
        subject,
        (*places, *command.callers),
        "error" if sure else "warning",
    )


RULE = Rule(
    "ci/masked-failure",
    "error",
    "A migration or a deploy can fail while its job passes",
    "The gate supposes that each such command fails, and follows the script to its exit status: through `||`, pipes, "
    "`set +e`, traps, retry loops, scripts and make targets. `continue-on-error` and `allow_failure` count too. It is "
    "silent when a later step acts on the outcome, or checks the result. It is a warning in a job that works on a "
    "throwaway database or cluster, and in a script that nothing calls.",
    Example(
        ".github/workflows/deploy.yml",
        JOB + "      - run: alembic upgrade head | tee migrate.log\n",
        JOB + "      - run: alembic upgrade head | tee migrate.log\n        shell: bash\n",
    ),
    check,
)

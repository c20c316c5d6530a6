from collections.abc import Iterator, Sequence

from policies.model.pipeline import Job, Step
from policies.model.process import Process
from policies.model.rehearsal import is_rehearsal, makes_cluster
from policies.model.repository import Model
from policies.model.roles import named, role_of
from policies.model.shell import Command, Mask, MaskKind
from policies.rule import Example, Finding, Rule
from policies.rules.ci._jobs import JOB, acts_on, follows_failure, names_written, steps_after, unmasked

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


def check(model: Model) -> Iterator[Finding]:
    for job in model.jobs():
        for step in () if follows_failure(job) else job.steps:
            yield from () if follows_failure(step) else _of_step(model, job, step)
    for process in model.processes:
        for command in process.script.commands:
            if command.mask and role_of(command, model.spec) == "migrate":
                yield _finding(model, command, command.mask, process.subject, _is_relied_on(process, command.mask))
    for run in model.runs():
        for index, command in enumerate(run.commands if run.kind == "script" else ()):
            if (
                command.mask
                and _is_meant(model, command, run.commands[index + 1 :])
                and not makes_cluster(run.commands)
            ):
                yield _finding(model, command, command.mask, command.at.path, sure=False)


def _of_step(model: Model, job: Job, step: Step) -> Iterator[Finding]:
    setting = step.tolerated or job.tolerated
    kind: MaskKind = "after_script" if step.tolerated and job.platform == "gitlab" else job.platform
    for command in step.script.commands:
        role = role_of(command, model.spec)
        if role not in _WHAT:
            continue
        mask = command.mask or (Mask(kind, setting) if setting else None)
        if not mask:
            if command.program == "psql" and not any("ON_ERROR_STOP" in arg for arg in command.args):
                message = "psql goes on after a failed statement and exits 0, so a failed migration goes unnoticed"
                fix = "Give it `-v ON_ERROR_STOP=1`."
                yield Finding(message, fix, f"job {job.id}", (command.at, *command.callers), "warning")
            continue
        if _is_create_if_absent(command):
            continue
        later = [] if job.tolerated else steps_after(job, step, command)
        signs = names_written(mask.written) + ([f"steps.{step.id}.outcome"] if step.id and not command.mask else [])
        if not (acts_on(model, job, later, signs) or _is_checked_again(model, command, later)):
            # `helm install || true` is often a way to say "unless it is there", and `kubectl wait` a mere pause.
            is_lenient = bool({"install", "wait"} & set(command.args[:1])) and mask.kind == "or"
            sure = not is_lenient and not is_rehearsal(job, command, model.spec)
            yield _finding(model, command, mask, f"job {job.id}", sure)


def _is_checked_again(model: Model, command: Command, later: list[Step]) -> bool:
    role = role_of(command, model.spec)
    if role == "await":
        waits = unmasked(model, later, "await", "verify")
        return any("wait" in command.args or _operands(other) == _operands(command) for other in waits)
    repeats = (other for other in unmasked(model, later, "migrate", "deploy") if _operands(other) == _operands(command))
    return any(unmasked(model, later, "verify")) or any(repeats)


def _is_create_if_absent(command: Command) -> bool:
    return command.program == "kubectl" and "create" in command.args and bool(command.mask)


def _operands(command: Command) -> list[str]:
    return [word.text for word in command.words if not word.text.startswith("-")]


def _is_relied_on(process: Process, mask: Mask) -> bool:
    """A server that starts regardless may be meant to; a Job or an init container exists to tell how it went."""
    deployed = process.deployed
    only_migrates = deployed and (deployed.workload.kind == "Job" or "initContainers" in deployed.container.path)
    return bool(only_migrates or (deployed and mask.kind == "or"))


def _is_meant(model: Model, command: Command, later: Sequence[Command]) -> bool:
    """With no caller in sight, a person may be watching the script, or be running it with `bash -e`."""
    assert command.mask
    role = role_of(command, model.spec)
    if command.mask.kind in ("no-errexit", "condition"):
        return role == "migrate" and any(role_of(other, model.spec) == "deploy" for other in later)
    return "status" in command.args if role == "await" else not _is_create_if_absent(command)


def _finding(model: Model, command: Command, mask: Mask, subject: str, sure: bool) -> Finding:
    how, fix = _MASKS[mask.kind]
    what = _WHAT[role_of(command, model.spec) or ""]
    failing = command.at.labelled("this can fail")
    places = (failing,) if mask.kind == "no-errexit" else (mask.at.labelled("the failure is lost here"), failing)
    return Finding(
        f"{what} is reported as success: when `{named(command)}` fails, {how}",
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

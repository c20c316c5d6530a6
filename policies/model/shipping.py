"""Which commands, steps and jobs bring a change to a real system: they build an image, migrate or deploy."""

import re

from policies.model.pipeline import Job, Step
from policies.model.rehearsal import is_rehearsal, is_throwaway
from policies.model.roles import role_of
from policies.model.shell import Command
from policies.model.spec import Spec

_BUILDERS = ("docker", "podman", "buildah")
_DEPLOYS = r"deploy(?!ment|-pages)|ssh-action"
_ACTIONS = rf"build-push|bake-action|kaniko|buildah-build|push-to-registry|{_DEPLOYS}"


def builds_image(command: Command) -> bool:
    if command.program in _BUILDERS:
        return not {"build", "bud", "bake", "push"}.isdisjoint(command.args[:2])
    return command.program == "executor" and bool(command.options("--destination", "-d"))


def changes_system(job: Job, command: Command, spec: Spec) -> bool:
    return role_of(command, spec) in ("deploy", "migrate") and not is_rehearsal(job, command, spec)


def step_ships(job: Job, step: Step, spec: Spec) -> bool:
    commands = step.script.commands
    return bool(re.search(_ACTIONS, step.action)) or any(
        builds_image(command) or changes_system(job, command, spec) for command in commands
    )


def job_deploys(job: Job, spec: Spec) -> bool:
    by_command = any(role_of(command, spec) == "deploy" for command in job.commands)
    return (by_command or any(re.search(_DEPLOYS, step.action) for step in job.steps)) and not is_throwaway(job)


def job_ships(job: Job, spec: Spec) -> bool:
    return (bool(job.environment) or any(step_ships(job, step, spec) for step in job.steps)) and not is_throwaway(job)

"""A job's commands and actions in their order, for the rules about what it has set up by then."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.model.pipeline import Job, Step
from policies.model.shell import Command
from policies.model.source import Location

# Actions that bring no file into the workspace, and no program but the one in their name.
_PLAIN_ACTIONS = (
    r"actions/(setup-(python|node|go|java)|upload-artifact)|docker/(login|metadata|build-push|setup-\w+)-action"
    r"|aws-actions/(configure-aws-credentials|amazon-ecr-login)|azure/(login|setup-(helm|kubectl)|\w+-set-context)"
    r"|google-github-actions/(auth|get-gke-credentials)|astral-sh/setup-uv|snok/install-poetry|pnpm/action-setup"
    r"|hashicorp/setup-terraform|digitalocean/action-doctl|google-github-actions/setup-gcloud"
)
# Programs that install nothing and fetch nothing, unless their output is redirected.
PLAIN_PROGRAMS = (
    r"echo|printf|cat|date|ls|pwd|sleep|mkdir|chmod|sed|grep|cut|tr|head|tail|base64|envsubst|jq|yq|env|printenv"
    r"|kubectl|helm|kustomize|docker|alembic|pytest|ruff|mypy|psql|pg_isready"
)


class Act(NamedTuple):
    step: Step
    command: Command | None = None  # None for the step's action

    @property
    def at(self) -> Location:
        return self.command.at if self.command else (self.step.uses or self.step).at

    @property
    def places(self) -> tuple[Location, ...]:
        return (self.at, *(self.command.callers if self.command else ()))

    @property
    def line(self) -> str:
        """All of its text, for looking for a name."""
        if not (command := self.command):
            return " ".join((self.step.action, *(f"{key}={value.text}" for key, value in self.step.inputs.items())))
        return " ".join((*command.wrappers, *(word.text for word in (*command.words, *command.writes))))

    @property
    def is_plain_action(self) -> bool:
        return not self.command and bool(re.fullmatch(_PLAIN_ACTIONS, self.step.action))

    @property
    def must_succeed(self) -> bool:
        """Whether it surely runs here, and its failure fails the job."""
        command = self.command
        if command and (command.conditional or command.mask or not command.place.mounts):
            return False
        return not self.step.tolerated and not (command and (command.has_fallback or "--version" in command.args[:1]))


def acts_of(job: Job) -> Iterator[Act]:
    """They end at a script that was not read, since that may do anything."""
    for step in () if job.is_partial else job.steps:
        if step.uses:
            yield Act(step)
        elif step.script.is_unread:
            return
        else:
            yield from (Act(step, command) for command in step.script.commands)


def is_followed(act: Act) -> bool:
    """Whether it runs a script of the repository, whose commands come next."""
    return any(act.at in command.via for command in act.step.script.commands)

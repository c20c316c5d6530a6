"""Each command of each `RUN` that a build reaches, with the image as that command finds it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policies.model.accounts import Accounts
from policies.model.base_image import base_accounts
from policies.model.contents.session import Session
from policies.model.contents.view import image_files
from policies.model.files import FileIndex
from policies.model.image import Copy, Dockerfile, Execution, Stage
from policies.model.shell import Command


class Act(NamedTuple):
    dockerfile: Dockerfile
    stage: Stage
    run: Execution
    command: Command
    session: Session
    accounts: Accounts  # before it
    history: Sequence[Copy | Command]  # of the stage and of those that it is built from
    position: int

    @property
    def earlier(self) -> list[Command]:
        return [step for step in self.history[: self.position] if isinstance(step, Command)]

    @property
    def copies(self) -> list[Copy]:
        return [step for step in self.history[: self.position] if isinstance(step, Copy)]


def built_stages(dockerfile: Dockerfile) -> list[Stage]:
    """Those that some build draws on. BuildKit runs no other."""
    targets = {build.target for build in dockerfile.builds if build.target}
    ends = [dockerfile.final, *(stage for stage in dockerfile.stages if stage.name in targets)]
    numbers = {stage.number for end in ends for stage in dockerfile.drawn_on(end)}
    return [stage for stage in dockerfile.stages if stage.number in numbers]


def history_of(dockerfile: Dockerfile, stage: Stage) -> list[Copy | Command]:
    steps = (step for own in dockerfile.lineage(stage) for step in own.steps)
    return [one for step in steps for one in (step.commands if isinstance(step, Execution) else (step,))]


def acts(dockerfile: Dockerfile, stage: Stage, files: FileIndex) -> Iterator[Act]:
    image, history = image_files(dockerfile, files), history_of(dockerfile, stage)
    accounts = base_accounts(stage.base.text) if stage.parent is None else dockerfile.stages[stage.parent].accounts
    position = len(history) - sum(isinstance(step, Copy) for step in stage.steps) - len(stage.commands)
    for step in stage.steps:
        if isinstance(step, Copy):
            position += 1
            continue
        for command in step.commands:
            user = step.user.text if step.user else ""
            session = Session(image.stages[stage.number], files, command, step.accounts, user)
            session.tree = image.before(command)
            yield Act(dockerfile, stage, step, command, session, accounts, history, position)
            accounts, position = accounts.after(command), position + 1

"""The containers that will not find a package that their Dockerfile installs."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.model.accounts import Account
from policies.model.contents.needs import Catalogue, Need
from policies.model.contents.programs import PYTHON_MANAGERS
from policies.model.contents.reach import Obstacle, Reach, offers
from policies.model.contents.replay import perform
from policies.model.contents.session import Session
from policies.model.contents.state import Contents, Piece, is_venv
from policies.model.contents.view import image_files
from policies.model.image import Dockerfile
from policies.model.process import Process
from policies.model.repository import Model, once_per_model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location, Value


class Failure(NamedTuple):
    process: Process
    dockerfile: Dockerfile
    command: Command
    account: Account
    home: str
    need: Need
    obstacle: Obstacle
    certain: bool

    @property
    def user_at(self) -> Location | None:
        """The line that picks the user."""
        if self.command.user:
            return self.command.at
        return user.at if (user := self.process.user) else None


@once_per_model
def failures(model: Model) -> Iterator[Failure]:
    """One for each folder that is out of reach, however many commands and containers miss it."""
    catalogue = Catalogue(model)
    found: dict[tuple[str, Location], Failure] = {}
    for process in model.processes:
        if dockerfile := process.dockerfile:
            # A stage that nothing is copied from may be the mistake.
            stages = image_files(dockerfile, model.files).stages[: dockerfile.final.number + 1]
            if failure := _Start(model, catalogue, process, dockerfile, stages).failure():
                cause = dockerfile.path, failure.obstacle.piece.install.command.at
                if cause not in found or failure.certain > found[cause].certain:
                    found[cause] = failure
    yield from found.values()


class _Start:
    """One container's commands, played against what its image holds."""

    def __init__(
        self, model: Model, catalogue: Catalogue, process: Process, dockerfile: Dockerfile, stages: list[Contents]
    ) -> None:
        self._model, self._catalogue, self._process, self._dockerfile = model, catalogue, process, dockerfile
        self._contents = stages[dockerfile.final.number].copy()
        self._elsewhere = [piece for contents in reversed(stages) for piece in reversed(contents.pieces)]
        user = process.user
        self._user = user.text if user else "" if self._contents.base else UNKNOWN

    def failure(self) -> Failure | None:
        if not self._elsewhere:
            return None
        commands, found, runs_python = self._process.script.commands, [], False
        for command in commands:
            reach = self._reach(command)
            needs = list(self._catalogue.needs(command)) if UNKNOWN not in reach.session.account.name else []
            runs_python |= any(need.kind != "program" or need.name.endswith(("python", "uv")) for need in needs)
            found += [*filter(None, (self._check(reach, need) for need in needs)), *self._check_node(reach)]
            perform(reach.session, commands)
        if any(map(_reads_profile, commands)):
            found = [failure for failure in found if failure.obstacle.kind not in ("off-path", "not-searched")]
        if not found and not runs_python:
            found += self._check_unknown_command()
        return max(found, key=lambda failure: failure.certain, default=None)

    def _reach(self, command: Command) -> Reach:
        accounts = self._dockerfile.final.accounts
        return Reach(Session(self._contents, self._model.files, command, accounts, self._user), self._elsewhere)

    def _check(self, reach: Reach, need: Need) -> Failure | None:
        contents, catalogue, name = self._contents, self._catalogue, posixpath.basename(need.name)
        pieces = [*reversed(contents.pieces), *self._elsewhere]
        if need.kind == "program":
            if self._is_given(reach, need):
                return None
            tried = [(piece, reach.to_program(piece, need.name)) for piece in pieces if offers(piece, name)]
            if any(obstacle and obstacle.kind == "moved" for _, obstacle in tried) and self._may_move(name):
                return None
            from_python = catalogue.is_python(name) and name not in PYTHON_MANAGERS
        else:
            if reach.may_import_unseen(name) or self._is_self_contained(reach, need):
                return None
            libraries = (piece for piece in pieces if piece.role == "library" and piece.install.language == "python")
            tried = [(piece, reach.to_library(piece)) for piece in libraries]
            from_python = need.kind == "package" and not need.likely
        reached = [piece for piece, obstacle in tried if not obstacle]
        if any(catalogue.names(piece.install, need) or _was_picked(piece, name) for piece in reached):
            return None
        blocked = [(piece, obstacle) for piece, obstacle in tried if obstacle and piece.install.kind != "system"]
        named = [pair for pair in blocked if catalogue.names(pair[0].install, need)]
        rivals = [piece.install for piece in reached if piece.install.lists and (from_python or need.kind != "program")]
        if not named and from_python and not rivals and not any(piece.install.for_application for piece in reached):
            named = [pair for pair in blocked if pair[0].install.for_application and pair[0].install.lists]
        if not named or not all(map(catalogue.is_read, rivals)):
            return None
        # The piece that came nearest to being found tells the cause best.
        _, obstacle = min(named, key=lambda pair: (not contents.holds(pair[0]), not pair[0].moved))
        if obstacle.kind == "absent" and (contents.opaque or rivals or need == Need("application", likely=True)):
            return None
        return self._failure(reach, need, obstacle, certain=not rivals and need != Need("application", likely=True))

    def _may_move(self, program: str) -> bool:
        """Whether it works in a moved virtual environment: it is compiled, or the build may mend its `#!` line."""
        said = (
            " ".join((command.program, *command.args, *command.env.values))
            for stage in self._dockerfile.used
            for command in stage.commands
        )
        mends = r"(?i)relocat|venv.(?:tools|pack)|virtualenv.(?:tools|clone)|^(?:ln|find|xargs) .*env|^(?:sed|perl) "
        return program in ("python", "uwsgi", "uv", "ruff") or any(re.search(mends, text) for text in said)

    def _is_given(self, reach: Reach, need: Need) -> bool:
        """Whether the program comes from the base image, the repository, or somewhere that is not followed."""
        base, name, folders = self._contents.base, posixpath.basename(need.name), reach.folders_for(need.name)
        if reach.may_find_unseen(folders, name) or any(reach.session.find(f"{folder}/{name}") for folder in folders):
            return True
        if name == "python" and any(map(self._contents.venv_at, folders[: _first_system(folders)])):
            return False  # a link to an interpreter that is out of reach
        if any(piece.install.kind == "system" and name in piece.install.names for piece in self._contents.present):
            return True
        in_system = _first_system(folders) < len(folders)
        return in_system and (name in base.programs if base else name in ("python", "node", "npm", "npx", "yarn"))

    def _is_self_contained(self, reach: Reach, need: Need) -> bool:
        """What pipx installs, and a compiled program, import nothing from elsewhere."""
        written = reach.session.command.words[0].text
        name = posixpath.basename(written)
        if not written.endswith(".py") and reach.may_find_unseen(reach.folders_for(written), name):
            return True
        return any(
            piece.install.kind == "tool" and piece.role == "programs" and not reach.to_program(piece, written)
            for piece in self._contents.present
            if self._catalogue.names(piece.install, Need("program", written)) or piece.install.lists
        )

    def _check_node(self, reach: Reach) -> Iterator[Failure]:
        command, contents = reach.session.command, self._contents
        if command.program != "node" or contents.opaque or {"-e", "-p", "-v", "--version"} & set(command.args):
            return
        if any("node_modules" in path for path in contents.unseen) or reach.may_find_unseen(["."], "node_modules"):
            return
        installs = [piece for piece in self._elsewhere if piece.role == "library" and piece.install.language == "node"]
        if not any(piece.role == "library" and piece.install.language == "node" for piece in contents.present):
            for piece in [piece for piece in installs if piece.install.lists[0] in self._dockerfile.unbundled][:1]:
                yield self._failure(reach, Need("application"), Obstacle("absent", piece), certain=True)

    def _check_unknown_command(self) -> Iterator[Failure]:
        """A supervisor, or a command given at deploy time, most likely runs the application as the image's user."""
        stage = self._dockerfile.final
        at = (stage.cmd or stage.entrypoint or stage).at
        reach = self._reach(Command((Value("python", at),), self._process.env, stage.place))
        if self._process.own_command and UNKNOWN not in reach.session.account.name:
            failure = self._check(reach, Need("application", likely=True))
            if failure and failure.obstacle.kind in ("closed", "other-home"):
                yield failure

    def _failure(self, reach: Reach, need: Need, obstacle: Obstacle, certain: bool) -> Failure:
        session = reach.session
        # A branch that is not taken excuses one tool, but hardly all of the application's packages.
        may_not_run = session.command.conditional and not obstacle.piece.install.for_application
        overridden = self._process.inferred and not self._process.own_command
        certain = certain and not (self._contents.opaque or may_not_run or overridden)
        return Failure(
            self._process, self._dockerfile, session.command, session.account, session.home, need, obstacle, certain
        )


def _reads_profile(command: Command) -> bool:
    """A login shell's files may change `PATH`, or activate a virtual environment."""
    is_login = any(re.fullmatch(r"--login|-[a-z]*[li][a-z]*", word) for word in command.args[:2])
    return "BASH_ENV" in command.env.values or (command.program in ("sh", "bash", "ash", "zsh") and is_login)


def _was_picked(piece: Piece, program: str) -> bool:
    """A program that was copied by its name is there, whatever package it came from."""
    return piece.only == program and not is_venv(piece)


def _first_system(folders: list[str]) -> int:
    return next(
        (index for index, folder in enumerate(folders) if folder in ("/usr/local/bin", "/usr/bin")), len(folders)
    )

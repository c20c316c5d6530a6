"""Whether a running command finds a piece of an install, and if not, why."""

import posixpath
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

from policies.model.contents.paths import LIBRARY, below
from policies.model.contents.python import pipenv_environment, poetry_environments
from policies.model.contents.session import Session
from policies.model.contents.state import Piece, is_venv
from policies.model.source import UNKNOWN

_MAX_LINKS = 4


class Obstacle(NamedTuple):
    kind: Literal["closed", "other-home", "off-path", "not-searched", "absent", "moved"]
    piece: Piece


class Reach:
    def __init__(self, session: Session, elsewhere: list[Piece]) -> None:
        """`elsewhere` are the pieces of every stage, the latest first."""
        self.session, self._contents, self._elsewhere = session, session.contents, elsewhere

    def to_program(self, piece: Piece, written: str) -> Obstacle | None:
        folders = self.folders_for(written)
        found = any(_is_same(piece.path, folder) for folder in folders)
        return self._obstacle(piece, None if found else "off-path") or self._lost_interpreter(piece)

    def to_library(self, piece: Piece) -> Obstacle | None:
        if any(_is_same(piece.path, folder) for folder in self._searched):
            return self._obstacle(piece, None)
        in_a_home = piece.install.kind == "user" or "/virtualenvs/" in piece.path
        by_another = piece.moved or piece.install.account != self.session.account or self.session.setting("HOME")
        by_home = in_a_home and by_another and not self._venvs_started and not piece.path.startswith("/usr/")
        return self._obstacle(piece, "other-home" if by_home else "not-searched")

    def folders_for(self, written: str) -> list[str]:
        """Where the command looks for a program."""
        if "/" in written:
            return [posixpath.dirname(self.session.absolute(written))]
        return [*(folder + "/bin" for folder in self._managed if folder), *self.session.path]

    def may_find_unseen(self, folders: list[str], name: str) -> bool:
        """Whether something that is not followed was put where `name` is looked for."""
        return any(
            below(posixpath.join(folder, name), path) is not None or path.startswith(UNKNOWN)
            for path in self._contents.unseen
            for folder in folders
            if not self._contents.is_closed(folder, self.session.account)
        )

    def may_import_unseen(self, name: str) -> bool:
        return self.may_find_unseen([folder for folder in self._searched if folder != self.session.absolute(".")], name)

    def _obstacle(
        self, piece: Piece, miss: Literal["other-home", "off-path", "not-searched"] | None
    ) -> Obstacle | None:
        if not self._contents.holds(piece):
            return Obstacle("absent", piece)
        if self._contents.is_closed(piece.path, self.session.account):
            return Obstacle("closed", piece)
        return Obstacle(miss, piece) if miss else self._broken_link(piece)

    def _lost_interpreter(self, piece: Piece) -> Obstacle | None:
        """A virtual environment's scripts start with `#!` and the path where it was made."""
        if piece.install.kind != "venv" or is_venv(piece) or not piece.moved or self._contents.opaque:
            return None
        made = (p for p in self._elsewhere if p.install is piece.install and p.role == "programs" and not p.moved)
        first = next(made, None)
        if not first or UNKNOWN in first.path + piece.path or self.may_find_unseen([first.path], "python"):
            return None
        is_there = any(is_venv(other) and _is_same(other.path, first.path) for other in self._contents.present)
        return None if is_there or "uv run" in self.session.command.wrappers else Obstacle("moved", piece)

    def _broken_link(self, piece: Piece) -> Obstacle | None:
        for _ in range(_MAX_LINKS):
            path = piece.leans_on
            if not path or UNKNOWN in path or self.may_find_unseen([path], ""):
                return None
            candidates = (other for other in (*self._contents.present, *self._elsewhere) if other is not piece)
            target = next((other for other in candidates if _holds(other, path)), None)
            if not target:
                return None
            if not self._contents.holds(target):
                return Obstacle("absent", target)
            if self._contents.is_closed(path, self.session.account):
                return Obstacle("closed", target)
            piece = target
        return None

    @cached_property
    def _managed(self) -> list[str]:
        wrappers = self.session.command.wrappers
        if "poetry run" in wrappers:
            return poetry_environments(self.session)
        return [pipenv_environment(self.session)] if "pipenv run" in wrappers else []

    @cached_property
    def _venvs_started(self) -> list[str]:
        """The virtual environment that the command's interpreter belongs to, if any."""
        written = self.session.command.words[0].text
        name = "python" if posixpath.basename(written).startswith("python") or written.endswith(".py") else ""
        for folder in self.folders_for(written if not written.endswith(".py") else "python"):
            here = [piece for piece in self._contents.present if piece.role == "programs" and piece.path == folder]
            if UNKNOWN in folder:
                return [posixpath.dirname(folder)]
            if any(map(is_venv, here)):
                return [posixpath.dirname(folder)] if name or self._may_hold(here) else []
            if name and folder in ("/usr/local/bin", "/usr/bin") and self._contents.has_system_python():
                break
        return []

    @staticmethod
    def _may_hold(pieces: list[Piece]) -> bool:
        return not all(map(is_venv, pieces))

    @cached_property
    def _searched(self) -> list[str]:
        """The folders that the command's Python imports from."""
        session = self.session
        prefixes = [*self._venvs_started, *filter(None, self._managed)]
        # A console script names its interpreter itself, and which script is found first is not certain.
        is_script = not session.command.program.startswith("python")
        if is_script:
            folders = self.folders_for(session.command.words[0].text)
            prefixes += (
                posixpath.dirname(piece.path)
                for piece in self._contents.present
                if piece.role == "programs" and piece.install.kind == "venv" and piece.path in folders
            )
            prefixes += (
                posixpath.dirname(origin.path)
                for piece in self._contents.present
                if piece.only and piece.install.kind == "venv"
                for origin in self._contents.present
                if origin.install is piece.install and origin.role == "programs"
            )
        if is_script or not self._venvs_started or self._contents.venvs_see_system:
            prefixes += ["/usr/local", "/usr", session.user_base, session.setting("PYTHONHOME") or "/usr"]
        extra = [*session.setting("PYTHONPATH").split(":"), *self._script_folder()]
        return [*(posixpath.join(prefix, LIBRARY) for prefix in prefixes), *map(session.absolute, extra)]

    def _script_folder(self) -> list[str]:
        command = self.session.command
        scripts = [posixpath.dirname(word.text) for word in command.words if word.text.endswith(".py")]
        return [".", *scripts, *(value.text for value in command.options("--chdir", "--app-dir", "--pythonpath"))]


def offers(piece: Piece, program: str) -> bool:
    return piece.role == "programs" and fnmatchcase(program, piece.only or "*")


def _holds(piece: Piece, path: str) -> bool:
    return below(piece.path, path) is not None or (piece.role == "programs" and piece.path == posixpath.dirname(path))


def _is_same(path: str, folder: str) -> bool:
    """What is unknown may be the same."""
    if path.startswith(UNKNOWN) or folder.startswith(UNKNOWN):
        ends = (one.rpartition(UNKNOWN)[2] for one in (path, folder))
        shorter, longer = sorted(ends, key=len)
        return longer.endswith(shorter) or path.startswith(UNKNOWN)
    return below(path, folder) == "" or below(folder, path) == ""

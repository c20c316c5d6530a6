"""One stage's files, and its installed packages: where their parts lie, and who may look there."""

import posixpath
from collections.abc import Iterable
from typing import Literal, NamedTuple

from policies.model.accounts import Account
from policies.model.base_image import BaseImage
from policies.model.contents.paths import LIBRARY, below, canonical
from policies.model.contents.tree import Tree
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location

Language = Literal["python", "node", "native"]
# `shared` packages go where any interpreter may look; a `tool` carries all that it needs.
# A `system` package may put its files anywhere, so it only ever excuses.
Kind = Literal["shared", "user", "venv", "tool", "system"]


class Install(NamedTuple):
    command: Command
    account: Account
    language: Language
    kind: Kind = "shared"
    names: frozenset[str] = frozenset()  # the packages, or programs, that the command itself names
    lists: tuple[str, ...] = ()  # the repository's files and project folders that name more; UNKNOWN for any other
    for_application: bool = False  # it installs the application's own dependencies, and not only tools


class Piece(NamedTuple):
    """A folder that an install fills."""

    path: str
    role: Literal["library", "programs", "support"]
    install: Install
    leans_on: str = ""  # a path that its links and `#!` lines name, wherever it is moved
    only: str = ""  # a pattern, when only some of the programs were copied
    moved: Location | None = None
    gone: Location | None = None  # the line that deletes it, or that keeps it out of the layer


class Contents:
    def __init__(self, base: BaseImage | None, tree: Tree) -> None:
        self.base, self.tree = base, tree
        self.pieces: list[Piece] = []
        self.unseen: list[str] = []  # paths that were filled with something that is not followed
        self.opened: set[str] = set()  # paths whose owner or mode was changed in favour of other users
        self.venvs_see_system = False  # `--system-site-packages`
        self.settings: dict[str, str] = {}  # tools' configuration, by the name of the equivalent variable
        self.opaque = base is None  # anything may have been installed or changed out of sight

    def copy(self) -> "Contents":
        other = Contents(self.base, self.tree)
        other.pieces, other.unseen, other.opened = list(self.pieces), list(self.unseen), set(self.opened)
        other.settings = dict(self.settings)
        other.opaque, other.venvs_see_system = self.opaque, self.venvs_see_system
        return other

    @property
    def present(self) -> list[Piece]:
        return [piece for piece in self.pieces if not piece.gone]

    def holds(self, piece: Piece) -> bool:
        return not piece.gone and id(piece) in map(id, self.pieces)

    def add_prefix(self, prefix: str, install: Install, leans_on: str = "") -> None:
        """The usual layout of Python packages: `lib` and `bin` side by side."""
        self.add(posixpath.join(prefix, LIBRARY), "library", install)
        self.add(posixpath.join(prefix, "bin"), "programs", install, leans_on)

    def add(
        self, path: str, role: Literal["library", "programs", "support"], install: Install, leans_on: str = ""
    ) -> None:
        self.pieces.append(Piece(canonical(path), role, install, leans_on))

    def is_closed(self, path: str, account: Account) -> bool:
        """Only `/root` is known to be closed: the modes of other homes differ from one distribution to the next."""
        return not account.is_root and below(path, "/root") is not None and "/root" not in self.opened

    def venv_at(self, folder: str) -> Piece | None:
        """The interpreter of the virtual environment whose `bin` is `folder`."""
        return next((piece for piece in reversed(self.pieces) if piece.path == folder and is_venv(piece)), None)

    def has_system_python(self) -> bool:
        installed = any("python" in piece.install.names and piece.path == "/usr/bin" for piece in self.pieces)
        return installed or self.opaque or bool(self.base and "python" in self.base.programs)

    def remove(self, pattern: str, at: Location) -> None:
        if UNKNOWN not in pattern:
            self.pieces = [
                piece._replace(gone=at) if not piece.gone and below(piece.path, pattern) is not None else piece
                for piece in self.pieces
            ]

    def receive(self, pieces: Iterable[Piece]) -> bool:
        """Whether there were any. Stages that copy from each other must not multiply them."""
        arrived = list(pieces)
        kept = {(piece.path, piece.role, piece.only, id(piece.install)): piece for piece in (*self.pieces, *arrived)}
        self.pieces = list(kept.values())
        return bool(arrived)


def is_venv(piece: Piece) -> bool:
    return piece.role == "programs" and piece.install.kind == "venv" and "python" in piece.install.names

"""A stage's file system at one moment. Nothing is listed: a path is traced through the changes that led there."""

import posixpath
from collections.abc import Iterable
from typing import Literal, NamedTuple, Protocol

from policies.model.accounts import Account
from policies.model.contents.paths import canonical
from policies.model.files import parents
from policies.model.source import UNKNOWN, Location

_MAX_HOPS = 12  # links, and copies of copies


class Entry(NamedTuple):
    state: Literal["present", "absent", "unknown"]
    kind: Literal["file", "folder", "link", ""] = ""
    source: str = ""  # the repository's file or folder; for an absent path, the one that .dockerignore keeps out
    owner: str = UNKNOWN  # a name or an id, as it is written
    group: str = UNKNOWN
    mode: int | None = None
    at: Location | None = None  # the line that put it there, or that took it away
    mode_at: Location | None = None  # the last line that set its mode or its owner
    is_edited: bool = False  # it may no longer hold what `source` does
    target: str = ""  # of a link
    is_of_system: bool = False  # it is unknown only because the distribution's own programs are not all listed

    @property
    def is_present(self) -> bool:
        return self.state == "present"

    @property
    def is_absent(self) -> bool:
        return self.state == "absent"

    def permits(self, account: Account, bit: int) -> bool | None:
        """`bit` is 4 to read, 2 to write and 1 to run or enter. An account's groups are not known."""
        if self.mode is None:
            return True if account.is_root and bit != 1 else None
        as_owner, as_group, as_other = (bool(self.mode >> shift & bit) for shift in (6, 3, 0))
        if account.is_root:
            return bit != 1 or self.kind == "folder" or as_owner or as_group or as_other
        answers = {True: {as_owner}, False: {as_group, as_other}, None: {as_owner, as_group, as_other}}
        possible = answers[self._is_owned_by(account)]
        return possible.pop() if len(possible) == 1 else None

    def _is_owned_by(self, account: Account) -> bool | None:
        if UNKNOWN in self.owner or UNKNOWN in account.name:
            return None
        if self.owner in (account.name, account.uid):
            return True
        ids_differ = self.owner.isdecimal() and account.uid.isdecimal()
        names_differ = not self.owner.isdecimal() and not account.name.isdecimal()
        return False if ids_differ or names_differ or self.owner in ("root", "0") else None


ABSENT, UNSEEN = Entry("absent"), Entry("unknown")


class Change(Protocol):
    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        """What stands at `path` once this has happened."""


class Tree:
    def __init__(self, change: Change, earlier: "Tree | None" = None) -> None:
        self._change, self._earlier = change, earlier
        self._traced: dict[str, Entry] = {}

    def after(self, changes: Iterable[Change]) -> "Tree":
        tree = self
        for change in changes:
            tree = Tree(change, tree)
        return tree

    def find(self, path: str, hops: int = 0) -> Entry:
        """What an absolute path leads to, through any links."""
        if UNKNOWN in path or not path.startswith("/"):
            return UNSEEN
        entry = self.trace(canonical(path), hops)
        return self.find(entry.target, hops + 1) if entry.kind == "link" else entry

    def trace(self, path: str, hops: int = 0) -> Entry:
        if hops > _MAX_HOPS:
            return UNSEEN
        waiting: list[Tree] = []
        tree: Tree | None = self
        while tree and path not in tree._traced:
            waiting.append(tree)
            tree = tree._earlier
        entry = tree._traced[path] if tree else ABSENT
        for later in reversed(waiting):
            entry = later._change.apply(path, entry, hops)
        self._traced[path] = entry
        return entry

    def which(self, program: str, folders: Iterable[str]) -> tuple[str, Entry]:
        """The first file of this name in the folders of a `PATH`. It is absent only if none of them can have it."""
        found = [(path := posixpath.join(folder, program), self.find(path)) for folder in folders]
        files = [(path, entry) for path, entry in found if entry.is_present and entry.kind != "folder"]
        return files[0] if files else ("", UNSEEN if any(entry.state == "unknown" for _, entry in found) else ABSENT)

    def nearest(self, path: str) -> tuple[str, Entry]:
        """The path if it may exist, or else the folder in which its first missing part would be made."""
        found = ((above or "/", self.find(above or "/")) for above in (path, *parents(path)))
        return next((pair for pair in found if not pair[1].is_absent), ("/", UNSEEN))

"""The ways in which a step changes a stage's files. Each answers for one path at a time."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import NamedTuple

from policies.model.contents.paths import below, inside
from policies.model.contents.tree import ABSENT, UNSEEN, Entry
from policies.model.source import UNKNOWN, Location

Origin = Callable[[str, int], Entry]  # finds a path, after so many hops


class Made(NamedTuple):
    """A file, a folder or a link, with the folders above it."""

    path: str
    entry: Entry

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        if self.entry.kind == "link" and (rest := inside(path, self.path)) is not None:
            return self.entry._replace(target=_joined(self.entry.target, rest))
        if path == self.path and self.entry.kind != "folder":  # writing to a file keeps its mode and owner
            if before.is_absent or self.entry.mode != 0o644:
                return self.entry
            return before._replace(state="present", kind="file", is_edited=True)
        return _as_folder(before, self.entry) if inside(self.path, path) is not None else before


class Copied(NamedTuple):
    """A file that lands at `as_file`, or a folder whose contents land in `as_folder`."""

    origin: Origin
    source: str
    as_file: str
    as_folder: str
    at: Location
    owner: str | None = None  # `user:group`; None keeps the source's
    mode: str = ""

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        rest = inside(path, self.as_folder)
        if rest is None and inside(self.as_file, path) is None:
            return before
        whole = self.origin(self.source, hops + 1)
        if whole.is_absent:  # the build stops here, which is one fault and not two
            return before if before.is_present else UNSEEN
        if whole.kind == "folder" and path == self.as_folder and before.is_absent:
            return self._arrived(whole._replace(mode=0o755))
        if whole.kind == "file" and path == self.as_file:
            return self._arrived(whole)
        if not whole.kind and path == self.as_file and before.kind != "folder":
            return UNSEEN
        if inside(self.as_file if whole.kind == "file" else self.as_folder, path) is not None:
            owner, _, group = (self.owner or "root").partition(":")
            return _as_folder(before, Entry("present", owner=owner, group=group or owner, at=self.at))
        if whole.kind == "link":
            return UNSEEN
        if whole.kind == "file" or rest is None:
            return before
        found = self.origin(_joined(self.source, rest), hops + 1)
        if found.is_present:
            return self._arrived(found)
        if found.is_absent:
            return found if before.is_absent and (found.source or found.at) else before
        if before.is_present:  # it may be overwritten
            return before._replace(mode=None, is_edited=True) if before.kind == "file" else before
        return UNSEEN._replace(source=found.source if before.is_absent else "")

    def _arrived(self, entry: Entry) -> Entry:
        entry = entry._replace(at=self.at)
        if self.owner is not None:
            owner, _, group = self.owner.partition(":")
            entry = entry._replace(owner=owner, group=group or owner)
        return entry._replace(mode=changed_mode(entry, self.mode), mode_at=self.at) if self.mode else entry


class Removed(NamedTuple):
    pattern: str
    at: Location

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        if before.is_absent or below(path, self.pattern) is None or ("*" in self.pattern and "/." in path):
            return before
        return ABSENT._replace(at=self.at)


class Altered(NamedTuple):
    """`chmod`, `chown`, or an edit in place. An unknown part of the pattern may stand for any folders."""

    pattern: str
    at: Location
    is_recursive: bool = False
    mode: str = ""
    owner: str = ""  # `user`, `user:group` or `:group`
    edits: bool = False
    is_sure: bool = True

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        is_vague = UNKNOWN in self.pattern
        if is_vague:
            pattern = self.pattern.replace(UNKNOWN, "*")
            rest = "" if fnmatchcase(path, pattern) or fnmatchcase(path, pattern + "/*") else None
        else:
            rest = below(path, self.pattern)
        if before.is_absent or rest is None or (rest and not self.is_recursive):
            return before
        is_sure, entry = self.is_sure and not is_vague, before._replace(is_edited=before.is_edited or self.edits)
        if self.mode:
            mode = changed_mode(before, self.mode)
            entry = entry._replace(mode=mode if is_sure or mode == before.mode else None, mode_at=self.at)
        if self.owner:
            owner, colon, group = self.owner.partition(":") if is_sure else (UNKNOWN, ":", UNKNOWN)
            group = group or owner if colon else entry.group
            entry = entry._replace(owner=owner or entry.owner, group=group, mode_at=self.at)
        return entry


class Filled(NamedTuple):
    """Files that are not followed may have appeared in a folder, or as that very path."""

    pattern: str
    spares: Callable[[str], object] = lambda path: False  # the paths that it is known not to make
    at: Location | None = None  # the line to show for those

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        if before.is_present:
            return before
        folder = posixpath.dirname(self.pattern.partition(UNKNOWN)[0]) if UNKNOWN in self.pattern else self.pattern
        if below(path, folder) is None:
            return UNSEEN if inside(folder, path) is not None else before
        return before._replace(at=before.at or self.at) if self.spares(path) else UNSEEN


class Mounted(NamedTuple):
    """A pod's volume, whose files are not known."""

    folder: str

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        return UNSEEN if below(path, self.folder) is not None else Filled(self.folder).apply(path, before, hops)


class Restored(NamedTuple):
    """A mount is taken away, and what it covered is there again."""

    folder: str
    origin: Origin

    def apply(self, path: str, before: Entry, hops: int) -> Entry:
        return before if inside(path, self.folder) is None else self.origin(path, hops)


def changed_mode(entry: Entry, setting: str) -> int | None:
    """By `chmod`'s rules, under the usual umask."""
    if re.fullmatch(r"[0-7]{1,5}", setting):
        return int(setting, 8) & 0o777
    mode = entry.mode
    for clause in setting.split(","):
        if mode is None or not (parts := re.fullmatch(r"([ugoa]*)((?:[-+=][rwxXstugo]*)+)", clause)):
            return None
        whose = sum({_WHOSE[letter] for letter in parts[1].replace("a", "ugo")}) or 0o755
        for operator, letters in re.findall(r"([-+=])(\w*)", parts[2]):
            values = {"r": 4, "w": 2, "x": 1, "X": int(entry.kind == "folder" or bool(mode & 0o111))}
            values |= {"u": mode >> 6 & 7, "g": mode >> 3 & 7, "o": mode & 7}
            bits = 0
            for letter in letters:
                bits |= values.get(letter, 0) * 0o111 & whose
            mode = mode & ~bits if operator == "-" else (mode & ~whose if operator == "=" else mode) | bits
    return mode


_WHOSE = {"u": 0o700, "g": 0o070, "o": 0o007}


def _as_folder(before: Entry, maker: Entry) -> Entry:
    """A folder that is made unless it is there."""
    if before.is_absent:
        return maker._replace(kind="folder", target="", mode=maker.mode if maker.kind == "folder" else 0o755)
    if before.is_present:
        return before
    is_alike = before.owner == maker.owner and maker.mode in (before.mode, None, 0o644)
    return (before if is_alike else UNSEEN)._replace(state="present", kind="folder")


def _joined(folder: str, rest: str) -> str:
    return posixpath.join(folder, rest) if rest else folder

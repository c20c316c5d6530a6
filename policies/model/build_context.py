"""The folder that a build is given, and what its `.dockerignore` keeps out."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from policies.model.files import FileIndex, join
from policies.model.source import Value

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class Ignore(NamedTuple):
    """It is not `.gitignore`: every pattern starts at the context's root, and the last match wins."""

    folder: str = ""
    lines: tuple[Value, ...] = ()

    def __call__(self, path: str) -> bool:
        return self.excluding(path) is not None

    def excluding(self, path: str) -> Value | None:
        """The line that keeps a path of the repository out of the build."""
        inner = path[len(self.folder) :].lstrip("/")
        last = next((line for line in reversed(self.lines) if inner and _matcher(line.text)(inner)), None)
        return last if last and last.text[0] != "!" else None


class Context(NamedTuple):
    files: FileIndex
    folder: str
    ignores: Ignore = Ignore()

    def matching(self, source: str) -> list[str]:
        """The files and folders that a source names."""
        return matching(self.files, self.folder, within_context(source))

    def sends(self, path: str) -> bool:
        """A `!` line can bring back part of an ignored folder."""
        return not self.ignores(path) or not all(self.ignores(inner) for inner in self.files.under(path))


def within_context(source: str) -> str:
    """Docker reads `/a` and `../a` as `a`."""
    return posixpath.normpath("/" + source.lstrip("/"))[1:]


def has_wildcard(pattern: str) -> bool:
    return bool(set(pattern) & set("*?["))


def matching(files: FileIndex, folder: str, pattern: str) -> list[str]:
    found = [folder]
    for part in filter(None, pattern.split("/")):
        if has_wildcard(part):
            found = [child for above in found for child in children(files, above, part)]
        else:
            found = [join(above, part) or "" for above in found]
    return [path for path in found if files.is_file(path) or files.is_folder(path)]


def children(files: FileIndex, folder: str, pattern: str = "*") -> list[str]:
    names = dict.fromkeys(path[len(folder) :].lstrip("/").partition("/")[0] for path in files.under(folder))
    return [posixpath.join(folder, name) for name in names if fnmatchcase(name, pattern.replace("[^", "[!"))]


@cache
def _matcher(line: str) -> Callable[[str], object]:
    """A pattern that matches a folder matches all that is in it."""
    pattern = posixpath.normpath(line.removeprefix("!").strip()).lstrip("/")
    tokens = re.findall(r"\*\*/?|\\.|\[[^\]]+\]|.", re.sub(r"(\*\*/)+", "**/", pattern))
    pieces = (_WILDCARDS.get(token) or (token if len(token) > 2 else re.escape(token[-1])) for token in tokens)
    try:
        return re.compile("".join(pieces) + "(?:/|$)").match
    except re.error:
        return lambda path: False

"""Paths in an image. The folders that are named for a version or a hash are given a single spelling."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from policies.model.source import UNKNOWN

LIBRARY = "lib/python3/site-packages"


@lru_cache(maxsize=4096)
def canonical(path: str) -> str:
    path = re.sub(r"/lib(?:64)?/python[^/]*", "/lib/python3", posixpath.normpath(path))
    path = re.sub(r"/virtualenvs/[^/*]+", "/virtualenvs/project-hash", path)
    return re.sub(r"(/versions/node/)[^/]+", r"\1v", path).replace("/dist-packages", "/site-packages")


def below(path: str, pattern: str) -> str | None:
    """What is left of `path` under the folder `pattern`, or None. An unknown part of the pattern matches any name."""
    if not ("*" in pattern or "?" in pattern or "[" in pattern or UNKNOWN in pattern):
        return inside(path.rstrip("/"), pattern.rstrip("/"))
    parts, wanted = path.rstrip("/").split("/"), pattern.rstrip("/").replace(UNKNOWN, "*").split("/")
    if len(parts) < len(wanted) or not all(map(fnmatchcase, parts, wanted)):
        return None
    return "/".join(parts[len(wanted) :])


def inside(path: str, folder: str) -> str | None:
    """As `below`, for a folder that is no pattern."""
    if not path.startswith(folder):
        return None
    rest = path[len(folder.rstrip("/")) :]
    return rest[1:] if rest[:1] in ("", "/") else None


def top(path: str) -> str:
    """The folder that a user would name for an install: `/root/.local`, and not its `bin`."""
    return re.sub(rf"(?:/project-hash|/v)?(?:/bin|/{LIBRARY})$", "", path).replace(UNKNOWN, "…") or path

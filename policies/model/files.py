"""Which files the repository has, and what each is for."""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal, NamedTuple

from policies.model.source import Location
from policies.patterns import lazy_pattern

Purpose = Literal["deployed", "test", "example", "vendored"]
MANIFEST_SUFFIXES = (".yaml", ".yml", ".json")

_VENDORED = lazy_pattern(r"(?:^|/)(?:node_modules|vendor|_vendor|third[_-]party|site-packages|\.?venv)/")
# `overlays/test` is an environment, and `.github/workflows/test.yml` a pipeline; neither is a test.
_ENVIRONMENT = lazy_pattern(
    r"(?:^|/)(?:overlays|envs?|environments|clusters|k8s|kubernetes|deploy|\.github/\w+)/(?!testdata/|fixtures/)[^/]+"
)
_TEST = lazy_pattern(
    r"(?:^|/)(?:tests?|testing|__tests__|__mocks__|spec|e2e|cypress|test[-_]?(?:data|files|resources)[^/]*|_*fixtures_*"
    r"|[^/]+[-_.]tests?)/"
    r"|(?:^|/)(?:test_[^/]+\.\w+|tests?\.py|conftest\.py|[^/]+(?:_test|\.test|\.spec|_spec)\.\w+|[^/]+Tests?\.\w+)$"
)
_EXAMPLE = lazy_pattern(
    r"(?:^|/)_?(?:examples?|samples?|docs?|docs_src|tutorials?)/"
    r"|[./_-](?:example|sample|template|dist|tmpl)(?:\.\w+)?$"
)
_FOR_DEVELOPMENT = ("dev", "development", "devcontainer", "debug", "local", "test", "tests")


class CheckedOut(NamedTuple):
    """A file as a fresh checkout on Linux has it."""

    data: bytes
    converted_at: Location | None = None  # the line of .gitattributes that gives it CRLF


class FileIndex:
    """Paths are relative to the repository's root, which is itself the folder `""`."""

    def __init__(self, paths: Iterable[str], project: str = "", ignores: Callable[[str], bool] | None = None) -> None:
        self.paths = sorted(paths)
        self.project = project  # the folder being checked: its own name says nothing about its files' purpose
        self.deployed: set[str] = set()  # asked about, or seen to be deployed, whatever their names suggest
        self.is_executable: Callable[[str], bool | None] = lambda path: None
        self.checked_out: Callable[[str], CheckedOut | None] = lambda path: None
        self._known = frozenset(self.paths)
        self._ignores = ignores

    def is_file(self, path: str) -> bool:
        return path in self._known

    def is_folder(self, path: str) -> bool:
        first = bisect_left(self.paths, path + "/")
        return not path or (first < len(self.paths) and self.paths[first].startswith(path + "/"))

    def may_exist(self, path: str) -> bool:
        """Also true for what git does not hold: ignored files, and those in a submodule or behind a link."""
        return (
            self.is_folder(path)
            or any(self.is_file(above) for above in (path, *parents(path)))
            or bool(self._ignores and self._ignores(path))
        )

    def under(self, folder: str) -> list[str]:
        if not folder:
            return self.paths
        return self.paths[bisect_left(self.paths, folder + "/") : bisect_left(self.paths, folder + "0")]

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def purpose(self, path: str) -> Purpose:
        if path in self.deployed:
            return "deployed"
        inner = path.removeprefix(self.project + "/") if self.project else path
        if _VENDORED.search(inner):
            return "vendored"
        if _TEST.search(_ENVIRONMENT.sub("/_", inner)):
            return "test"
        return "example" if _EXAMPLE.search(inner) else "deployed"

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self.paths:
            by_name.setdefault(posixpath.basename(path), []).append(path)
        return by_name


def names_development(name: str, *also: str) -> bool:
    """Whether a Dockerfile's path, or a stage's name, has a word that says it is not for production."""
    words = re.split(r"[/._-]", name.lower())
    return any(word in _FOR_DEVELOPMENT or word in also for word in words)


def parents(path: str) -> list[str]:
    """The folders above `path`, nearest first, ending with the root."""
    parts = path.split("/")
    return ["/".join(parts[:count]) for count in range(len(parts) - 1, -1, -1)]


def join(folder: str, path: str) -> str | None:
    """`path` as seen from `folder`, or None if that leaves the repository."""
    joined = posixpath.normpath(posixpath.join(folder, path))
    if joined.startswith(("/", "../")) or joined == "..":
        return None
    return "" if joined == "." else joined


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder + "/")


def matches_path(pattern: str, path: str) -> bool:
    """A path in gate.yaml names a file, a folder, or a glob whose `*` also crosses folders."""
    return is_inside(path, pattern) or fnmatchcase(path, pattern) or fnmatchcase(path, pattern + "/*")


def owner(projects: Iterable[str], path: str) -> str:
    """The innermost of these folders that holds `path`, or the root."""
    return max((folder for folder in projects if is_inside(path, folder)), key=len, default="")

"""The bytes of a repository: on disk, at a git revision, or with some files laid over it."""

import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from gate.errors import CannotCheck
from policies.model.files import join, parents

MAX_FILE_BYTES = 256 * 2**20
_NEVER_SOURCE = {".git", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".mypy_cache", ".terraform"}


class Files:
    def __init__(
        self, paths: Iterable[str], read: Callable[[str], bytes], target: Callable[[str], str | None] = lambda _: None
    ) -> None:
        self.paths = frozenset(paths)
        self.read = read  # raises CannotCheck
        self.target = target  # of a link that stays within the repository
        self.is_executable: Callable[[str], bool | None] = lambda path: None
        # Whether git turns the file's CRLF into LF as it commits, given whether .gitattributes calls it text.
        self.commits_as_lf: Callable[[str, bool], bool] = lambda path, is_text: is_text
        self._ignore_patterns = cache(self._read_ignore_patterns)

    def overlaid(self, contents: Mapping[str, bytes]) -> "Files":
        files = Files(
            self.paths | contents.keys(),
            lambda path: contents[path] if path in contents else self.read(path),
            self.target,
        )
        files.is_executable = lambda path: self.is_executable(path) if path in self.paths else None
        files.commits_as_lf = lambda path, is_text: is_text if path in contents else self.commits_as_lf(path, is_text)
        return files

    def ignores(self, path: str) -> bool:
        """Whether a .gitignore names `path`: such a file is made by a build, or kept by hand."""
        return any(
            self._ignore_patterns(folder)(path[len(folder) :].lstrip("/") + ending)
            for folder in parents(path)
            if posixpath.join(folder, ".gitignore") in self.paths
            for ending in ("", "/")
        )

    def _read_ignore_patterns(self, folder: str) -> Callable[[str], bool]:
        from pathspec import GitIgnoreSpec

        try:
            lines = self.read(posixpath.join(folder, ".gitignore")).decode("utf-8-sig", "replace").splitlines()
            return GitIgnoreSpec.from_lines(lines).match_file
        except (CannotCheck, ValueError):
            return lambda path: True  # which files it names is unknown, so any may be


def on_disk(root: str, paths: Iterable[str]) -> Files:
    real_folder = cache(lambda folder: os.path.realpath(os.path.join(root, folder)))

    def read(path: str) -> bytes:
        folder, name = posixpath.split(path)
        real = os.path.join(real_folder(folder), name)
        real = os.path.realpath(real) if os.path.islink(real) else real
        if not real.startswith(os.path.join(root, "")) or ".git" in real[len(root) :].split(os.sep):
            raise CannotCheck("it is a link to something outside the repository")
        if not os.path.isfile(real):
            raise CannotCheck("it is not a file, or is a link to nothing")
        try:
            refuse_oversized(os.path.getsize(real))
            with open(real, "rb") as file:
                return file.read()
        except OSError as error:
            raise CannotCheck(error.strerror) from error

    def target(path: str) -> str | None:
        link = os.path.join(root, path)
        return join("", os.path.relpath(os.path.realpath(link), root)) if os.path.islink(link) else None

    def is_executable(path: str) -> bool | None:
        try:
            return bool(os.stat(os.path.join(root, path)).st_mode & 0o100) if os.name == "posix" else None
        except OSError:
            return None

    files = Files(paths, read, target)
    files.is_executable = is_executable
    return files


def refuse_oversized(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise CannotCheck(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB")


def walk(root: str, folder: str = "") -> list[str]:
    """The files under a folder that git does not list."""
    paths = []
    for current, folders, names in os.walk(os.path.join(root, folder)):
        links = [name for name in folders if os.path.islink(os.path.join(current, name))]
        folders[:] = [name for name in folders if name not in _NEVER_SOURCE]
        paths += [os.path.relpath(os.path.join(current, name), root).replace(os.sep, "/") for name in names + links]
    return paths

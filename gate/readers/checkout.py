"""Finds the repository, and lists its files in the work tree or at a revision."""

import os
import posixpath
from collections.abc import Iterable

from gate.clients.git import Revision, work_tree_files
from gate.errors import CannotCheck
from gate.readers.files import Files, on_disk, refuse_oversized, walk
from policies.model.files import is_inside, join

_LINK, _SUBMODULE = "120000", "160000"
SPEC_NAMES = ("gate.yaml", "gate.yml")


def find_root(start: str) -> str:
    """The work tree around `start`, or else the nearest folder with a gate.yaml, or else `start` itself."""
    folders = [os.path.realpath(start)]
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    marked = (
        folder
        for names in ((".git",), SPEC_NAMES)
        for folder in folders
        if any(os.path.exists(os.path.join(folder, name)) for name in names)
    )
    return next(marked, folders[0])


def work_tree(root: str, wanted: Iterable[str] = ()) -> Files:
    """`wanted` files and folders are listed even if git ignores them."""
    try:
        paths = work_tree_files(root) if os.path.exists(os.path.join(root, ".git")) else _not_ignored(root)
    except CannotCheck:  # CI containers often have no git, or one that distrusts the checkout's owner
        paths = _not_ignored(root)
    for path in wanted:
        if not os.path.isdir(os.path.join(root, path)):
            paths.add(path)
        elif not any(is_inside(listed, path) and listed != path for listed in paths):
            paths = paths - {path} | set(walk(root, path))
    return on_disk(root, paths)


def at_revision(revision: Revision) -> Files:
    def read(path: str, links: int = 0) -> bytes:
        entry = revision.entries.get(path)
        if not entry or entry.mode == _SUBMODULE or links > 8:
            raise CannotCheck("it is not a file, or is a link to nothing")
        if entry.mode == _LINK:
            return read(target(path) or "", links + 1)
        data = revision.read(entry)
        refuse_oversized(len(data))
        return data

    def target(path: str) -> str | None:
        entry = revision.entries.get(path)
        is_link = entry and entry.mode == _LINK
        return join(posixpath.dirname(path), os.fsdecode(revision.read(entry))) if entry and is_link else None

    return Files(revision.entries, read, target)


def _not_ignored(root: str) -> set[str]:
    everything = on_disk(root, walk(root))
    return {path for path in everything.paths if not everything.ignores(path)}

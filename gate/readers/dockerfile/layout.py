"""Where `COPY` and bind mounts put the repository's files."""

import posixpath
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from policies.model.files import FileIndex, is_inside, join
from policies.model.image import Copy
from policies.model.shell import Place
from policies.model.source import UNKNOWN


class Context(NamedTuple):
    files: FileIndex
    folder: str
    ignores: Callable[[str], bool] = lambda path: False

    def matching(self, source: str) -> list[str]:
        """The files and folders that a source names. Docker reads `/a` and `../a` as `a`."""
        return _matching(self.files, self.folder, posixpath.normpath("/" + source.lstrip("/"))[1:])

    def sends(self, path: str) -> bool:
        """A `!` line can bring back part of an ignored folder."""
        return not self.ignores(path) or not all(map(self.ignores, self.files.under(path)))


def placed(copy: Copy, context: Context, origin: Place | None) -> Iterator[tuple[str, str]]:
    """The mounts that `copy` adds, from the context or from the stage that has the files of `origin`."""
    if UNKNOWN in copy.destination or copy.image:
        return
    for source in copy.sources:
        if origin is None:
            paths = filter(context.sends, context.matching(source))
            found = [(path[len(context.folder) :], path) for path in paths]
        else:
            found = list(_in_stage(source, origin, context.files))
        for name, path in found:
            yield copy.landing(name, is_folder=not context.files.is_file(path)), path
        for mount, path in origin.mounts if origin else ():
            if mount != source and is_inside(mount, source.rstrip("/")):
                yield posixpath.join(copy.landing(source, is_folder=True), posixpath.relpath(mount, source)), path


def _in_stage(source: str, origin: Place, files: FileIndex) -> Iterator[tuple[str, str]]:
    for mount, path in origin.mounts:
        if is_inside(source, mount.rstrip("/")):
            for found in _matching(files, path, source[len(mount) :].lstrip("/")):
                yield posixpath.join(mount, found[len(path) :].lstrip("/")).rstrip("/"), found
        elif source.count("/") == mount.count("/") and fnmatchcase(mount, source):
            yield mount, path


def _matching(files: FileIndex, folder: str, pattern: str) -> list[str]:
    found = [folder]
    for part in filter(None, pattern.split("/")):
        if set(part) & set("*?["):
            found = [child for above in found for child in _children(files, above, part)]
        else:
            found = [join(above, part) or "" for above in found]
    return [path for path in found if files.is_file(path) or files.is_folder(path)]


def _children(files: FileIndex, folder: str, pattern: str) -> list[str]:
    names = dict.fromkeys(path[len(folder) :].lstrip("/").partition("/")[0] for path in files.under(folder))
    return [posixpath.join(folder, name) for name in names if fnmatchcase(name, pattern.replace("[^", "[!"))]

"""Where `COPY` and bind mounts put the repository's files."""

import posixpath
from collections.abc import Iterator
from fnmatch import fnmatchcase

from policies.model.build_context import Context, matching
from policies.model.files import FileIndex, is_inside
from policies.model.image import Copy
from policies.model.shell import Place
from policies.model.source import UNKNOWN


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
            for found in matching(files, path, source[len(mount) :].lstrip("/")):
                yield posixpath.join(mount, found[len(path) :].lstrip("/")).rstrip("/"), found
        elif source.count("/") == mount.count("/") and fnmatchcase(mount, source):
            yield mount, path

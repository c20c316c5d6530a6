"""Follows a project whose folder a change has moved, so that it is still held against its own past."""

import posixpath
from collections import Counter

from gate.readers.files import Files
from gate.workflows.projects import projects_under
from policies.model.files import FileIndex, is_inside


def with_moves(base: Files, head: Files) -> Files:
    """The base, with each such project in its new place."""
    old, now = FileIndex(base.paths), FileIndex(head.paths)
    was_at = {path: path for path in base.paths}
    for folder in projects_under(base, ""):
        inner = [path.removeprefix(folder) for path in old.under(folder)] if not now.is_folder(folder) else []
        alike = Counter(
            path.removesuffix(rest)
            for rest in inner
            for path in now.named(posixpath.basename(rest))
            if path.endswith(rest) and path not in base.paths
        )
        for moved, shared in alike.most_common(1):
            if 2 * shared >= len(inner):
                was_at = {path: source for path, source in was_at.items() if not is_inside(path, folder)}
                was_at |= {moved + rest: folder + rest for rest in inner}
    files = Files(was_at, lambda path: base.read(was_at.get(path, path)), base.target)
    files.is_executable = lambda path: base.is_executable(was_at.get(path, path))
    files.commits_as_lf = base.commits_as_lf
    return files

"""A path that a stage lacks: why, and whether the real context may have brought it all the same."""

import posixpath

from policies.model.building.artefacts import is_made_first
from policies.model.contents.tree import Entry
from policies.model.files import is_inside
from policies.model.image import Dockerfile
from policies.model.repository import Model
from policies.model.shell import Place
from policies.model.source import Location


def is_excused(model: Model, dockerfile: Dockerfile, place: Place, path: str) -> bool:
    files, name = model.files, posixpath.basename(path)
    would_be = [one for one in place.candidates(path) if not files.is_file(one) and not files.is_folder(one)]
    if any(is_made_first(model, one) for one in would_be or [name][: not files.named(name)]):
        return True
    if any(build.context is not None for build in dockerfile.builds):
        return False
    # The context is a guess. A whole folder was copied, which may have been another; or nothing came from this one.
    folders = [source for _, source in place.mounts if source == dockerfile.context]
    is_alone = not any(is_inside(one, dockerfile.context) and "ockerfile" not in one for one in files.paths)
    is_elsewhere = any(one.endswith(f"/{name}") or f"/{name}/" in f"/{one}" or one == name for one in files.paths)
    return is_alone or bool(folders and would_be and is_elsewhere and dockerfile.context)


def sides_of(dockerfile: Dockerfile, entry: Entry) -> list[Location]:
    if line := entry.source and dockerfile.ignores.excluding(entry.source):
        return [line.at.labelled("kept out of the context here")]
    return [entry.at.labelled("it is gone after this")] if entry.at else []

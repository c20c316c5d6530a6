"""A project is a folder with a gate.yaml, or the repository's root."""

import posixpath
from collections.abc import Collection

from gate.errors import CannotCheck, UsageError
from gate.readers.checkout import SPEC_NAMES
from gate.readers.files import Files
from gate.readers.reading import decode
from policies.model.files import FileIndex, is_inside, parents
from policies.model.source import Text
from policies.model.spec import Spec
from policies.registry import GROUPS, rule_ids


def spec_path(files: Files, folder: str) -> str | None:
    return next((path for name in SPEC_NAMES if (path := posixpath.join(folder, name)) in files.paths), None)


def project_of(files: Files, path: str) -> str:
    return next((folder for folder in (path, *parents(path)) if spec_path(files, folder)), "")


def projects_under(files: Files, folder: str) -> list[str]:
    """A gate.yaml among tests or examples makes no project, unless it is asked for by its own folder."""
    index = FileIndex((path for path in files.paths if path.endswith(SPEC_NAMES)), folder)
    specs = (path for name in SPEC_NAMES for path in index.named(name) if is_inside(path, folder))
    found = (posixpath.dirname(path) for path in specs if index.purpose(path) == "deployed" and ".github/" not in path)
    return sorted(set(found))


def owner(projects: Collection[str], path: str) -> str:
    return max((folder for folder in projects if is_inside(path, folder)), key=len, default=min(projects, key=len))


def spec_of(files: Files, path: str | None) -> Spec:
    if path is None:
        return Spec()
    try:
        return spec_in(decode(files.read(path), path))
    except CannotCheck as error:
        raise UsageError(f"{path}: {error}") from error


def spec_in(text: Text) -> Spec:
    from gate.readers.spec import check_rule_names, load_spec, read_spec

    root = load_spec(text)
    check_rule_names(root, [*GROUPS, *rule_ids()])
    return read_spec(root)

"""Finds the files that declare packages, and reads those of one folder together."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from gate.readers.packages.gathering import Gathering
from gate.readers.packages.requirement import is_for_development
from gate.readers.packages.requirements_file import read_requirements
from gate.readers.reading import Reading
from policies.model.packages import UNREADABLE, PackageSet
from policies.model.source import Location
from policies.patterns import lazy_pattern

_REQUIREMENTS = lazy_pattern(r"(?:^|/)(?:[^/]*requirements[^/]*|(?:requirements|reqs)/[^/]+)\.(?:txt|in|pip|lock)$")
_NOT_FOR_PIP = lazy_pattern(
    r"constraint|override|readme|(?<![a-z])(?:apt|apk|deb|rpm|yum|os|system|galaxy|npm)(?![a-z])"
)
# In the order of reading: a lock file needs the lists before it.
_PROJECT_FILES = (
    "pyproject.toml",
    "setup.cfg",
    "setup.py",
    "Pipfile",
    "environment.yml",
    "environment.yaml",
    "pixi.toml",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Pipfile.lock",
)


def declares_packages(path: str) -> bool:
    name = posixpath.basename(path)
    if "req" in path and _REQUIREMENTS.search(path):
        return not _NOT_FOR_PIP.search(name.lower())
    return name in _PROJECT_FILES or (name.startswith("pylock.") and name.endswith(".toml"))


def project_folder(path: str) -> str:
    folder = posixpath.dirname(path)
    return posixpath.dirname(folder) if posixpath.basename(folder) in ("requirements", "reqs") else folder


def read_projects(reading: Reading, paths: Iterable[str]) -> Iterator[PackageSet]:
    by_folder: dict[str, list[str]] = {}
    for path in sorted(paths, key=_order):
        by_folder.setdefault(project_folder(path), []).append(path)
    for folder, own in sorted(by_folder.items()):
        into = Gathering(reading, folder)
        for path in own:
            failures = len(reading.unverified)
            with reading.guard(path):
                _reader(posixpath.basename(path))(into, path)
            if len(reading.unverified) > failures:
                into.lose_sight(Location(path), UNREADABLE)
        if into.seen or into.declared or into.locked or into.scripts or into.name or into.includes or into.unknown:
            yield into.finish("project", Location(own[0]))


def _order(path: str) -> tuple[int, bool, bool, int, str]:
    """Requirements files come after pyproject.toml and before setup.py; a source before what is compiled from it."""
    name = re.sub(r"^pylock\..*", "pylock.toml", posixpath.basename(path))
    rank = _PROJECT_FILES.index(name) * 2 if name in _PROJECT_FILES else 1
    return rank, is_for_development(name), not name.endswith(".in"), len(name), path


def _reader(name: str) -> Callable[[Gathering, str], None]:
    if name in ("pyproject.toml", "Pipfile"):
        from gate.readers.packages.pyproject import read_pipfile, read_pyproject

        return read_pipfile if name == "Pipfile" else read_pyproject
    if name in ("setup.cfg", "setup.py"):
        from gate.readers.packages.setuptools import read_setup_cfg, read_setup_py

        return read_setup_py if name == "setup.py" else read_setup_cfg
    if name in ("environment.yml", "environment.yaml", "pixi.toml"):
        return _read_conda
    if name in _PROJECT_FILES or name.startswith("pylock."):
        from gate.readers.packages.locks import read_lock, read_pipfile_lock

        return read_pipfile_lock if name == "Pipfile.lock" else read_lock
    return lambda into, path: read_requirements(into, path, is_for_development(name))


def _read_conda(into: Gathering, path: str) -> None:
    if (text := into.reading.text(path)) and re.search(r"(?m)^\[?dependencies\b", text.value):
        into.lose_sight(text.at, "installs with conda")

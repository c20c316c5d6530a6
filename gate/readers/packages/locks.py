"""Lock files: uv.lock, poetry.lock, pdm.lock, pylock.toml and Pipfile.lock."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from gate.readers.packages.gathering import Gathering
from gate.readers.packages.requirement import is_for_development
from gate.readers.packages.toml import read_toml
from policies.model.packages import Requirement, normalise
from policies.model.source import Location, Text


class _Entry(NamedTuple):
    name: str
    version: str
    needs: tuple[str, ...]  # with those of its extras
    local: bool  # a folder of the repository
    elsewhere: bool


def read_lock(into: Gathering, path: str) -> None:
    """Read after the project's own lists, which tell what is there for development only."""
    if not (toml := read_toml(into, path)):
        return
    entries = []
    with _expecting_packages(into, path):
        entries = [_entry(package) for package in toml.data.get("package") or toml.data.get("packages", ())]
    roots = {entry.name for entry in entries if entry.local} | {found.name for found in into.declared if not found.dev}
    # A lock need not record who asked for what, and pylock.toml may record only some of it.
    tells = roots and not posixpath.basename(path).startswith("pylock")
    dev_roots = {found.name for found in into.declared if found.dev}
    dev_only = _reached(entries, dev_roots) - _reached(entries, roots) if tells else set()
    lines = _lines(toml.text, r'\nname = "([^"]+)"')
    for entry in entries:
        at, dev = lines.get(entry.name, toml.text.at), entry.name in dev_only
        into.locked.append(Requirement(entry.name, at, (), entry.version, dev, entry.elsewhere))


def read_pipfile_lock(into: Gathering, path: str) -> None:
    if not (text := into.reading.source(path)):
        return
    try:
        categories = json.loads(text.value)
    except json.JSONDecodeError as error:
        into.refuse("the file is not valid JSON", "Make it again with `pipenv lock`.", text.locate(error.pos))
        return
    into.reading.count("requirements", path)
    lines = _lines(text, r'"([\w.-]+)": \{')
    with _expecting_packages(into, path):
        for category in sorted(categories.keys() - {"_meta"}):
            for written, details in categories[category].items():
                name, version = normalise(written), details.get("version", "")
                dev = is_for_development(category)
                into.locked.append(Requirement(name, lines.get(name, text.at), (), version, dev, not version))


@contextmanager
def _expecting_packages(into: Gathering, path: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, KeyError, TypeError):
        into.refuse(
            "the file does not list packages as a lock file does", "Make it again with its tool.", Location(path)
        )


def _entry(package: dict[str, Any]) -> _Entry:
    source, version = package.get("source", {}), package.get("version")
    local = "editable" in source or "virtual" in source or "directory" in source
    elsewhere = local or bool(source.keys() & {"git", "url", "path"} and source.get("type") != "legacy")
    extras = package.get("optional-dependencies", {})
    needs = [
        *_names(package.get("dependencies", ())),
        *(name for extra in extras if not (local and is_for_development(extra)) for name in _names(extras[extra])),
    ]
    return _Entry(normalise(package["name"]), f"=={version}" if version else "", tuple(needs), local, elsewhere)


def _names(dependencies: Any) -> Iterator[str]:
    """uv lists tables, PDM lists requirements, and Poetry has a table by name."""
    for dependency in dependencies:
        yield normalise(dependency["name"] if isinstance(dependency, dict) else re.split(r"[^\w.-]", dependency)[0])


def _reached(entries: list[_Entry], roots: set[str]) -> set[str]:
    needs: dict[str, list[str]] = {}
    for entry in entries:
        needs.setdefault(entry.name, []).extend(entry.needs)
    reached, waiting = set(roots), list(roots)
    while waiting:
        new = set(needs.get(waiting.pop(), ())) - reached
        reached |= new
        waiting += new
    return reached


def _lines(text: Text, pattern: str) -> dict[str, Location]:
    matches = reversed(list(re.finditer(pattern, text.value)))
    return {normalise(match[1]): text.locate(match.start(1), len(match[1])) for match in matches}

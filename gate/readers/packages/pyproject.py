"""pyproject.toml, in the forms of PEP 621, dependency groups, Poetry, PDM and uv; and Pipfile."""

import posixpath
import re
from typing import Any

from gate.readers.packages.gathering import Gathering
from gate.readers.packages.requirement import is_for_development, is_link, parse_link, split_extras
from gate.readers.packages.requirements_file import read_requirements
from gate.readers.packages.toml import Toml, read_toml
from policies.model.files import join
from policies.model.packages import Requirement, normalise
from policies.model.source import Value

_GROUPS = (("project", "optional-dependencies"), ("dependency-groups",), ("tool", "pdm", "dev-dependencies"))
_POETRY = ("tool", "poetry")


def read_pyproject(into: Gathering, path: str) -> None:
    if not (toml := read_toml(into, path)):
        return
    into.name = normalise(str(toml.table("project").get("name") or toml.table(*_POETRY).get("name", "")))
    _read_list(into, toml, ("project", "dependencies"), dev=False)
    _read_mapping(into, toml, (*_POETRY, "dependencies"), dev=False)
    for keys in _GROUPS:
        for group in toml.table(*keys):
            _read_list(into, toml, (*keys, group), is_for_development(group))
    for group in toml.table(*_POETRY, "group"):
        _read_mapping(into, toml, (*_POETRY, "group", group, "dependencies"), is_for_development(group))
    _read_mapping(into, toml, (*_POETRY, "dev-dependencies"), dev=True)
    _read_list(into, toml, ("tool", "uv", "dev-dependencies"), dev=True)
    _read_sources(into, toml)
    _read_dynamic(into, toml)
    for keys in (("project", "scripts"), (*_POETRY, "scripts")):
        for name, target in toml.table(*keys).items():
            if isinstance(target, str):
                into.scripts[name] = Value(target, toml.key(*keys, name))


def read_pipfile(into: Gathering, path: str) -> None:
    if toml := read_toml(into, path):
        for category in toml.data:
            if category not in ("source", "requires", "scripts", "pipenv"):
                _read_mapping(into, toml, (category,), is_for_development(category))


def _read_list(into: Gathering, toml: Toml, keys: tuple[str, ...], dev: bool) -> None:
    items = toml.table(*keys[:-1]).get(keys[-1], [])
    if not isinstance(items, list):
        message = f"`{'.'.join(keys)}` is not an array, so the install stops here"
        into.refuse(message, 'Write it as `["name>=1.2", ...]`.', toml.key(*keys))
        return
    for item in items:
        if not isinstance(item, str):
            continue  # `{include-group = ...}`: that group is read by itself
        at = toml.string(item, *keys)
        if local := re.search(r"(?:\$\{PROJECT_ROOT\}|\{root:uri\})/([^#;\s]*)", item):
            into.include(into.folder, local[1], at)
        elif is_link(link := item.removeprefix("-e ")):
            into.declared.append(parse_link(link, at, dev))
        else:
            into.declare(link, at, dev)


def _read_mapping(into: Gathering, toml: Toml, keys: tuple[str, ...], dev: bool) -> None:
    """`name = "^1.2"` or `name = {version = ...}`, as Poetry and Pipenv write them."""
    for name, value in toml.table(*keys).items():
        if name == "python":
            continue
        at = toml.key(*keys, name)
        for choice in value if isinstance(value, list) else [value]:
            details: dict[str, Any] = choice if isinstance(choice, dict) else {"version": choice}
            link = str(details.get("git") or details.get("url") or details.get("file") or "")
            if "path" in details and not is_link(str(details["path"])):
                into.include(into.folder, str(details["path"]), at)
            versions = str(details.get("version", "")).strip().removeprefix("*")
            extras = split_extras(",".join(map(str, details.get("extras", ()))))
            into.declared.append(
                Requirement(normalise(name), at, extras, versions, dev, bool(link or "path" in details))
            )


def _read_sources(into: Gathering, toml: Toml) -> None:
    sources = {normalise(name): (name, source) for name, source in toml.table("tool", "uv", "sources").items()}
    for number, requirement in enumerate(into.declared):
        name, source = sources.get(requirement.name, ("", None))
        if isinstance(source, dict) and "index" not in source:
            into.declared[number] = requirement._replace(elsewhere=True)
            if "path" in source and not is_link(str(source["path"])):
                into.include(into.folder, str(source["path"]), toml.key("tool", "uv", "sources", name))


def _read_dynamic(into: Gathering, toml: Toml) -> None:
    if "dependencies" not in toml.table("project").get("dynamic", ()) or toml.table(*_POETRY, "dependencies"):
        return
    names = toml.table("tool", "setuptools", "dynamic", "dependencies").get("file") or toml.table(
        "tool", "hatch", "metadata", "hooks", "requirements_txt"
    ).get("files", [])
    paths = [join(into.folder, name) for name in ([names] if isinstance(names, str) else names)]
    for path in paths:
        if path and into.reading.index.is_file(path):
            read_requirements(into, path, dev=False, given_to_pip=True)
    beside = (posixpath.join(into.folder, name) for name in ("setup.py", "setup.cfg", "requirements.txt"))
    if not paths and not any(map(into.reading.index.is_file, beside)):
        into.lose_sight(toml.key("project", "dynamic"), "leaves the dependencies to the build")

"""Versions in the files of version managers, and the ranges that projects declare."""

import re
from collections.abc import Iterator

from gate.readers.reading import Reading
from gate.readers.versions.projects import LANGUAGES, Projects, is_auxiliary
from gate.readers.versions.spellings import version_of
from policies.model.source import Text, Value
from policies.model.version import Use, VersionMention

_LINE = r"^[ \t]*([^#\s]+)"
_STRING = r"""[ \t]*=[ \t]*["']([^"'\n]+)["']"""
_IN_TABLE = r"(?:\n(?!\[).*)*?\n[ \t]*"
# A file's name, to the tool, the use and the pattern of each version in it.
_PATTERNS: dict[str, tuple[tuple[str, Use, str], ...]] = {
    ".python-version": (("python", "local", _LINE),),
    ".nvmrc": (("node", "local", _LINE),),
    ".node-version": (("node", "local", _LINE),),
    ".go-version": (("go", "local", _LINE),),
    ".java-version": (("java", "local", _LINE),),
    "runtime.txt": (("python", "local", r"^python-(\S+)"),),
    "Pipfile": (("python", "local", rf"^python_(?:full_)?version{_STRING}"),),
    "pyproject.toml": (
        ("python", "requirement", rf"^[ \t]*requires-python{_STRING}"),
        ("python", "requirement", rf"^\[tool\.poetry\.dependencies\].*{_IN_TABLE}python{_STRING}"),
    ),
    "setup.py": (("python", "requirement", rf"^[^#\n]*\bpython_requires{_STRING}"),),
    "setup.cfg": (("python", "requirement", r"^python_requires *= *(.+)"),),
    "package.json": (
        ("node", "local", r'"volta"\s*:\s*\{[^{}]*?"node"\s*:\s*"([^"]+)"'),
        ("node", "requirement", r'"engines"\s*:\s*\{[^{}]*?"node"\s*:\s*"([^"]+)"'),
    ),
    "go.mod": (("go", "requirement", r"^go[ \t]+(\d[\d.]*)"),),
}
_MANAGERS = (".tool-versions", "mise.toml", ".mise.toml")
_MANAGED = {
    **{tool: tool for tool in (*LANGUAGES, "postgres", "mysql", "mariadb", "kubectl")},
    "nodejs": "node",
    "golang": "go",
}


def names_versions(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in _PATTERNS or name in _MANAGERS


def in_file(reading: Reading, path: str, projects: Projects) -> Iterator[VersionMention]:
    for tool, use, value in _versions(reading, path):
        if tool == "kubectl":
            tool, use = "kubernetes", "kubectl"
        if path.endswith("go.mod"):
            value = value._replace(text=">=" + value.text)
        # npm only warns about `engines`, and Go before 1.21 tries to build with any version.
        strict = use == "requirement" and (tool != "node" or _enforces_engines(reading, path))
        strict &= not re.match(r">=1\.(?:1?\d|20)\b", value.text)
        use = "unsure" if use == "local" and is_auxiliary(projects.files, path) else use
        choice = "" if use == "requirement" else path
        yield VersionMention(tool, value, use, f"`{path}`", projects.of(tool, path), choice, strict=strict)


def set_up_from(reading: Reading, path: str, tool: str) -> list[Value]:
    """What a setup action installs when it is given this file."""
    if path.endswith(("go.mod", "go.work")) and (text := reading.peek(path)):
        return [*_matches(text, "go", r"^toolchain[ \t]+(\S+)"), *_matches(text, "go", r"^go[ \t]+(\S+)")][:1]
    if not names_versions(path):
        return list(_matches(text, tool, _LINE))[:1] if (text := reading.peek(path)) else []
    found = [(use, value) for named, use, value in _versions(reading, path) if named == tool]
    return [value for use, value in found if use == found[0][0]]


def _versions(reading: Reading, path: str) -> Iterator[tuple[str, Use, Value]]:
    if not (text := reading.text(path)):
        return
    name = path.rpartition("/")[2]
    for tool, use, pattern in _PATTERNS.get(name, ()):
        yield from ((tool, use, value) for value in _matches(text, tool, pattern))
    for line in re.finditer(r"(?m)^(\w+)[ \t=]([^#\n]*)", text.value) if name in _MANAGERS else ():
        if tool := _MANAGED.get(line[1], ""):
            listed = text.part(*line.span(2))
            yield from ((tool, "local", value) for value in _matches(listed, tool, r"""([^\s"'=,\[\]{}]+)"""))


def _matches(text: Text, tool: str, pattern: str) -> Iterator[Value]:
    for found in re.finditer(pattern, text.value, re.M):
        if (version := version_of(tool, found[1])) is not None:
            yield Value(version, text.locate(found.start(1), len(found[1])))


def _enforces_engines(reading: Reading, package_json: str) -> bool:
    def beside(name: str) -> str:
        path = package_json.removesuffix("package.json") + name
        text = reading.peek(path) if reading.index.is_file(path) else None
        return text.value if text else ""

    is_yarn_1 = "yarn lockfile v1" in beside("yarn.lock")[:200] and "ignore-engines" not in beside(".yarnrc")
    return is_yarn_1 or bool(re.search(r"(?m)^engine-strict *= *true", beside(".npmrc")))

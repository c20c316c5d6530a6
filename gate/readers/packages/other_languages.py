"""package.json, go.mod and the imports of their languages, which only `packages:` in gate.yaml looks at."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator

from gate.errors import CannotCheck
from gate.readers.reading import Reading
from policies.model.packages import PackageSet, Requirement, normalise
from policies.model.source import Text, Value

_NOT_CODE = r"//.*|/\*[\s\S]*?(?:\*/|\Z)|`[^`]*`|"
_GO_IMPORT = r'"(?P<name>[\w./~-]+)"'
_NODE_IMPORT = (
    r"""\b(?:import|export) type\b[^"']{0,2000}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    r"""|(?<![\w.])(?:from|import|(?:require|import) *\()\s*["'](?P<name>[\w@./-]+)["']"""
)


def read_other_language(reading: Reading, path: str) -> Iterator[PackageSet]:
    if text := reading.text(path):
        declared = _go_modules(text) if path.endswith("go.mod") else _node_packages(text)
        reading.count("requirements", path)
        yield PackageSet("other-language", posixpath.dirname(path), text.at, tuple(declared))


def read_imports(reading: Reading, paths: Iterable[str]) -> Iterator[Value]:
    """Only the files that mention a forbidden package are searched."""
    names = [each.text for each in reading.spec.forbidden_packages]
    for path in paths:
        pattern = _GO_IMPORT if path.endswith(".go") else _NODE_IMPORT if re.search(r"\.[cm]?[jt]sx?$", path) else ""
        text = reading.peek(path) if pattern else None
        if text and any(name in text.value for name in names):
            source = re.split(r"\n(?:func|var|const|type) ", text.value)[0] if path.endswith(".go") else text.value
            found = (each for each in re.finditer(_NOT_CODE + pattern, source, re.M) if each["name"])
            yield from (Value(each["name"], text.locate(each.start("name"), len(each["name"]))) for each in found)


def _node_packages(text: Text) -> Iterator[Requirement]:
    try:
        manifest = json.loads(text.value)
    except json.JSONDecodeError as error:
        raise CannotCheck(f"line {error.lineno} is not valid JSON") from error
    for section in ("dependencies", "optionalDependencies", "devDependencies"):
        for name, versions in manifest.get(section, {}).items():
            offset = text.value.find(f'"{name}"', text.value.find(f'"{section}"')) + 1
            at = text.locate(offset, len(name))
            yield Requirement(normalise(name), at, (), str(versions), section == "devDependencies")


def _go_modules(text: Text) -> Iterator[Requirement]:
    for found in re.finditer(r"(?m)^(?:require)?[ \t]+([^\s(]+) v(\d[\d.]*)\S*[ \t]*$", text.value):
        yield Requirement(normalise(found[1]), text.locate(found.start(1), len(found[1])), (), f"=={found[2]}")

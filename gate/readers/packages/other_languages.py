"""package.json and go.mod, which only `packages:` in gate.yaml looks at."""

import json
import posixpath
import re
from collections.abc import Iterator

from gate.errors import CannotCheck
from gate.readers.reading import Reading
from policies.model.packages import PackageSet, Requirement, normalise
from policies.model.source import Text


def read_other_language(reading: Reading, path: str) -> Iterator[PackageSet]:
    if text := reading.text(path):
        declared = _go_modules(text) if path.endswith("go.mod") else _node_packages(text)
        reading.count("requirements", path)
        yield PackageSet("other-language", posixpath.dirname(path), text.at, tuple(declared))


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

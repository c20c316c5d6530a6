import ast
from pathlib import Path

import mypy
import pytest

from policies.rules.version.standard_library import ADDED, REMOVED
from tests.policies.rules.version.support import reported

TYPESHED = Path(mypy.__file__).parent / "typeshed/stdlib"
FOUND = [("standard-library", "error", "main.py:1", "Dockerfile:1")]


def image(version, source, **more):
    return {"Dockerfile": f"FROM python:{version}\nCOPY . .\nCMD python main.py\n", "main.py": source, **more}


@pytest.mark.parametrize(
    ("version", "source", "expected"),
    [
        ("3.10", "from datetime import datetime, UTC", FOUND),
        ("3.10.14-slim", "import tomllib", FOUND),
        ("3.13", "from cgi import parse_header", FOUND),
        ("3.11", "from datetime import UTC\nimport cgi", []),
        ("3.10", "try:\n    import tomllib\nexcept ImportError:\n    pass", []),
        ("3.10", "if TYPE_CHECKING:\n    from typing import Self", []),
        ("3", "import cgi", []),
    ],
)
def test_imports(version, source, expected):
    assert reported(image(version, source)) == expected


def test_backport_and_module_that_the_image_does_not_load():
    assert reported(image("3.13", "import cgi", **{"requirements.txt": "legacy-cgi", "old.py": "import imp"})) == []


def test_pin_is_the_one_cause():
    found = reported(image("3.10", "import tomllib", **{"gate.yaml": 'versions: {python: "3.11"}'}))
    assert [rule for rule, *_ in found] == ["pin-drift"]


def span_of(module):
    lines = (line.partition("#")[0].strip() for line in (TYPESHED / "VERSIONS").read_text().splitlines())
    return dict(line.split(": ") for line in lines if line).get(module)


def in_typeshed(name, minor):
    if span := span_of(name):
        first, last = span.split("-")
        return int(first[2:]) <= minor <= int(last[2:] or 99)
    module, _, member = name.rpartition(".")
    path = {"collections.abc": "_collections_abc", "asyncio": "asyncio/*"}.get(module, module)
    stubs = [*TYPESHED.glob(f"{path}.pyi"), *TYPESHED.glob(f"{path}/__init__.pyi")]
    stubs = [stub for stub in stubs if not span_of(inner := f"{module}.{stub.stem}") or in_typeshed(inner, minor)]
    return any(member in defined(ast.parse(stub.read_text()).body, minor) for stub in stubs)


def defined(body, minor):
    for node in body:
        match node:
            case ast.If(ast.Compare(ast.Attribute(attr="version_info"), [operator], [version])):
                holds = ((3, minor) >= ast.literal_eval(version)) == isinstance(operator, ast.GtE)
                yield from defined(node.body if holds else node.orelse, minor)
            case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                yield name
            case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                yield name


@pytest.mark.parametrize("minor", [minor for minor in ADDED if minor > 10])
def test_additions_against_typeshed(minor):
    """typeshed no longer describes the releases before 3.10."""
    names = ADDED[minor].split()
    assert [name for name in names if in_typeshed(name, minor - 1) or not in_typeshed(name, minor)] == []


@pytest.mark.parametrize("minor", REMOVED)
def test_removals_against_typeshed(minor):
    names = REMOVED[minor].split()
    assert [name for name in names if in_typeshed(name, minor) or not in_typeshed(name, minor - 1)] == []

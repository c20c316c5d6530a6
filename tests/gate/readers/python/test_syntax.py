import pytest

from gate.workflows.model import read_model
from tests.support import reading_of

# Python 3.15 compiles each of these.
NEWER = [
    "type Pair[T] = tuple[T, T]",
    "type Id = int",
    "if True: type Id = int",
    "x = 1; type Id = int",
    "type Long[\n    T: (int, str),  # a comment ]\n    *Ts,\n] = list[T]",
    "def first[*Ts, **P, T: int = int](items: list[T]) -> T: ...",
    "async def first[T](item: T): ...",
    "class Box[T](dict[str, T]):\n    def get[U](self): ...",
    "class Box [T]: ...",
    'x = f"{row["id"]}"',
    "x = f'{row['a']!r:>{widths['a']}}'",
    'x = f"{"\\n".join(lines)}"',
    'x = f"{f"{f"{1}"}"}"',
    'x = f"{\n    1 +  # it\'s a comment }\n    2\n}"',
    'x = f"{row["a"]=}" "b" f"{{{row["c"]}}}"',
    'x = rf"\\{row["a"]}\\d"',
    'x = f"{row["a"]:{"<" if left else ">"}{width}}"',
    'x = f"{row["a"]:%Y-%m-%d %H:%M}"',
    'x = f"{a if a != "" else (lambda: "b")()}"',
    'x = f"""{row["""a"""]}\n"""',
    'x = f"{x!r }"',
    'x = f"{x:{y:{z}}}"',
    'x = t"hello {name}"',
    'x = t"hello"',
    "x = Rt'''{a}\n{b!r}'''",
    "try:\n    pass\nexcept KeyError, ValueError:\n    pass",
    "try:\n    pass\nexcept* KeyError, os.error:\n    pass",
    "try:\n    pass\nexcept KeyError, errors(), :\n    pass",
    "try:\n    pass\nexcept KeyError, _Private:\n    pass",
    "lazy import json",
    "lazy from json import dumps",
    "x = [*row for row in rows]",
    "x = {**row for row in rows}",
    "x = sum(*row for row in rows)",
    "x = (*row for row in rows)",
    "match x:\n    case +1:\n        pass",
]


def read(source, path="app/main.py", **beside):
    reading = reading_of({path: source if isinstance(source, bytes) else source.encode(), **beside})
    model = read_model(reading)
    assert reading.unverified == []
    return reading, model


@pytest.mark.parametrize("source", NEWER)
def test_newer_syntax_is_no_fault(source):
    assert read(source + "\n")[0].faults == []


def test_newer_syntax_keeps_lines_and_names():
    _, model = read('type Id[\n  T\n] = int\nx = f"{\n  a["b"]\n}"\nclass Box[T]: ...\nimport yaml\n')
    module = model.code.modules["app/main.py"]
    assert module.names == {"Id", "x", "Box", "yaml"}
    assert module.imports[0].at.line == 8


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("x = 1\ndef f(:\n", 2, "Python cannot read this file"),
        ("def f():\nreturn 1\n", 2, "expected an indented block"),
        ("type Id = int\nx = (1,\n", 2, "never closed"),
        ('x = f"{a b}"\n', 1, "Python cannot read this file"),
        ("x = 1\n<<<<<<< HEAD\nx = 2\n", 2, "invalid syntax"),
        ("```python\nx = 1\n```\n", 1, "invalid syntax"),
        ("def f():\n    await g()\n", 2, "'await' outside async function"),
        ("x = 1\nreturn x\n", 2, "'return' outside function"),
        ("import os\nfrom __future__ import annotations\n", 2, "beginning of the file"),
    ],
)
def test_broken_file_is_refused(source, line, cause):
    (fault,) = read(source)[0].faults
    assert (fault.format, fault.at.line) == ("python", line)
    assert cause in fault.message


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ('print "hello"\n', "Python 2"),
        ("name = {{ cookiecutter.name }}x\n", "template"),
        ("%pip install httpx\n", "notebook"),
        ("# %%\nawait main()\n", "notebook"),
        ("# coding: latin-1\ncafé = 1\n".encode("latin-1"), "UTF-8"),
    ],
)
def test_file_for_another_tool_is_skipped(source, why):
    reading, _ = read(source)
    assert reading.faults == []
    assert why in reading.skipped[0].why


def test_python_newer_than_the_gate_knows_is_skipped():
    reading, _ = read("x = a ?? b\n", **{"gate.yaml": 'versions: {python: "3.19"}\n'})
    assert reading.faults == []
    assert "newer" in reading.skipped[0].why

"""A Python file's syntax tree."""

import ast
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from assertions.versions import parse_versions
from gate.readers.reading import Reading
from policies.model.source import Location

Nodes = dict[type, list[Any]]  # by their class

_KNOWN_SYNTAX = "<3.16"
_NOTEBOOK = r"(?m)^# (?:%%|In\[|COMMAND -|Databricks)|pyodide|pyscript"
_HOLD_NO_NODE = ("ctx", "op", "ops", "type_comment", "attr", "arg", "id", "name", "asname", "module", "level", "kind")
_CHILDREN: dict[type, tuple[str, ...]] = {
    kind: () if kind is ast.Constant else tuple(field for field in kind._fields if field not in _HOLD_NO_NODE)
    for kind in vars(ast).values()
    if isinstance(kind, type) and issubclass(kind, ast.AST)
}
if sys.version_info >= (3, 12):
    _CHILDREN[ast.TypeAlias] = ast.TypeAlias._fields  # its `name` is a node


def parse(reading: Reading, path: str) -> ast.Module | None:
    """The tree of a file of `model.code.modules`. Trees are large, so none is kept: ask only for those you need."""
    text = reading.text(path)
    try:
        return parse_source(text.value) if text else None
    except (SyntaxError, ValueError):
        return None


def parse_source(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return ast.parse(source)
        except SyntaxError:
            from gate.readers.python.newer_syntax import in_older_syntax

            return ast.parse(in_older_syntax(source))


def check_compiles(tree: ast.Module) -> None:
    """The grammar lets through an `await` in a plain function or a `return` outside one. Nothing is run."""
    with warnings.catch_warnings(), suppress(RecursionError):
        warnings.simplefilter("ignore")
        compile(tree, "", "exec", dont_inherit=True)


def report(reading: Reading, path: str, source: str, error: SyntaxError) -> None:
    """Refuses a file that is broken, and skips one that was never meant for Python 3 as it stands."""
    line = "".join(source.split("\n")[(error.lineno or 1) - 1 :][:1])
    has_marks = re.search(r"(?m)\{\{-? ?cookiecutter|^\s*\{%-? ?(?:if|for|raw|set|block)\b", source)
    in_template = re.search(r"\{\{|\{%|(?:^|[/_-])(?:templates?|skeletons?|boilerplates?)/", path)
    if has_marks or in_template or re.search(r"\{\{ ?[\w.]+ ?(?:\||\}\})|\$\{\w|<%|[=\s]@[A-Z_]+@", line):
        reading.skip_file(path, "it is a template")
    elif re.match(r"\s*(?:%%?\w|!\w)", line) or ("outside" in error.msg and re.search(_NOTEBOOK, source)):
        reading.skip_file(path, "it holds notebook commands")
    elif _is_python_2(source, line, error):
        reading.skip_file(path, "it is written in Python 2")
    elif "\ufffd" in line:
        reading.skip_file(path, "it is not in UTF-8")
    elif re.match("(?:iterable|dict) unpacking cannot be used in", error.msg) or _pins_unknown_python(reading):
        reading.skip_file(path, "its syntax is newer than the Python that runs the gate")
    else:
        cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg).partition(". ")[0].rstrip(".?")
        at = Location(path, error.lineno or 1, max(error.offset or 1, 1))
        reading.refuse("python", f"Python cannot read this file: {cause}", "Correct the syntax here.", at)


def _pins_unknown_python(reading: Reading) -> bool:
    pin, known = reading.spec.versions.get("python"), parse_versions(_KNOWN_SYNTAX)
    allowed = parse_versions(pin.text) if pin else None
    return bool(allowed and known and not allowed.overlaps(known))


def _is_python_2(source: str, line: str, error: SyntaxError) -> bool:
    return bool(
        re.match("Missing parentheses in call|leading zeros|multiple exception types", error.msg)
        or re.search(r"""\braise \w+ ?,|\bur["']|\b\d+L\b| <> |\bprint >>|\blambda \(""", line)
        or re.search(r"""\A#!.*python2|(?m:^\s*print ["'])""", source)
    )


def locate(path: str, node: ast.expr | ast.stmt | ast.alias | ast.ExceptHandler) -> Location:
    on_one_line = node.end_lineno == node.lineno and node.end_col_offset
    return Location(path, node.lineno, node.col_offset + 1, on_one_line - node.col_offset if on_one_line else 0)


def collect(roots: Iterable[ast.AST | None]) -> Nodes:
    """Every node at or under `roots`, in less than half the time of `ast.walk`."""
    found: Nodes = defaultdict(list)
    waiting = list(roots)
    for node in waiting:
        kind = type(node)
        found[kind].append(node)
        for field in _CHILDREN.get(kind, ()):
            child = getattr(node, field)
            if type(child) is list:
                waiting += child
            else:
                waiting.append(child)
    return found


def blocks(statement: ast.stmt) -> Iterator[list[ast.stmt]]:
    """The lists of statements directly inside a statement."""
    if isinstance(statement, ast.Match):
        yield from (case.body for case in statement.cases)
    elif hasattr(statement, "body"):
        yield statement.body
        yield from (handler.body for handler in getattr(statement, "handlers", ()))
        yield getattr(statement, "orelse", [])
        yield getattr(statement, "finalbody", [])


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for that expression. What is not a name, as in `f().b.c`, leaves `.b.c`."""
    if type(node) is ast.Attribute:
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if type(node) is ast.Name else ""


def last_name(node: ast.AST | None) -> str:
    return node.attr if type(node) is ast.Attribute else node.id if type(node) is ast.Name else ""


def keyword_value(node: ast.Call | ast.ClassDef, name: str) -> ast.expr | None:
    return next((keyword.value for keyword in node.keywords if keyword.arg == name), None)


def string_of(node: ast.expr | None) -> str:
    """Empty for what is no string literal."""
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


def caught(node: ast.expr | None) -> list[str]:
    """The errors that an `except` names."""
    if isinstance(node, ast.Tuple):
        return [name for item in node.elts for name in caught(item)]
    if isinstance(node, ast.BinOp):  # `except A, B`, as `in_older_syntax` writes it
        return caught(node.left) + caught(node.right)
    return [dotted(node) if node else "BaseException"]


def suppressed(statement: ast.With | ast.AsyncWith) -> list[str]:
    calls = (item.context_expr for item in statement.items if isinstance(item.context_expr, ast.Call))
    return [name for call in calls if last_name(call.func) == "suppress" for arg in call.args for name in caught(arg)]

"""A revision's id and its place in the graph. Only the top of its file is parsed for that."""

import ast
import posixpath
import re
from collections.abc import Sequence
from typing import Any

from gate.readers.migrations.scopes import Module, Modules, parse_module
from gate.readers.migrations.values import OPAQUE, is_known
from gate.readers.python.syntax import locate
from policies.model.database.migration import Operation, Revision, Unloadable
from policies.model.source import Location, Text
from policies.patterns import lazy_pattern

_VARIABLES = ("revision", "down_revision", "depends_on", "branch_labels")
_FIRST_DEFINITION = lazy_pattern(r"\n(?:def|class|async def) |\n@")
_LATER_BINDING = lazy_pattern(r"\n[ \t]*(?:revision|down_revision|depends_on|branch_labels) *[:=,+]")
_DOWNGRADE = lazy_pattern(r"\ndef downgrade\(.*\n(?:(?:[ \t#)].*)?\n)*")
_PLAIN_OPERATION = lazy_pattern(r"\n    (?:with )?op\.\w+\(")


class Unreadable(Exception):
    """Only running the file would tell."""


def read_revision(text: Text, modules: Modules, operations: Sequence[Operation]) -> Revision | Unloadable:
    path, module = text.at.path, _top_of(text)
    places = {name: _place(module, name) for name in _VARIABLES}
    values = {name: _value(module, name, modules) for name in _VARIABLES if name in module.bindings}
    if legacy := re.match(r"([a-f0-9]+)\.py$", posixpath.basename(path)):
        values.setdefault("revision", legacy[1])
    for name in ("revision", "down_revision"):
        if name not in values and (module.has_star_import or re.search(r"globals\(\)[.[]|__getattr__", text.value)):
            raise Unreadable(f"its `{name}` is set out of sight")
        if name not in values:
            return Unloadable(places["revision"], "no revision" if name == "revision" else "no down_revision")
    for name, value in values.items():
        if not is_known(value):
            raise Unreadable(f"its `{name}` is worked out when it runs")
        is_text = isinstance(value, str) if name == "revision" else all(type(one) is str for one in _several(value))
        if not is_text:
            return Unloadable(places[name], "not text", name)
    return Revision(
        values["revision"],
        places["revision"],
        _several(values["down_revision"]),
        _several(values.get("depends_on") or None),
        _several(values.get("branch_labels") or None),
        operations,
        _has_downgrade(text),
        places["down_revision"],
        places["depends_on"],
        places["branch_labels"],
    )


def lacks_upgrade(text: Text) -> bool:
    if "\ndef upgrade(" in text.value or not (module := parse_module(text)):
        return False
    return not (
        "upgrade" in module.bindings or module.has_star_import or re.search(r"globals\(\)|__getattr__", text.value)
    )


def _top_of(text: Text) -> Module:
    first = _FIRST_DEFINITION.search(text.value)
    if first and not _LATER_BINDING.search(text.value, first.start()):
        top = parse_module(Text(text.value[: first.start()], text.at))
        if top and all(_is_literal(top, name) for name in _VARIABLES) and "down_revision" in top.bindings:
            return top
    if not (whole := parse_module(text)):
        raise Unreadable("Python cannot read it")
    return whole


def _is_literal(module: Module, name: str) -> bool:
    return name not in module.bindings or _literal(module.bindings[name]) is not OPAQUE


def _literal(statement: ast.stmt | None) -> Any:
    match statement:
        case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=ast.expr() as value):
            try:
                return ast.literal_eval(value)
            except (ValueError, TypeError):
                pass
    return OPAQUE


def _value(module: Module, name: str, modules: Modules) -> Any:
    if (value := _literal(module.bindings[name])) is not OPAQUE:
        return sorted(value, key=str) if isinstance(value, set) else value
    from gate.readers.migrations.walker import Walker

    return Walker(modules, module, None).constant(ast.Name(name))


def _several(value: Any) -> tuple[str, ...]:
    return tuple(value) if isinstance(value, list | tuple) else () if value is None else (value,)


def _place(module: Module, name: str) -> Location:
    statement = module.bindings.get(name)
    return locate(module.path, statement) if statement else Location(module.path)


def _has_downgrade(text: Text) -> bool:
    found = _DOWNGRADE.search(text.value + "\n")
    if found and _PLAIN_OPERATION.search(found[0]) and "raise" not in found[0]:
        return True
    module = (found and parse_module(Text(found[0], text.at))) or parse_module(text)
    if not module or "downgrade" not in module.bindings:
        return False
    function = module.bindings["downgrade"]
    if not isinstance(function, ast.FunctionDef):
        return True
    if any(isinstance(statement, ast.Raise) for statement in function.body):
        return False
    return not all(map(_does_nothing, function.body))


def _does_nothing(statement: ast.stmt) -> bool:
    match statement:
        case ast.Pass() | ast.Expr(value=ast.Constant()) | ast.Return(value=None | ast.Constant()):
            return True
        case ast.Expr(value=ast.Call(func=function)):
            return bool(re.match(r"(?i)print$|_*log\w*\.|warnings\.", ast.unparse(function)))
    return False

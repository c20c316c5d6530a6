"""Python's operators and pure functions, over values that may be partly unknown."""

import ast
import operator
import posixpath
import re
import textwrap
from collections.abc import Callable
from typing import Any

from gate.readers.migrations.values import OPAQUE, DialectName, as_text, is_known, truth
from policies.model.source import UNKNOWN

_LONGEST_TEXT = 1_000_000
_MOST_ITEMS = 1_000
_DIALECT_CLASSES = {"PGDialect": "postgresql", "MySQLDialect": "mysql", "SQLiteDialect": "sqlite"}
_TEXT_METHODS = (
    *("lower", "upper", "strip", "lstrip", "rstrip", "replace", "split", "rsplit", "splitlines", "title"),
    *("capitalize", "removeprefix", "removesuffix", "partition", "rpartition"),
)
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.In: lambda item, items: item in items,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OPPOSITES: dict[type, type] = {ast.NotEq: ast.Eq, ast.IsNot: ast.Is, ast.NotIn: ast.In}


class FilePath(str):
    """A `pathlib.Path`, from the repository's root."""


def items_of(value: Any) -> list[Any] | None:
    return list(value) if isinstance(value, list | tuple | dict) else None


def compared(left: Any, how: type, right: Any) -> Any:
    if how in _OPPOSITES:
        holds = truth(compared(left, _OPPOSITES[how], right))
        return OPAQUE if holds is None else not holds
    for name, other in ((left, right), (right, left)):
        if isinstance(name, DialectName) and name.may_be(other):
            return OPAQUE
    if how is ast.Is and right is None and isinstance(left, str | list | tuple | dict):
        return False
    try:
        return _COMPARISONS[how](left, right) if is_known([left, right]) else OPAQUE
    except TypeError:
        return OPAQUE


def combined(left: Any, how: ast.operator, right: Any) -> Any:
    if isinstance(left, FilePath) and isinstance(how, ast.Div):
        return FilePath(posixpath.join(left, as_text(right)))
    if isinstance(how, ast.Add):
        if isinstance(left, str) or isinstance(right, str):
            return _bounded(as_text(left) + as_text(right))
        if isinstance(left, list | tuple) and isinstance(right, list | tuple):
            return [*left, *right] if len(left) + len(right) < _MOST_ITEMS else OPAQUE
        if isinstance(left, int) and isinstance(right, int):
            return left + right
    return _interpolated(left, right) if isinstance(how, ast.Mod) and isinstance(left, str) else OPAQUE


def method_result(owner: Any, method: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """Of a text, a path, a list or a dictionary."""
    if isinstance(owner, FilePath) and method in ("resolve", "absolute", "joinpath"):
        return FilePath(posixpath.join(owner, *map(as_text, args)))
    if isinstance(owner, FilePath) and method in ("with_name", "with_suffix") and args:
        kept = posixpath.dirname(owner) + "/" if method == "with_name" else posixpath.splitext(owner)[0]
        return FilePath(kept + as_text(args[0]))
    if isinstance(owner, DialectName) and method in ("lower", "get_backend_name", "render_as_string"):
        return owner
    if isinstance(owner, DialectName) and args and owner.may_be(args[0]):
        return OPAQUE
    if isinstance(owner, str):
        return _text_method_result(owner, method, args, keywords)
    if isinstance(owner, dict) and OPAQUE not in owner:
        if method in ("items", "keys", "values"):
            return list(getattr(owner, method)())
        if method == "get" and args and isinstance(args[0], str) and is_known(args[0]):
            return owner.get(*args[:2])
    return owner.copy() if method == "copy" and isinstance(owner, list | dict) else OPAQUE


def mutate(
    owner: list[Any] | dict[Any, Any], method: str, args: list[Any], keywords: dict[str, Any], is_sure: bool
) -> None:
    if isinstance(owner, dict):
        is_plain = method == "update" and is_sure and all(isinstance(one, dict) for one in args)
        owner.update(dict(*args[:1], **keywords) if is_plain else dict.fromkeys([*owner, OPAQUE], OPAQUE))
        return
    added = args if method in ("append", "add") else items_of(args[0]) if method == "extend" and args else None
    owner[:] = [OPAQUE] if added is None or len(owner) > _MOST_ITEMS else [*owner, *(added if is_sure else [OPAQUE])]


def is_dialect_class(name: str, classes: Any) -> Any:
    names = [_DIALECT_CLASSES.get(getattr(one, "name", "")) for one in items_of(classes) or [classes]]
    return name in names if all(names) else OPAQUE


def function_result(path: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    """Of a function of the standard library; `NotImplemented` for one that is not followed."""
    first, name = args[0] if args else None, path.removeprefix("builtins.")
    lists = [items for items in map(items_of, args) if items is not None]
    if name == "dict" and not args:
        return keywords
    if name == "range" and args and all(type(one) is int for one in args) and len(args) < 3:
        return list(range(*args)) if args[-1] - (first if len(args) > 1 else 0) < _MOST_ITEMS else OPAQUE
    if lists and len(lists) == len(args) and not keywords:
        if name in ("list", "tuple", "set", "frozenset", "reversed"):
            return lists[0][:: -1 if name == "reversed" else 1]
        if name == "sorted":
            return sorted(lists[0], key=str) if is_known(lists[0]) else lists[0]
        if name in ("zip", "enumerate"):
            return list(enumerate(lists[0]) if name == "enumerate" else zip(*lists, strict=False))
    if name == "len" and len(lists) == 1 and OPAQUE not in lists[0]:
        return len(lists[0])
    if name == "typing.cast" and len(args) == 2:
        return args[1]
    if not isinstance(first, str):
        return NotImplemented
    if name in ("str", "os.path.abspath", "os.path.realpath", "os.path.normpath", "os.fspath", "inspect.cleandoc"):
        return str(first) if isinstance(first, FilePath) else first
    if name in ("os.path.join", "pathlib.Path"):
        return (FilePath if name == "pathlib.Path" else str)(posixpath.join(*map(as_text, args)))
    if name in ("os.path.dirname", "textwrap.dedent"):
        return posixpath.dirname(first) if name == "os.path.dirname" else textwrap.dedent(first)
    return NotImplemented


def _text_method_result(text: str, method: str, args: list[Any], keywords: dict[str, Any]) -> Any:
    if method == "format":
        return _formatted(text, args, keywords)
    if method == "join" and args:
        items = items_of(args[0])
        return UNKNOWN if items is None else _bounded(text.join(map(as_text, items)))
    is_test = method in ("startswith", "endswith") and is_known(text)
    if (is_test or method in _TEXT_METHODS) and is_known(args) and not keywords:
        if method == "replace" and len(text) * max(map(len, map(str, args)), default=0) > 100 * _LONGEST_TEXT:
            return UNKNOWN
        try:
            return getattr(text, method)(*args)
        except (TypeError, ValueError):
            return OPAQUE
    return OPAQUE


def _formatted(template: str, args: list[Any], keywords: dict[str, Any]) -> str:
    unnumbered = iter(args)

    def field(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        numbered = dict(enumerate(args)).get(int(found[1]), OPAQUE) if found[1].isdecimal() else OPAQUE
        return as_text(keywords.get(found[1], numbered) if found[1] else next(unnumbered, OPAQUE))

    return _bounded(re.sub(r"\{\{|\}\}|\{([^{}]*)\}", field, template))


def _interpolated(template: str, values: Any) -> str:
    unnamed = iter(values if isinstance(values, tuple) else [values])

    def field(found: re.Match[str]) -> str:
        if found[0] == "%%":
            return "%"
        named = values.get(found[1], OPAQUE) if isinstance(values, dict) else OPAQUE
        return as_text(named if found[1] else next(unnamed, OPAQUE))

    return _bounded(re.sub(r"%%|%(?:\((\w+)\))?[sdi]", field, template))


def _bounded(text: str) -> str:
    return text if len(text) < _LONGEST_TEXT else UNKNOWN

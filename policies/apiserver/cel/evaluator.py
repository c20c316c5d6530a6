"""Turns an expression into a Python function of a scope, once."""

from functools import cache
from typing import Any

from policies.apiserver.cel import engine, loops
from policies.apiserver.cel.access import Code, Scope, find, get
from policies.apiserver.cel.library import FUNCTIONS, resolved
from policies.apiserver.cel.outcomes import BUDGET, Exhausted, Failure, Undecided, Unknown, mismatch
from policies.apiserver.cel.syntax import Expr, parse
from policies.apiserver.cel.values import NUMBERS, TYPE_NAMES, Optional, Type, equal, equal_or_error

TYPES = {name: Type(name) for name in TYPE_NAMES.values() if not name.startswith("kubernetes.")}
TOO_COSTLY = "it takes too many steps to evaluate, and may exceed the server's own limit on cost"


def outcome(text: str, scope: Scope) -> Any:
    """The value; or a `Failure` where the server has an error, or an `Undecided` where the gate cannot tell."""
    BUDGET.refill()
    try:
        value = program(text)(scope)
    except (Exhausted, RecursionError):
        return Undecided(TOO_COSTLY)
    except (Failure, Undecided) as error:
        return error
    return value.undecided if type(value) is Unknown else value


@cache
def reads_name(text: str, name: str) -> bool:
    try:
        return name in text and any(part.dotted == name for part in parse(text).walk())
    except (engine.Refused, Undecided):
        return True


@cache
def program(text: str) -> Code:
    try:
        return _code(parse(text))
    except engine.Refused:
        return _undecided("the CEL engine cannot parse it")
    except Undecided as error:
        return _undecided(error.why)


def _undecided(why: str) -> Code:
    def refuse(scope: Scope) -> Any:
        raise Undecided(why)

    return refuse


def _code(expr: Expr) -> Code:
    match expr.kind:
        case "constant":
            value = expr.value
            return lambda scope: value
        case "name":
            return _name(expr.name)
        case "select":
            return (lambda scope: TYPES[expr.dotted]) if expr.dotted in TYPES else _select(expr)
        case "has":
            return _has(_code(expr.parts[0]), expr.name)
        case "list" | "map":
            return _collection(expr)
        case "loop":
            over, start, _, step, result = expr.parts
            if step.name in loops.DECISIVE and step.kind == "call":
                return loops.quantifier(expr, _code(over), _code(step.parts[1]))
            return loops.fold(expr, _code(over), _code(start), _code(step), _code(result))
        case "message":
            return _undecided(f"it builds a `{expr.name}`, which the gate cannot")
    return _operation(resolved(expr))


def _name(name: str) -> Code:
    def read(scope: Scope) -> Any:
        try:
            return scope.names[name]
        except KeyError:
            if name in TYPES:
                return TYPES[name]
            raise Undecided(f"it reads `{name}`, which is not defined there") from None

    return read


def _select(expr: Expr) -> Code:
    operand, field = _code(expr.parts[0]), expr.name

    def select(scope: Scope) -> Any:
        container = operand(scope)
        if type(container) is dict and field in container:
            scope.reads.append((container, field))
            return container[field]
        return get(container, field, scope)

    return select


def _has(operand: Code, field: str) -> Code:
    def has(scope: Scope) -> bool:
        if type(container := operand(scope)) is dict:
            scope.reads.append((container, field))
            return field in container
        return find(container, field, scope).has_value

    return has


def _collection(expr: Expr) -> Code:
    if expr.kind == "list" and not expr.value and all(part.kind == "constant" for part in expr.parts):
        constants = [part.value for part in expr.parts]
        return lambda scope: constants
    parts = list(map(_code, expr.parts))

    def present(values: list[Any]) -> list[tuple[int, Any]]:
        if wrong := [values[index] for index in expr.value if type(values[index]) is not Optional]:
            raise mismatch("an optional entry", *wrong)
        options = (value if index in expr.value else Optional(True, value) for index, value in enumerate(values))
        return [(index, option.value) for index, option in enumerate(options) if option.has_value]

    def as_list(scope: Scope) -> list[Any]:
        values = [part(scope) for part in parts]
        return [value for _, value in present(values)] if expr.value else values

    def as_map(scope: Scope) -> dict[Any, Any]:
        values = [part(scope) for part in parts]
        if wrong := [key for key in values[::2] if type(key) not in (str, bool, *NUMBERS)]:
            raise mismatch("a map's key", *wrong)
        return {values[2 * index]: value for index, value in present(values[1::2])}

    return as_list if expr.kind == "list" else as_map


def _operation(expr: Expr) -> Code:
    name, parts = expr.name, list(map(_code, expr.parts))
    if name in loops.DECISIVE:
        return loops.logic(name, parts)
    if name == "_?_:_":
        condition, then, otherwise = parts
        return lambda scope: (then if _truth(condition(scope)) else otherwise)(scope)
    if name == "!_":
        return lambda scope: not _truth(parts[0](scope))
    return _binary(expr, *parts) if len(parts) == 2 else _call(expr, parts)


def _binary(expr: Expr, left: Code, right: Code) -> Code:
    is_literal = expr.parts[0 if expr.name == "@in" else 1].kind == "constant"
    match expr.name:
        case "_==_":
            return lambda scope: equal_or_error(left(scope), right(scope))
        case "_!=_":
            return lambda scope: not equal(left(scope), right(scope))
        case "_[_]":
            return lambda scope: get(left(scope), right(scope), scope, is_literal)
        case "_[?_]" | "_?._":
            return lambda scope: find(left(scope), right(scope), scope, is_literal)
        case "or" | "orValue" if expr.kind == "method":
            return _fallback(expr.name, left, right)
        case "@in":
            return _membership(left, right, is_literal)
    return _call(expr, [left, right])


def _truth(value: Any) -> bool:
    if type(value) is not bool:
        raise mismatch("a condition that is no bool", value)
    return value


def _fallback(name: str, option: Code, fallback: Code) -> Code:
    def choose(scope: Scope) -> Any:
        if type(first := option(scope)) is not Optional:
            return first  # cel-go lets it through, and published policies rely on that
        if not first.has_value:
            return fallback(scope)
        return first if name == "or" else first.value

    return choose


def _membership(key: Code, container: Code, is_literal: bool) -> Code:
    in_list = FUNCTIONS["@in", False, 2].call

    def contains(scope: Scope) -> Any:
        wanted, collection = key(scope), container(scope)
        if type(collection) in (dict, Unknown):
            return find(collection, wanted, scope, is_literal).has_value
        return in_list(wanted, collection)

    return contains


def _call(expr: Expr, arguments: list[Code]) -> Code:
    if not (function := FUNCTIONS.get((expr.name, expr.kind == "method", len(arguments)))):
        return _undecided(f"it calls `{expr.name}`, which the gate does not know in that form")
    call = function.call
    return lambda scope: call(*[argument(scope) for argument in arguments])

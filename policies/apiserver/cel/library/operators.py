"""Arithmetic, order, conversions and optionals."""

import math
import operator
from collections.abc import Callable
from typing import Any

from policies.apiserver.cel.library.formatting import double_text, utf8
from policies.apiserver.cel.library.table import Body, provide
from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown
from policies.apiserver.cel.values import (
    NONE,
    TYPE_NAMES,
    Duration,
    Optional,
    Type,
    Unordered,
    as_int,
    as_uint,
    compare,
    holds,
)
from policies.patterns import lazy_pattern

_INTEGER = lazy_pattern(r"([-+]?)0*([0-9]{1,20})")
_DOUBLE = lazy_pattern(r"(?i)[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|inf|infinity)|nan")
_BOOLS = {
    **dict.fromkeys(("1", "t", "T", "true", "True", "TRUE"), True),
    **dict.fromkeys(("0", "f", "F", "false", "False", "FALSE"), False),
}
_NUMBERS = ("int", "uint", "double")
ORDERED = (*_NUMBERS, "bool", "string", "bytes", "timestamp", "duration")


def _quotient(left: int, right: int) -> int:
    """Towards zero, as Go divides."""
    if not right:
        raise Failure("division by zero")
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


def _remainder(left: int, right: int) -> int:
    return left - right * _quotient(left, right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _joined(left: list[Any], right: list[Any]) -> list[Any]:
    if type(left) is Unordered:
        raise Undecided("it adds to a list of type set or map, which the gate cannot")
    return left + right


def _bounded(operation: Body, bound: Body) -> Body:
    return lambda left, right: bound(operation(left, right))


def _ordered(test: Callable[[int, int], bool]) -> Body:
    return lambda left, right: test(compare(left, right), 0)


def _whole(number: float, low: float, high: float) -> int:
    if not low < number < high:
        raise Failure("integer overflow")
    return int(number)


def _integer(text: str, is_signed: bool) -> int:
    if not (found := _INTEGER.fullmatch(text)) or (found[1] and not is_signed):
        raise Failure("type conversion error from string to an integer")
    return int(found[1] + found[2])


def _double(text: str) -> float:
    if not _DOUBLE.fullmatch(text) or (math.isinf(float(text)) and text[-1].isdigit()):
        raise Failure("type conversion error from string to double")
    return float(text)


def _bool(text: str) -> bool:
    if text not in _BOOLS:
        raise Failure("type conversion error from string to bool")
    return _BOOLS[text]


def _value(option: Optional) -> Any:
    if not option.has_value:
        raise Failure("optional.none() dereference")
    return option.value


def _unless_zero(value: Any) -> Optional:
    if type(value) is Unknown:
        raise value.undecided
    return Optional(True, value) if value and value != Duration(0) else NONE


def _same(value: Any) -> Any:
    return value


_ARITHMETIC: dict[str, Body] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARABLE = {*((kind, kind) for kind in ORDERED), *((left, right) for left in _NUMBERS for right in _NUMBERS)}

provide(
    {
        **{
            f"_{sign}_({kind}, {kind}) -> {kind}": _bounded(operation, bound)
            for kind, bound in (("int", as_int), ("uint", as_uint))
            for sign, operation in {**_ARITHMETIC, "/": _quotient, "%": _remainder}.items()
        },
        **{f"_{sign}_(double, double) -> double": body for sign, body in {**_ARITHMETIC, "/": _divide}.items()},
        **{
            f"_{sign}_({left}, {right}) -> bool": _ordered(test)
            for sign, test in _ORDER.items()
            for left, right in sorted(_COMPARABLE)
        },
        "_+_(string, string) -> string": operator.add,
        "_+_(bytes, bytes) -> bytes": operator.add,
        "_+_(list<~A>, list<~A>) -> list<~A>": _joined,
        "-_(int) -> int": lambda number: as_int(-number),
        "-_(double) -> double": operator.neg,
        "@in(~A, list<~A>)": lambda wanted, items: holds(items, wanted),
        **{f"{dot}size({kind})": len for dot in ("", ".") for kind in ("string", "bytes", "list", "map")},
        **{f"{kind}({kind}) -> {kind}": _same for kind in ORDERED},
        "dyn(~A)": _same,
        "type(dyn)": lambda value: Type(TYPE_NAMES.get(type(value), "")),
        "int(uint) -> int": lambda number: as_int(int(number)),
        "int(double) -> int": lambda number: _whole(number, -(2.0**63), 2.0**63),
        "int(string) -> int": lambda text: as_int(_integer(text, is_signed=True)),
        "uint(int) -> uint": as_uint,
        "uint(double) -> uint": lambda number: as_uint(_whole(number, -math.ulp(0), 2.0**64)),
        "uint(string) -> uint": lambda text: as_uint(_integer(text, is_signed=False)),
        "double(int) -> double": float,
        "double(uint) -> double": float,
        "double(string) -> double": _double,
        "bool(string) -> bool": _bool,
        "bytes(string) -> bytes": str.encode,
        "string(bool) -> string": lambda value: str(value).lower(),
        "string(int) -> string": str,
        "string(uint) -> string": str,
        "string(double) -> string": double_text,
        "string(bytes) -> string": utf8,
        "optional.of(~A)": lambda value: Optional(True, value),
        "optional.ofNonZeroValue(~A)": _unless_zero,
        "optional.none()": lambda: NONE,
        ".hasValue(optional_type)": lambda option: option.has_value,
        ".value(optional_type)": _value,
    }
)

"""CEL's values. Null, bool, int, double, string, bytes, list and map are Python's own."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from policies.apiserver.cel.outcomes import BUDGET, Failure, Unknown, mismatch


class UInt(int):
    pass


class Unordered(list[Any]):
    """A custom resource's list of type `set` or `map`, which equals another in any order."""


class Optional(NamedTuple):
    has_value: bool = False
    value: Any = None


class Type(NamedTuple):
    name: str


class Timestamp(NamedTuple):
    nanos: int


class Duration(NamedTuple):
    nanos: int


NONE = Optional()
LISTS = (list, Unordered)
NUMBERS = (int, float, UInt)
TIMESTAMP, DURATION = "google.protobuf.Timestamp", "google.protobuf.Duration"
TYPE_NAMES: dict[type, str] = {
    type(None): "null_type",
    bool: "bool",
    int: "int",
    UInt: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    list: "list",
    Unordered: "list",
    dict: "map",
    Optional: "optional_type",
    Type: "type",
    Timestamp: TIMESTAMP,
    Duration: DURATION,
}
_OF_LIBRARY: set[type] = set()
_Class = TypeVar("_Class", bound=type)
_ORDERED = (bool, str, bytes, Timestamp, Duration)


def cel_type(name: str) -> Callable[[_Class], _Class]:
    """Names a type of the library."""

    def register(kind: _Class) -> _Class:
        TYPE_NAMES[kind] = name
        _OF_LIBRARY.add(kind)
        return kind

    return register


def as_int(number: int) -> int:
    if not -(2**63) <= number < 2**63:
        raise Failure("integer overflow")
    return number


def as_uint(number: int) -> UInt:
    if not 0 <= number < 2**64:
        raise Failure("unsigned integer overflow")
    return UInt(number)


def equal(left: Any, right: Any) -> bool:
    kind, other_kind = type(left), type(right)
    if kind is str and other_kind is str:
        return bool(left == right)
    if kind is Unknown or other_kind is Unknown:
        unknown, other = (left, right) if kind is Unknown else (right, left)
        if other is None and unknown.known:
            return False
        raise unknown.undecided
    if kind in LISTS and other_kind in LISTS:
        BUDGET.spend(len(left))
        if len(left) != len(right):
            return False
        return all(holds(left, item) for item in right) if kind is Unordered else all(map(equal, left, right))
    if kind is not other_kind:
        return kind in NUMBERS and other_kind in NUMBERS and left == right
    if kind is dict:
        BUDGET.spend(len(left))
        return left.keys() == right.keys() and all(equal(value, right[key]) for key, value in left.items())
    if kind is Optional:
        return left.has_value == right.has_value and equal(left.value, right.value)
    return bool(left.equals(right) if hasattr(kind, "equals") else left == right)


def equal_or_error(left: Any, right: Any) -> bool:
    """`==` itself. The library's types refuse to be compared with another, where `!=` and `in` just say no."""
    if type(left) in _OF_LIBRARY and type(right) is not type(left) and right is not None:
        raise mismatch("==", right)
    return equal(left, right)


def holds(items: list[Any], wanted: Any) -> bool:
    BUDGET.spend(len(items) >> 2)
    return any(equal(wanted, item) for item in items)


def compare(left: Any, right: Any) -> int:
    kind = type(left)
    if not (kind in NUMBERS and type(right) in NUMBERS) and not (kind is type(right) and kind in _ORDERED):
        raise mismatch("a comparison", left, right)
    if float in (kind, type(right)):
        left, right = float(left), float(right)
    if left != left or right != right:
        raise Failure("NaN values cannot be ordered")
    return int(left > right) - int(left < right)

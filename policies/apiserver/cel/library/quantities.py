"""Resource quantities."""

from typing import NamedTuple

from policies.apiserver.cel.library.table import Body, provide, succeeds
from policies.apiserver.cel.outcomes import Failure
from policies.apiserver.cel.values import TYPE_NAMES, cel_type, compare
from policies.apiserver.quantity import LARGEST, NANOS, is_small_binary, nanos, parts_of


@cel_type("kubernetes.Quantity")
class Quantity(NamedTuple):
    nanos: int
    is_whole: bool  # the server goes by how it is written: `1000m` and `1.5Gi` are no integers to it

    def equals(self, other: "Quantity") -> bool:
        return self.nanos == other.nanos

    def is_integer(self) -> bool:
        return self.is_whole and abs(self.nanos) <= LARGEST


def _quantity(text: str) -> Quantity:
    if text != text.strip() or (amount := nanos(text)) is None:
        raise Failure("quantities must be a number with a suffix such as m, Mi or G")
    whole, fraction, suffix = parts_of(text)
    if suffix.endswith("i"):
        return Quantity(max(-LARGEST, min(amount, LARGEST)), is_small_binary(whole, fraction, suffix))
    digits, last_digit = len(whole or "0") + len(fraction), nanos(f"1{suffix}") or 0
    return Quantity(amount, digits <= 18 and last_digit >= NANOS * 10 ** len(fraction))


def _as_integer(quantity: Quantity) -> int:
    if not quantity.is_integer():
        raise Failure("cannot convert value to integer")
    return quantity.nanos // NANOS


def _adding(sign: int) -> Body:
    def add(left: Quantity, other: Quantity | int) -> Quantity:
        right = other if isinstance(other, Quantity) else Quantity(other * NANOS, True)
        return Quantity(left.nanos + sign * right.nanos, all(one.is_whole for one in (left, right) if one.nanos))

    return add


_Q = TYPE_NAMES[Quantity]
provide(
    {
        f"quantity(string) -> {_Q}": _quantity,
        "isQuantity(string) -> bool": succeeds(_quantity),
        f"sign({_Q}) -> int": lambda quantity: compare(quantity.nanos, 0),
        f".isGreaterThan({_Q}, {_Q}) -> bool": lambda left, right: left.nanos > right.nanos,
        f".isLessThan({_Q}, {_Q}) -> bool": lambda left, right: left.nanos < right.nanos,
        f".compareTo({_Q}, {_Q}) -> int": lambda left, right: compare(left.nanos, right.nanos),
        f".asApproximateFloat({_Q}) -> double": lambda quantity: float(f"{quantity.nanos}e-9"),
        f".asInteger({_Q}) -> int": _as_integer,
        f".isInteger({_Q}) -> bool": Quantity.is_integer,
        **{f".add({_Q}, {other}) -> {_Q}": _adding(1) for other in (_Q, "int")},
        **{f".sub({_Q}, {other}) -> {_Q}": _adding(-1) for other in (_Q, "int")},
    }
)

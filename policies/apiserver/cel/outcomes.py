"""The ways in which an expression gives no value."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Failure(Exception):
    """A runtime error that the server would have too. Its text quotes nothing from the object."""


class Undecided(Exception):
    """The server will have an answer, and the gate has none."""

    def __init__(self, why: str, is_needed: bool = True) -> None:
        self.why, self.is_needed = why, is_needed


class Exhausted(Exception):
    """The expression ran away. Unlike the other two, no `||` absorbs it."""


class Unknown(NamedTuple):
    """A value that is there, and is not known. It may be passed around, and whatever looks into it is undecided."""

    why: str
    is_needed: bool = False
    known: Mapping[str, Any] = {}  # of a mapping, the entries that are known

    @property
    def undecided(self) -> Undecided:
        return Undecided(self.why, self.is_needed)


def mismatch(what: str, *values: Any) -> Failure | Undecided:
    """For values that `what` does not take."""
    unknown = next((value for value in values if type(value) is Unknown), None)
    return unknown.undecided if unknown else Failure(f"no such overload: {what}")


class _Budget:
    """The work left for one expression. It runs out at about the server's own limit on cost."""

    STEPS = 250_000
    left = STEPS

    def refill(self) -> None:
        self.left = self.STEPS

    def spend(self, steps: int) -> None:
        self.left -= steps
        if self.left < 0:
            raise Exhausted


BUDGET = _Budget()

"""Fields that the server knows, and drops without a word while their feature gate is off."""

from typing import NamedTuple


class Gate(NamedTuple):
    name: str
    on_from: int  # the first version that has it on by default


def gate_of(struct: str, field: str) -> Gate | None:
    return None

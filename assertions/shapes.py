"""The shape that a variable's value must have."""

from __future__ import annotations

from typing import NamedTuple


class Shape(NamedTuple):
    type: str = "string"
    secret: bool = False
    equals: str | None = None
    one_of: tuple[str, ...] = ()
    pattern: str | None = None

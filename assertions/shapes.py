"""The shape that a variable's value must have."""

from __future__ import annotations

import re
from typing import NamedTuple

_TYPES = {
    "int": (r"[+-]?[0-9]+", "a whole number"),
    "bool": (r"(?i)true|false|yes|no|on|off|1|0", "true or false"),
    # A host may be left out before a path, as in `sqlite:///app.db`. `jdbc:postgresql://` has two schemes.
    "url": (r"(?:jdbc:)?[A-Za-z][A-Za-z0-9+._-]*://\S+", "a URL"),
}


class Shape(NamedTuple):
    type: str = "string"
    secret: bool = False
    equals: str | None = None
    one_of: tuple[str, ...] = ()
    pattern: str | None = None


def misfit(shape: Shape, value: str) -> str | None:
    """What `value` must be and is not, such as "a URL", or None if it fits. It never quotes the value."""
    if shape.type in _TYPES and not re.fullmatch(_TYPES[shape.type][0], value):
        return _TYPES[shape.type][1]
    if shape.equals is not None and value != shape.equals:
        return "the pinned value" if shape.secret else f"`{shape.equals}`"
    if shape.one_of and value not in shape.one_of:
        return "one of " + ("the pinned values" if shape.secret else ", ".join(f"`{one}`" for one in shape.one_of))
    if shape.pattern is not None and not re.fullmatch(shape.pattern, value):
        return f"a match for `{shape.pattern}`"
    return None

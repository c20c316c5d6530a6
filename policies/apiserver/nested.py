"""Reads plain values that may hold anything, as a custom resource with no schema does."""

from typing import Any

from policies.model.submission import Object


def at(value: Any, *steps: str | int) -> Any:
    """What stands at the end of some keys and indexes, or None."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def as_mapping(value: object) -> Object:
    return value if isinstance(value, dict) else {}

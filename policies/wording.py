"""Lists in messages."""

from collections.abc import Iterable


def some_of(items: Iterable[str], most: int = 5, joint: str = ", ") -> str:
    distinct = list(dict.fromkeys(items))
    return joint.join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")

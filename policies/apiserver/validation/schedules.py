"""A CronJob's schedule and time zone."""

import os
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from assertions.names import nearest
from policies.model.submission import Problem
from policies.patterns import lazy_pattern
from policies.wording import listed, shown


class _Field(NamedTuple):
    name: str
    low: int
    high: int
    words: str = ""


_FIELDS = (
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day of the month", 1, 31),
    _Field("month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    _Field("day of the week", 0, 6, "sun mon tue wed thu fri sat"),
)
_NAMED = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
_EVERY = lazy_pattern(r"@every [-+]?(?:0|(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:ns|us|\u00b5s|\u03bcs|ms|s|m|h))+)")
_NUMBER = lazy_pattern(r"\+?[0-9]{1,18}")
_FORM = "Write minute, hour, day of the month, month and day of the week, as `30 2 * * 1-5`."


def schedule(text: str) -> Sequence[Problem]:
    def refused(why: str, fix: str = _FORM) -> list[Problem]:
        return [Problem((), f"is {shown(text)}, {why}", fix)]

    if "TZ" in text:
        return refused("which names a time zone", "Move the zone to `timeZone`.")
    if text.startswith("@"):
        is_known = text in _NAMED or _EVERY.fullmatch(text)
        return () if is_known else refused("which is no schedule", f"Use {listed((*_NAMED, '@every 90m'))}.")
    if len(parts := text.split()) != len(_FIELDS):
        return refused(f"which has {len(parts)} fields instead of 5")
    for field, part in zip(_FIELDS, parts, strict=True):
        if wrong := next((span for span in part.split(",") if span and not _is_span(span, field)), None):
            fix = f"Use {field.low} to {field.high}, `*`, a rising range, a list, or a step such as `*/2`."
            return refused(f"whose {field.name} cannot be {shown(wrong)}", fix + " Sunday is 0." * (field.high == 6))
    return ()


def _is_span(text: str, field: _Field) -> bool:
    span, slash, step = text.partition("/")
    if slash and not (_NUMBER.fullmatch(step) and int(step)):
        return False
    ends = span.lower().split("-")
    if ends[0] in ("*", "?"):
        return True
    words = {word: field.low + index for index, word in enumerate(field.words.split())}
    numbers = [int(end) if _NUMBER.fullmatch(end) else words.get(end, -1) for end in ends]
    return len(numbers) <= 2 and field.low <= numbers[0] <= numbers[-1] <= field.high


@cache
def _zones() -> frozenset[str]:
    """A table, since the verdict may not depend on which zones this machine has."""
    with open(os.path.join(os.path.dirname(__file__), "../../tables/time-zones.txt"), encoding="ascii") as file:
        return frozenset(file.read().split())


def time_zone(name: str) -> Sequence[Problem]:
    if name in _zones():
        return ()
    meant = nearest(name, _zones(), 0.8)
    fix = f"Write `{meant}`." if meant else "Use a name such as `Europe/Paris` or `Etc/UTC`."
    return [Problem((), f"must be a zone of the tz database, and is {shown(name)}", fix)]

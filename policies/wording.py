"""Values and lists in messages."""

from collections.abc import Iterable


def shown(value: object) -> str:
    """A value on one short line. What has a login in it is not shown."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if "://" in text and "@" in text:
        return "a URL"
    text = text if text.isprintable() else repr(text)[1:-1]
    return f"`{text[:70]}{'…' * (len(text) > 70)}`" if text else "empty"


def listed(words: Iterable[object], joint: str = "or") -> str:
    *others, last = map(shown, words)
    return f"{', '.join(others)} {joint} {last}" if others else last


def some_of(items: Iterable[str], most: int = 5, joint: str = ", ") -> str:
    distinct = list(dict.fromkeys(items))
    return joint.join(distinct[:most]) + (f" and {len(distinct) - most} more" if len(distinct) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe_crash(error: Exception) -> str:
    """Names the place and not the error's text, which may quote a secret."""
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    place = f" in {frame.tb_frame.f_globals.get('__name__')}, line {frame.tb_lineno}" if frame else ""
    return f"the gate failed with {type(error).__name__}{place}; this is a bug in Infragate"

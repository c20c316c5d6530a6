"""Strings and regular expressions."""

from typing import Any

from policies.apiserver.cel import engine
from policies.apiserver.cel.library.table import provide
from policies.apiserver.cel.outcomes import BUDGET, Failure, Undecided, mismatch

_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_LOWER, _UPPER = str.maketrans(_LETTERS.upper(), _LETTERS), str.maketrans(_LETTERS, _LETTERS.upper())
_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_MARK = "\ufdd0"  # not a character, so no text holds it


def matches(text: str, pattern: str) -> bool:
    """By RE2, which has Go's syntax and takes linear time."""
    return bool(_by_re2(engine.MATCHES, text, pattern))


def _find_all(text: str, pattern: str, limit: int = -1) -> list[str]:
    # The engine's `extractAll` gives groups in place of matches, and leaves out the empty ones.
    marked: str = _by_re2(f"regex.replace(a[0], a[1], r'{_MARK}\\0{_MARK}')", text, pattern)
    found = marked.split(_MARK)[1::2]
    return found if limit < 0 else found[:limit]


def _by_re2(expression: str, text: str, pattern: str) -> Any:
    BUDGET.spend(5 + (len(text) * (1 + (len(pattern) >> 4)) >> 6))
    try:
        return engine.run(expression, text, pattern)
    except Failure:
        raise Failure("error parsing regexp") from None
    except RuntimeError:
        raise Undecided("the CEL engine cannot run its regular expression") from None


def _within(text: str, *offsets: int) -> str:
    if not all(0 <= offset <= len(text) for offset in offsets):
        raise Failure("index out of range")
    return text


def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise Failure("invalid substring range")
    return _within(text, start, end or 0)[start:end]


def _index_of(text: str, part: str, offset: int = 0) -> int:
    if offset < 0:
        raise Failure("index out of range")
    return text.find(part, offset) if part else min(offset, len(text))


def _last_index_of(text: str, part: str, offset: int) -> int:
    if offset < 0:
        raise Failure("index out of range")
    if not part:
        return min(offset, len(text))
    return text.rfind(part, 0, offset + len(part)) if offset < len(text) else -1


def _replace(text: str, old: str, new: str, limit: int = -1) -> str:
    BUDGET.spend(text.count(old) * len(new) >> 5)
    return text.replace(old, new, limit)


def _split(text: str, separator: str, limit: int = -1) -> list[str]:
    if not limit:
        return []
    if separator:
        return text.split(separator, max(limit - 1, -1))
    return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text)


def _join(items: list[Any], separator: str = "") -> str:
    if wrong := [item for item in items if type(item) is not str]:
        raise mismatch("join", *wrong)
    BUDGET.spend(sum(len(item) + len(separator) for item in items) >> 5)
    return separator.join(items)


provide(
    {
        ".contains(string, string)": str.__contains__,
        ".startsWith(string, string)": str.startswith,
        ".endsWith(string, string)": str.endswith,
        ".matches(string, string)": matches,
        "matches(string, string)": matches,
        ".find(string, string) -> string": lambda text, pattern: "".join(_find_all(text, pattern, 1)),
        ".findAll(string, string) -> list<string>": _find_all,
        ".findAll(string, string, int) -> list<string>": _find_all,
        ".charAt(string, int) -> string": lambda text, index: _within(text, index)[index : index + 1],
        ".indexOf(string, string) -> int": _index_of,
        ".indexOf(string, string, int) -> int": _index_of,
        ".lastIndexOf(string, string) -> int": str.rfind,
        ".lastIndexOf(string, string, int) -> int": _last_index_of,
        ".lowerAscii(string) -> string": lambda text: text.translate(_LOWER),
        ".upperAscii(string) -> string": lambda text: text.translate(_UPPER),
        ".replace(string, string, string) -> string": _replace,
        ".replace(string, string, string, int) -> string": _replace,
        ".split(string, string) -> list<string>": _split,
        ".split(string, string, int) -> list<string>": _split,
        ".substring(string, int) -> string": _substring,
        ".substring(string, int, int) -> string": _substring,
        ".trim(string) -> string": lambda text: text.strip(_SPACES),
        ".join(list<string>) -> string": _join,
        ".join(list<string>, string) -> string": _join,
    }
)

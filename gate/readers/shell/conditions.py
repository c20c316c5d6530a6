"""`test`, `[` and `[[`: true, false, or unknown."""

import operator
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from gate.readers.shell.arithmetic import as_number
from policies.model.source import UNKNOWN, Value
from policies.model.symbols import plain

_NUMERIC: dict[str, Callable[[int, int], bool]] = {
    f"-{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def test(words: Sequence[Value], patterns: bool = False) -> bool | None:
    """With `patterns`, as in `[[`, the right side of `==` is a glob."""
    texts = [word.text for word in words]
    for joiners, decisive in ((("||", "-o"), True), (("&&", "-a"), False)):
        depth = 0
        for index, text in enumerate(texts):
            depth += (text == "(") - (text == ")")
            if text in joiners and not depth and 0 < index < len(texts) - 1:
                sides = test(words[:index], patterns), test(words[index + 1 :], patterns)
                return decisive if decisive in sides else None if None in sides else not decisive
    match texts:
        case ["!", _, *_]:
            inner = test(words[1:], patterns)
            return None if inner is None else not inner
        case ["(", _, *_, ")"]:
            return test(words[1:-1], patterns)
        case [text] | ["-n", text]:
            return _is_filled(text)
        case ["-z", text]:
            return None if _is_filled(text) is None else not text
        case [left, "=" | "==" | "!=" as sign, right]:
            equal = matches(left, right) if patterns else None if UNKNOWN in left + right else left == right
            return None if equal is None else equal == (sign != "!=")
        case [left, sign, right] if sign in _NUMERIC:
            a, b = as_number(left), as_number(right)
            return None if a is None or b is None else _NUMERIC[sign](a, b)
    return None if texts else False


def matches(text: str, pattern: str) -> bool | None:
    if pattern == "*":
        return True
    return None if UNKNOWN in text + pattern or "(" in pattern else fnmatchcase(text, pattern)


def as_status(truth: object) -> int | None:
    return None if truth is None else int(not truth)


def _is_filled(text: str) -> bool | None:
    return True if plain(text).strip(UNKNOWN) else None if text else False

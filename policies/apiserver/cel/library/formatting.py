"""Values as text: `format` and `strings.quote`, as in version 2 of cel-go's string extension."""

import math
from typing import Any

from policies.apiserver.cel.library.table import provide
from policies.apiserver.cel.library.times import duration_text, timestamp_text
from policies.apiserver.cel.outcomes import BUDGET, Failure, Undecided, mismatch
from policies.apiserver.cel.values import LISTS, Duration, Timestamp, Type, UInt
from policies.patterns import lazy_pattern

_CLAUSE = lazy_pattern(r"(?s)%(?:\.([0-9]{1,3}))?(.?)")
_ESCAPES = str.maketrans(dict(zip('\a\b\f\n\r\t\v\\"', (f"\\{letter}" for letter in 'abfnrtv\\"'), strict=True)))


def utf8(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Failure("invalid UTF-8 in bytes") from None


def double_text(number: float) -> str:
    """Go's `%g`."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    if not number or 1e-4 <= abs(number) < 1e6:
        return repr(number).removesuffix(".0")
    return next(text for digits in range(17) if float(text := f"{number:.{digits}e}") == number)


def _quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'


def _format(template: str, arguments: list[Any]) -> str:
    left = arguments[::-1]

    def fill(clause: Any) -> str:
        if clause[0] == "%%":
            return "%"
        if not left:
            raise Failure("format has more clauses than arguments")
        return _clause(clause[2], int(clause[1] or 6), left.pop())

    return _CLAUSE.sub(fill, template)


def _clause(verb: str, precision: int, value: Any) -> str:
    kind = type(value)
    if verb == "s":
        return _text(value)
    if verb in ("d", "b", "o", "x", "X") and (kind in (int, UInt) or (kind is bool and verb == "b")):
        return format(int(value), verb)
    if verb in ("x", "X") and kind in (str, bytes):
        digits: str = (value.encode() if kind is str else value).hex()
        return digits.upper() if verb == "X" else digits
    if verb == "f" and kind is float and math.isfinite(value):
        return f"{value:,.{precision}f}"
    if verb in ("e", "f") and kind in (float, str):
        raise Undecided(f"it formats a number with `%{verb}` in a way that the gate cannot")
    raise mismatch("format", value)


def _text(value: Any) -> str:
    BUDGET.spend(1)
    kind = type(value)
    if kind in LISTS:
        return f"[{', '.join(map(_literal, value))}]"
    if kind is dict:
        return f"{{{', '.join(sorted(f'{_literal(key)}:{_literal(item)}' for key, item in value.items()))}}}"
    if kind not in _AS_TEXT:
        raise mismatch("format", value)
    text: str = _AS_TEXT[kind](value)
    BUDGET.spend(len(text) >> 5)
    return text


def _literal(value: Any) -> str:
    """How a value stands in a list or a map."""
    if type(value) is float:
        return f"{value:.6f}" if math.isfinite(value) else _quoted(double_text(value))
    if type(value) in (Timestamp, Duration):
        return f"{type(value).__name__.lower()}({_quoted(_text(value))})"
    return "b" * (type(value) is bytes) + _quoted(_text(value)) if type(value) in (str, bytes) else _text(value)


_AS_TEXT: dict[type, Any] = {
    **dict.fromkeys((str, int, UInt), str),
    type(None): lambda _: "null",
    bool: lambda value: str(value).lower(),
    float: double_text,
    bytes: utf8,
    Type: lambda value: value.name,
    Timestamp: timestamp_text,
    Duration: duration_text,
}

provide({".format(string, list<dyn>) -> string": _format, "strings.quote(string) -> string": _quoted}, since=30)

"""The values that the server takes for each scalar type, and the form in which it stores them."""

import binascii
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from policies.apiserver.quantity import LARGEST, NANOS, is_small_binary, nanos, parts_of, spelt
from policies.patterns import lazy_pattern

_BASE64 = lazy_pattern(r"[A-Za-z0-9+/]*={0,2}")
_TIME = lazy_pattern(r"(\d{4}-\d\d-\d\d)T([01]?\d|2[0-3]):[0-5]\d:[0-5]\d([.,]\d+)?(Z|[-+]\d\d:\d\d)")


def whole(value: Any, bits: int = 64) -> int | None:
    """kubectl sends `1.0` as `1`."""
    if type(value) is float and value.is_integer():
        value = int(value)
    return value if type(value) is int and -(1 << bits - 1) <= value < 1 << bits - 1 else None


def encoded(content: bytes) -> str:
    return binascii.b2a_base64(content, newline=False).decode()


def base64(value: Any) -> str | None:
    if type(value) is list and all(byte is None or (type(byte) is int and 0 <= byte < 256) for byte in value):
        return encoded(bytes(byte or 0 for byte in value))
    if type(value) is not str:
        return None
    text = value.replace("\n", "").replace("\r", "")
    return text if not len(text) % 4 and _BASE64.fullmatch(text) else None


def is_date(text: str) -> bool:
    from datetime import date

    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _time(value: Any) -> str | None:
    found = _TIME.fullmatch(value) if type(value) is str else None
    return value if found and is_date(found[1]) else None


def _micro_time(value: Any) -> str | None:
    found = _TIME.fullmatch(value) if _time(value) else None
    return value if found and len(found[3] or "") == len(".000000") else None


def _quantity(value: Any, step: int = 1) -> str | None:
    if type(value) is float:
        value = int(value) if value.is_integer() else f"{value:.10f}".rstrip("0")
    return _canonical(str(value).strip(" "), step) if type(value) in (str, int) else None


@lru_cache(maxsize=4096)
def _canonical(text: str, step: int) -> str | None:
    """Rounded up to `step` billionths. The server keeps the writer's family of suffixes."""
    if (amount := nanos(text)) is None or text != text.strip():
        return None
    digits, fraction, suffix = parts_of(text)
    is_binary, is_scientific = suffix.endswith("i"), len(suffix) > 1 and suffix[0] in "eE" and suffix != "Ei"
    size = min(abs(amount), LARGEST) if is_binary else abs(amount)
    size += -size % step
    sign = "-" if amount < 0 else ""
    if size == abs(amount) and _looks_canonical(digits, fraction, suffix, is_scientific):
        return text
    if is_scientific and size:
        power = (len(str(size)) - len(str(size).rstrip("0"))) // 3 * 3
        return f"{sign}{size // 10**power}" + (f"e{power - 9}" if power != 9 else "")
    if is_binary and size >= 1024 * NANOS and not size % NANOS:
        return sign + (str(size // NANOS) if size % (1024 * NANOS) else spelt(size, binary=True))
    return sign + spelt(size)


def _looks_canonical(digits: str, fraction: str, suffix: str, is_scientific: bool) -> bool:
    """The server's quick test. What passes it is stored as it was written, as `+1` and `1.500` are."""
    if not digits or len(digits + fraction) > 18:
        return False
    if suffix.endswith("i"):
        return is_small_binary(digits, fraction, suffix) and int(digits) % 8 != 0
    scale = (int(suffix[1:]) if is_scientific else 0) - len(fraction)
    return scale % 3 == 0 and not (digits + fraction).endswith("000")


# Each gives None for a value that does not fit.
READERS: Mapping[str, Callable[[Any], Any]] = {
    "string": lambda value: value if type(value) is str else None,
    "bool": lambda value: value if type(value) is bool else None,
    "int32": lambda value: whole(value, 32),
    "int64": whole,
    "number": lambda value: value if type(value) in (int, float) else None,
    "intOrString": lambda value: value if type(value) is str else whole(value, 32),
    "bytes": base64,
    "time": _time,
    "microTime": _micro_time,
    "quantity": _quantity,
    "resourceQuantity": lambda value: _quantity(value, NANOS // 1000),
}

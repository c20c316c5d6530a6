"""Resource quantities, such as `500m` and `1.5Gi`."""

from functools import lru_cache

from policies.patterns import lazy_pattern

_QUANTITY = lazy_pattern(r"([-+]?)([0-9]*)(?:\.([0-9]*))?(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([-+]?[0-9]{1,4}))")
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
NANOS = 10**9
LARGEST = (2**63 - 1) * NANOS  # the server holds one with a binary suffix to this


@lru_cache(maxsize=4096)
def nanos(quantity: str | float) -> int | None:
    """The amount in billionths, rounded away from zero as the server does. None if it is no quantity."""
    text = str(quantity).strip()
    if not text or len(text) > 400 or not (found := _QUANTITY.fullmatch(text)):
        return None
    sign, whole, fraction, suffix, exponent = found.groups("")
    power = 9 - len(fraction) + (int(exponent) if exponent else _DECIMAL.get(suffix, 0))
    amount: int = int(whole + fraction or "0") << _BINARY.get(suffix, 0)
    scale: int = 10 ** abs(power)
    amount = amount * scale if power >= 0 else -(-amount // scale)
    return -amount if sign == "-" else amount


def parts_of(quantity: str) -> tuple[str, str, str]:
    """Of a valid one: its digits before the point without leading zeros, those after it, and its suffix."""
    number = quantity.lstrip("-+")
    suffix = number.lstrip("0123456789.")
    whole, _, fraction = number.removesuffix(suffix).partition(".")
    return whole.lstrip("0"), fraction, suffix


def is_small_binary(digits: str, fraction: str, suffix: str) -> bool:
    """Whether the server reads one with a binary suffix as an integer, which it tells by the digits alone."""
    return not fraction and len(digits or "0") + 3 * _BINARY[suffix] // 10 < 15


def spelt(amount: int, binary: bool = False) -> str:
    """The shortest exact text for an amount in billionths."""
    if binary and amount and not amount % NANOS:
        for suffix, bits in reversed(_BINARY.items()):
            if not amount // NANOS % (1 << bits):
                return f"{amount // NANOS >> bits}{suffix}"
    suffix = next(name for name, power in reversed(_DECIMAL.items()) if not amount % 10 ** (power + 9))
    return f"{amount // 10 ** (_DECIMAL[suffix] + 9)}{suffix}" if amount else "0"


def spelt_like(amount: int, like: str) -> str:
    """For a message, in the kind of unit that it is compared with."""
    return spelt(amount, binary=like.endswith("i"))

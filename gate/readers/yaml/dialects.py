"""What each tool makes of a plain scalar, a repeated key and a merge key."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from policies.patterns import lazy_pattern

Scalar = str | int | float | bool | None


class Dialect(NamedTuple):
    words: Mapping[str, bool | None]
    number: Callable[[str], Scalar]
    merge_keys: bool = True
    repeated_keys: bool = True  # allowed, and the last one wins
    typed_keys: bool = False  # `on:` is the key "true"

    def resolve(self, plain: str) -> Scalar:
        if plain in self.words:
            return self.words[plain]
        return self.number(plain) if plain[0] in "0123456789+-." and len(plain) < 400 else plain


def _spellings(meaning: bool | None, *words: str) -> dict[str, bool | None]:
    return {spelling: meaning for word in words for spelling in (word, word.title(), word.upper())}


_FLOAT = lazy_pattern(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?", re.ASCII)


def _core_number(plain: str) -> Scalar:
    if re.fullmatch(r"[-+]?[0-9]+", plain):
        return int(plain)
    if re.fullmatch(r"0x[0-9a-fA-F]+|0o[0-7]+", plain):
        return int(plain, 0)
    return float(plain) if _FLOAT.fullmatch(plain) else plain


def _yaml11_number(plain: str) -> Scalar:
    digits = plain.replace("_", "")
    if re.fullmatch(r"[-+]?0[0-7]+", digits):
        return int(digits, 8)
    if re.fullmatch(r"[-+]?(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+)", digits):
        return int(digits, 0)
    return float(digits) if _FLOAT.fullmatch(digits) else plain


_CORE = _spellings(None, "", "~", "null") | _spellings(True, "true") | _spellings(False, "false")
_YAML11 = _CORE | _spellings(True, "yes", "on") | _spellings(False, "no", "off")

KUBERNETES = Dialect(_YAML11 | _spellings(True, "y") | _spellings(False, "n"), _yaml11_number, typed_keys=True)
GITLAB = Dialect(_YAML11, _yaml11_number)
ACTIONS = Dialect(_CORE, _core_number, merge_keys=False, repeated_keys=False)
# A version is text as typed: 3.10 is not 3.1.
AS_TYPED = Dialect(_CORE, str, repeated_keys=False)

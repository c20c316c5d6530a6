"""The shapes of text: names, labels, paths and percentages."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from policies.apiserver.validation.checks import NOT_NEGATIVE, PORT, Check, all_of, one_of
from policies.model.submission import Problem
from policies.patterns import lazy_pattern
from policies.wording import shown

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
SUBDOMAIN_PATTERN = rf"{_LABEL}(?:\.{_LABEL})*"
_WORD = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_ENDS = "with a letter or digit at each end"


def shaped(pattern: str, what: str, longest: int = 0, mend: Callable[[str], str] | None = None) -> Check:
    """Text that must match `pattern`. `mend` proposes other text, which is offered if it is valid."""
    compiled = lazy_pattern(pattern, re.DOTALL)

    def check(value: Any) -> Sequence[Problem]:
        if not isinstance(value, str):
            return ()
        if longest and len(value) > longest:
            message = f"may have at most {longest} characters, and has {len(value)}"
            return [Problem((), message, f"Shorten it by {len(value) - longest}.")]
        if compiled.fullmatch(value):
            return ()
        mended = mend(value) if mend and shown(value) == f"`{value}`" else ""
        also = ", here and wherever it is named" if mend in (_dashed, _dotted, _worded) else ""
        fix = f"Write `{mended}`{also}." if mended and compiled.fullmatch(mended) else ""
        return [Problem((), f"must be {what}, and is {shown(value)}", fix or "Rewrite it in that form.")]

    return check


def _dashed(text: str) -> str:
    return re.sub("[^a-z0-9]+", "-", text.lower()).strip("-")


def _dotted(text: str) -> str:
    return ".".join(filter(None, map(_dashed, text.split("."))))


def _worded(text: str) -> str:
    return re.sub("[^-A-Za-z0-9_.]+", "-", text).strip("-_.")


def as_prefix(check: Check) -> Check:
    """For text that gets an ending, and so may end in a dash."""
    return lambda text: check(text) if len(text) < 2 or text[-1] != "-" or check(text[:-2] + "a") else ()


def any_case(check: Check) -> Check:
    return lambda text: check(text) if check(text.lower()) else ()


DNS_LABEL = shaped(_LABEL, f"lower-case letters, digits and `-`, {_ENDS}", 63, _dashed)
SUBDOMAIN = shaped(SUBDOMAIN_PATTERN, f"lower-case letters, digits, `-` and `.`, {_ENDS} of each part", 253, _dotted)
HOST = shaped(rf"(?:\*\.)?{SUBDOMAIN_PATTERN}", "a lower-case host name with no scheme, port or path", 253, str.lower)
LETTER_FIRST = shaped(r"(?![0-9]).*", "a name that starts with a letter")
RFC_1035_LABEL = all_of(DNS_LABEL, LETTER_FIRST)
NOT_EMPTY = shaped(".+", "a name")
PROTOCOL = one_of("TCP UDP SCTP")
PORT_NAME = shaped(
    r"(?=.*[a-z])[a-z0-9]+(?:-[a-z0-9]+)*",
    "a port's name, of lower-case letters, digits and single inner dashes, with at least one letter",
    15,
    _dashed,
)
QUALIFIED = shaped(
    rf"(?:(?=[^/]{{1,253}}/){SUBDOMAIN_PATTERN}/)?{_WORD}",
    f"up to 63 letters, digits, `-`, `_` and `.`, {_ENDS}, after an optional `example.com/`",
    317,
    _worded,
)
LABEL_VALUE = shaped(f"(?:{_WORD})?", f"letters, digits, `-`, `_` and `.`, {_ENDS}", 63, _worded)
DATA_KEY = shaped(
    r"(?!\.\Z|\.\.)[-._a-zA-Z0-9]+", "letters, digits, `-`, `_` and `.`, with no `..` first", 253, _worded
)
PATH_SEGMENT = shaped(r"(?!\.\.?\Z)[^/%]*", "a name with no `/` or `%`, other than `.` and `..`", mend=_worded)
DOMAIN_PATH = shaped(
    rf"{SUBDOMAIN_PATTERN}/[-A-Za-z0-9/._~%!$&'()*+,;=:]+", "a domain and a path, as `example.com/name`"
)
NO_BACKSTEPS = shaped(r"(?!(?:.*/)?\.\.(?:/|\Z)).*", "a path with no `..` in it")
ABSOLUTE = shaped("/.*", "a path that starts with `/`", mend=lambda path: f"/{path}")
RELATIVE = all_of(shaped("(?!/).*", "a relative path", mend=lambda path: path.lstrip("/")), NO_BACKSTEPS)
FILE_IN_VOLUME = all_of(RELATIVE, shaped(r"(?!\.\.).*", "a path that does not start with `..`"))
TRIMMED = shaped(r"(?!\s).*(?<!\s)", "free of white space at both ends", mend=str.strip)
_PERCENT = shaped("[0-9]+%", "a whole number without quotes, or a percentage such as `25%`")


def up_to(longest: int) -> Check:
    return shaped(".*", "", longest)


def port_or_name(value: int | str) -> Sequence[Problem]:
    if isinstance(value, str) and value.isascii() and value.isdigit():
        return [Problem((), f"is the text {shown(value)}, which is read as a port's name", "Remove the quotes.")]
    return list(PORT_NAME(value) if isinstance(value, str) else PORT(value))


def count_or_percent(value: int | str) -> Sequence[Problem]:
    return list(_PERCENT(value) if isinstance(value, str) else NOT_NEGATIVE(value))


def amount_of(value: object) -> int | None:
    """The number in a count or a percentage."""
    if isinstance(value, str):
        return None if _PERCENT(value) else int(value[:-1].lstrip("0")[:18] or 0)
    return value if isinstance(value, int) else None


def count_or_share(value: int | str) -> Sequence[Problem]:
    if isinstance(value, str) and (amount_of(value) or 0) > 100:
        return [Problem((), f"may be at most `100%`, and is {shown(value)}", "Lower it.")]
    return count_or_percent(value)

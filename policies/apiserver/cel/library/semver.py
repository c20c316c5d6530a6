"""Semantic versions."""

from typing import Any, NamedTuple

from policies.apiserver.cel.library.table import provide, succeeds
from policies.apiserver.cel.outcomes import Failure
from policies.apiserver.cel.values import TYPE_NAMES, cel_type
from policies.patterns import lazy_pattern

_NUMBER = r"(?:0|[1-9][0-9]{0,18})"
_STAGE = rf"(?:{_NUMBER}|[0-9]*+[A-Za-z-][0-9A-Za-z-]*+)"
_SEMVER = lazy_pattern(
    rf"({_NUMBER})\.({_NUMBER})\.({_NUMBER})(?:-({_STAGE}(?:\.{_STAGE})*))?(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)
_LEADING_ZEROS = lazy_pattern(r"^0+(?=[0-9])")


@cel_type("kubernetes.Semver")
class Semver(NamedTuple):
    """Its fields are in the order of precedence."""

    major: int
    minor: int
    patch: int
    is_release: bool
    stages: tuple[tuple[bool, Any], ...]  # a number goes before a word


def _semver(text: str, normalize: bool = False) -> Semver:
    if normalize:
        parts = [_LEADING_ZEROS.sub("", part) for part in text.removeprefix("v").split(".", 2)]
        text = ".".join([*parts, "0", "0"][:3])
    if not (found := _SEMVER.fullmatch(text)):
        raise Failure("the string is no semantic version")
    words = found[4].split(".") if found[4] else []
    stages = tuple((False, int(word)) if word.isdigit() else (True, word) for word in words)
    return Semver(int(found[1]), int(found[2]), int(found[3]), not stages, stages)


_V = TYPE_NAMES[Semver]
provide(
    {
        **{f"semver(string{flag}) -> {_V}": _semver for flag in ("", ", bool")},
        **{f"isSemver(string{flag}) -> bool": succeeds(_semver) for flag in ("", ", bool")},
        f".isGreaterThan({_V}, {_V}) -> bool": lambda left, right: left > right,
        f".isLessThan({_V}, {_V}) -> bool": lambda left, right: left < right,
        f".compareTo({_V}, {_V}) -> int": lambda left, right: (left > right) - (left < right),
        f".major({_V}) -> int": lambda version: version.major,
        f".minor({_V}) -> int": lambda version: version.minor,
        f".patch({_V}) -> int": lambda version: version.patch,
    },
    since=34,
)

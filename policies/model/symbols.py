"""Unknown values that keep their names, so that `${{ github.sha }}` equals `$GITHUB_SHA` and differs from `latest`.

A symbol is UNKNOWN followed by its name in Unicode's tag characters, to which no shell or YAML gives a meaning.
Only `Model.deliveries` holds any.
"""

import re
from functools import lru_cache

from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

_TAGS = 0xE0000
SYMBOL = lazy_pattern(f"{UNKNOWN}([\U000e0020-\U000e007e]*)")
# What each platform calls the values whose nature is known. `commit:7` is its first 7 digits.
_ALIASES = {
    "commit": "github.sha $GITHUB_SHA $CI_COMMIT_SHA",
    "commit:8": "$CI_COMMIT_SHORT_SHA",
    "run id": "github.run_id $GITHUB_RUN_ID $CI_PIPELINE_ID",
    "run number": "github.run_number $GITHUB_RUN_NUMBER $CI_PIPELINE_IID",
    "ref": "github.ref $GITHUB_REF",
    "ref name": "github.ref_name $GITHUB_REF_NAME $CI_COMMIT_REF_NAME",
    "ref slug": "$CI_COMMIT_REF_SLUG",
    "owner/repository": "github.repository $GITHUB_REPOSITORY $CI_PROJECT_PATH",
    "registry/project": "$CI_REGISTRY_IMAGE",
}
_NAMES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_TRIMMED = {
    **{("ref", start): "ref name" for start in ("refs/tags/", "refs/heads/", "refs/*/")},
    **dict.fromkeys((("ref", "refs/tags/v"), ("ref name", "v"), ("$CI_COMMIT_TAG", "v")), "tag without v"),
}
_WITH_SLASH = ("ref", "owner/repository", "registry/project")
# Stand-ins that no tag holds, for the values that are new in each run.
_DIGIT, _RUNS = "\ue000", {"run id": "\ue001", "run number": "\ue002"}
_SHORT = range(7, 13)  # git's abbreviation grows with the repository


@lru_cache(maxsize=4096)
def symbol(name: str) -> str:
    """`name` is a context's path, a `$VARIABLE`, or one of the names above."""
    return UNKNOWN + "".join(chr(_TAGS + ord(letter)) for letter in _NAMES.get(name, name) if " " <= letter <= "~")


def names_in(text: str) -> list[str]:
    """An unknown part that is no symbol has an empty name."""
    return [_name(found) for found in SYMBOL.finditer(text)]


def plain(text: str) -> str:
    return SYMBOL.sub(UNKNOWN, text) if UNKNOWN in text else text


def spelled(text: str) -> str:
    """For people: `web:{commit}`."""
    return SYMBOL.sub(lambda found: f"{{{_name(found).lstrip('$').partition('@')[0]}}}" if found[1] else "…", text)


def shortened(text: str, length: int) -> str:
    """The start of a commit's id. That of anything else is unknown."""
    return symbol(f"commit:{length}") if text == symbol("commit") and 0 < length < 40 else UNKNOWN


def trimmed(text: str, start: str) -> str:
    """`${GITHUB_REF#refs/tags/}` and `${GITHUB_REF_NAME#v}`. Any other is unknown."""
    return symbol(_TRIMMED[key]) if (key := (names_in(text)[0], start)) in _TRIMMED else UNKNOWN


def changes_each_run(text: str) -> bool:
    return any(name.startswith(("commit", "run ", "time@")) for name in names_in(text))


def holds_slash(text: str) -> bool:
    return "/" in text or any(name in _WITH_SLASH for name in names_in(text))


def is_same(one: str, other: str) -> bool:
    return one == other and "" not in names_in(one)


@lru_cache(maxsize=4096)
def may_equal(one: str, other: str) -> bool:
    if one == other or UNKNOWN not in one + other:
        return one == other
    for whole in map(symbol, ("ref name", "$CI_COMMIT_TAG")):
        if one.replace(whole, symbol("tag without v")) == other.replace(whole, symbol("tag without v")):
            return False
    return any(_fit(_sample(one, short), _sample(other, short)) for short in _SHORT)


def _name(found: re.Match[str]) -> str:
    return "".join(chr(ord(tag) - _TAGS) for tag in found[1])


def _sample(text: str, short: int) -> str:
    def stand_in(found: re.Match[str]) -> str:
        name, _, length = _name(found).partition(":")
        if name == "commit":
            return _DIGIT * (short if length == "short" else int(length or 40))
        return f"\ue001{name}" if name.startswith("time@") else _RUNS.get(name, found[0])

    return SYMBOL.sub(stand_in, text)


def _fit(one: str, other: str) -> bool:
    if UNKNOWN in one and UNKNOWN in other:
        ours, theirs = plain(one).split(UNKNOWN), plain(other).split(UNKNOWN)
        starts = ours[0].startswith(theirs[0]) or theirs[0].startswith(ours[0])
        return starts and (ours[-1].endswith(theirs[-1]) or theirs[-1].endswith(ours[-1]))
    open_text, closed = (one, other) if UNKNOWN in one else (other, one)
    literals, names = plain(open_text).split(UNKNOWN), names_in(open_text)
    if len(names) > 4:
        return True
    gaps = ["[^\ue000-\ue002]*" if name.startswith("ref") else ".*" for name in names]
    pattern = "".join(re.escape(literal) + gap for literal, gap in zip(literals, [*gaps, ""], strict=True))
    return bool(re.fullmatch(pattern, closed))

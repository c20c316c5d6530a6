"""Text in a manifest that stands for a value that the deploy fills in."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from policies.model.node import Path
from policies.model.source import UNKNOWN
from policies.model.submission import Destination, Submission
from policies.patterns import lazy_pattern

# As envsubst, Flux, Jinja, ERB, Azure Pipelines, Octopus, ko and people write them. `$(NAME)` is the kubelet's.
_MARKER = lazy_pattern(
    rf"{UNKNOWN}|\$\{{.+?\}}|\$[A-Z_][A-Z0-9_]+|\{{\{{.*?\}}\}}|<%.*?%>|#\{{.+?\}}|__[A-Z][A-Z0-9_]*__"
    r"|%[A-Z][A-Z0-9_]+%|@[A-Z][A-Z0-9_]+@|<[A-Za-z][\w -]*>|\{[A-Z][A-Z0-9_]+\}|^\$\([\w.]+\)$|^ko://"
)
_LONGEST = 2000
# Here such text is a script's or a setting's own.
_FREE_TEXT = frozenset(("command", "args", "data", "stringData", "value", "annotations"))


def known_start(text: str, replaced: Sequence[str] = (), key: object = "") -> str:
    """`text` up to its first unknown part. `replaced` holds patterns for what the deploy replaces in its line."""
    found = _MARKER.search(text, 0, _LONGEST)
    starts = [found.start()] if found else []
    if replaced:
        line, offset = f"{key}: {text[:_LONGEST]}", len(f"{key}: ")
        for pattern in _compiled(tuple(replaced)):
            if (found := pattern.search(line)) and found.end() > offset:
                starts.append(max(found.start() - offset, 0))
    return text[: min(starts)] if starts else text


@lru_cache(maxsize=64)
def _compiled(patterns: tuple[str, ...]) -> list[re.Pattern[str]]:
    """A large repository has more of them than `re` remembers."""
    return list(map(re.compile, patterns))


def placeholder_in(text: str) -> str:
    """The first part that is written as one; empty if there is none."""
    return next((found[0] for found in _MARKER.finditer(text) if UNKNOWN not in found[0] and found[0] != "ko://"), "")


def is_unknown(text: str, replaced: Sequence[str] = (), key: object = "") -> bool:
    return known_start(text, replaced, key) != text


def holds_unknown(value: Any, replaced: Sequence[str] = (), key: object = "") -> bool:
    """Whether any text or key in `value` is unknown."""
    if isinstance(value, dict):
        return any(is_unknown(name, replaced) or holds_unknown(one, replaced, name) for name, one in value.items())
    if isinstance(value, list):
        return any(holds_unknown(child, replaced) for child in value)
    return isinstance(value, str) and is_unknown(value, replaced, key)


def overlaps(one: Path, other: Path) -> bool:
    """Whether one field is the other, or holds it."""
    return one[: len(other)] == other[: len(one)]


def unknown_paths(destination: Destination, submission: Submission) -> list[Path]:
    """The fields that a policy cannot judge yet."""
    marked = _marked(submission.value, (), destination.replaced, False)
    # Its default depends on the tag.
    pull_policies = ((*path[:-1], "imagePullPolicy") for path in marked if path[-1] == "image")
    return [*submission.unknown, *marked, *(path for path in pull_policies if not submission.written(path))]


def _marked(value: Any, path: Path, replaced: Sequence[str], is_free: bool) -> list[Path]:
    found: list[Path] = []
    for step, child in value.items() if type(value) is dict else enumerate(value):
        if type(child) is str:
            is_setting = not is_free and step not in _FREE_TEXT and (replaced or _MARKER.search(child, 0, _LONGEST))
            if UNKNOWN in child or (is_setting and is_unknown(child, replaced, step)):
                found.append((*path, step))
        elif type(child) in (dict, list):
            found += _marked(child, (*path, step), replaced, is_free or step in _FREE_TEXT)
    return found

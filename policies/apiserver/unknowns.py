"""Text in a manifest that stands for a value that the deploy fills in."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from policies.model.node import Path
from policies.model.source import UNKNOWN
from policies.model.submission import Destination, Submission
from policies.patterns import lazy_pattern

# As envsubst, Flux, Jinja, ERB, Azure Pipelines, Octopus and people write them. `$(NAME)` is the kubelet's.
_MARKER = lazy_pattern(
    rf"{UNKNOWN}|\$\{{.+?\}}|\$[A-Z_][A-Z0-9_]+|\{{\{{.*?\}}\}}|<%.*?%>|#\{{.+?\}}|__[A-Z][A-Z0-9_]*__"
    r"|%[A-Z][A-Z0-9_]+%|@[A-Z][A-Z0-9_]+@|<[A-Za-z][\w -]*>|\{[A-Z][A-Z0-9_]+\}|^\$\([\w.]+\)$"
)
# Here such text is a script's or a setting's own.
_FREE_TEXT = frozenset(("command", "args", "data", "stringData", "value", "annotations"))


def is_unknown(text: str, replaced: Sequence[str] = ()) -> bool:
    """`replaced` holds patterns for what the deploy's `sed` commands replace."""
    text = text[:2000]
    return bool(_MARKER.search(text)) or any(re.search(pattern, text) for pattern in replaced)


def holds_unknown(value: Any, replaced: Sequence[str] = ()) -> bool:
    """Whether any text or key in `value` is unknown."""
    if isinstance(value, dict):
        return any(is_unknown(key, replaced) or holds_unknown(child, replaced) for key, child in value.items())
    if isinstance(value, list):
        return any(holds_unknown(child, replaced) for child in value)
    return isinstance(value, str) and is_unknown(value, replaced)


def unknown_paths(destination: Destination, submission: Submission) -> list[Path]:
    """The fields that a policy cannot judge yet."""
    return [*submission.unknown, *_marked(submission.value, (), destination.replaced, False)]


def _marked(value: Any, path: Path, replaced: Sequence[str], is_free: bool) -> Iterator[Path]:
    if isinstance(value, str):
        if UNKNOWN in value or (not is_free and is_unknown(value, replaced)):
            yield path
    elif isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _marked(child, (*path, step), replaced, is_free or step in _FREE_TEXT)

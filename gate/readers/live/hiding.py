"""Takes values out of what a server says. It quotes what it refuses, and a webhook may quote anything."""

import json
import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from policies.redaction import redact

HIDDEN = "***"
_LONGEST = 1200
_SHORTEST = 4  # a shorter value is hidden only in quotes: elsewhere `1` or `on` is part of the sentence
_GO_ESCAPES = {ord(sign): f"\\u{ord(sign):04x}" for sign in "<>&\u2028\u2029"}
# The server prints a whole object, list or Go struct where the fault is within one.
_WHOLE = r'(Invalid value|Duplicate value): (?:"?[{\[]|"?map\[|&?[\w.]+[{(]).*[}\])]"?(?=: |$)'


def without_values(text: str, *objects: Any) -> str:
    """`objects` are those that the server had before it: what was sent, and what it already held."""
    text = re.sub(_WHOLE, r"\1", text[:200_000], flags=re.S)
    text = re.split(r"\n(?:@@ |\s*(?:core|apps|batch)\.\w+\{)", text)[0]  # the difference from the present object
    names = {value for one in objects if one for value in _names(one)}
    values = {form for one in objects if one for value in _values(one) for form in _forms(value)} - names
    for value in sorted((value for value in values if value in text), key=len, reverse=True):
        edges = ("(?<=[\"'`])", "(?=[\"'`])") if len(value) < _SHORTEST else (r"(?<!\w)", r"(?!\w)")
        text = text.replace(value, HIDDEN) if len(value) >= 8 else re.sub(re.escape(value).join(edges), HIDDEN, text)
    text = " ".join(text.split())
    return re.sub(r"\*{3,}", HIDDEN, redact(text[:_LONGEST])) + "…" * (len(text) > _LONGEST)


def _names(one: dict[str, Any]) -> Iterator[object]:
    """A report prints these anyway, and a variable often repeats one."""
    if isinstance(metadata := one.get("metadata"), dict):
        yield from (str(metadata.get(key)) for key in ("name", "namespace"))


def _values(one: dict[str, Any]) -> Iterator[str]:
    if one.get("kind") == "Secret":
        yield from _scalars([one.get("data"), one.get("stringData")])
    yield from _of_variables(one)


def _of_variables(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for key, child in value.items():
            if key in ("env", "httpHeaders") and isinstance(child, list):
                yield from _scalars([entry.get("value") if isinstance(entry, dict) else entry for entry in child])
            else:
                yield from _scalars(child) if key == "env" else _of_variables(child)
    elif isinstance(value, list):
        for child in value:
            yield from _of_variables(child)


def _scalars(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _scalars(child)
    elif value is not None:
        yield str(value)


def _forms(value: str) -> Iterator[str]:
    plain = [value, b64encode(value.encode(errors="replace")).decode()]
    with suppress(ValueError):
        plain.append(b64decode(value, validate=True).decode())
    for text in plain:
        lines = (line.strip() for line in text.splitlines() if len(line.strip()) >= 8)
        # An object's own annotation may hold a copy of it, which is then quoted twice.
        twice = (again for once in _quoted(text) for again in _quoted(once))
        yield from filter(None, (text, text.strip(), *_quoted(text), *twice, *lines))


def _quoted(text: str) -> set[str]:
    """As JSON, Go's JSON and Python write it between quotes."""
    plain = json.dumps(text, ensure_ascii=False)[1:-1]
    return {plain, plain.translate(_GO_ESCAPES), json.dumps(text)[1:-1], repr(text)[1:-1]}

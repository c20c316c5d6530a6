"""values.schema.json: Helm holds the values against it, and must find no URL there to fetch."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.model.node import Path

SCHEMA = "values.schema.json"
REFUSAL = "values don't meet the specifications of the schema"

_BY_NAME = ("properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Under these, a part that is left out could make the schema stricter.
_NEGATING = ("not", "if", "then", "else", "unevaluatedProperties", "unevaluatedItems", "maxContains")
# Every Helm has these built in. An older one would fetch a later draft, which a newer one assumes anyway.
_BUILT_IN_DRAFT = r"https?://json-schema\.org/draft-0[467]/schema#?"


class Complaint(NamedTuple):
    keys: Path  # among the values of the whole chart
    message: str  # quotes no value
    is_about_key: bool = False


def offline_schema(data: bytes) -> tuple[bytes, bool]:
    """The schema without what it takes from elsewhere, and whether that is all of it."""
    try:
        schema = json.loads(data)
    except ValueError:
        return b"{}", False
    is_whole = _local(schema, False) == _local(schema, False, keep_references=True)
    local = _local(schema, not is_whole)
    if isinstance(local, dict) and re.fullmatch(_BUILT_IN_DRAFT, str(draft := schema.get("$schema"))):
        local["$schema"] = draft.replace("https:", "http:")
    return json.dumps(local).encode(), is_whole


def _local(schema: Any, loosen: bool, keep_references: bool = False) -> Any:
    if isinstance(schema, list):
        return [_local(item, loosen, keep_references) for item in schema]
    if not isinstance(schema, dict):
        return schema
    local = {}
    for key, value in schema.items():
        is_text = isinstance(value, str)
        if is_text and key in _REFERENCES and not value.startswith("#") and not keep_references:
            continue
        if (is_text and key in ("$schema", "$id", "id")) or (loosen and key in _NEGATING):
            continue
        if key in _BY_NAME and isinstance(value, dict):
            local[key] = {name: _local(child, loosen, keep_references) for name, child in value.items()}
        else:
            local["anyOf" if loosen and key == "oneOf" else key] = _local(value, loosen, keep_references)
    return local


def complaints(said: str, parts: dict[str, Path]) -> Iterator[Complaint]:
    """From either of the two ways in which Helm has worded them. `parts` has the keys of each subchart's values."""
    start: Path = ()
    lines = said.partition(REFUSAL)[2].splitlines()[1:]
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if heading := re.fullmatch(r"([^\s-]\S*):", line):
            start = parts.get(heading[1], ())
        elif found := re.fullmatch(r" *- at '(.*?)': (.*)|- (\S+): (.*)", line):
            if following.startswith(" " * (len(line) - len(line.lstrip()) + 1)):
                continue  # the lines under it say more
            steps = found[1].split("/")[1:] if found[2] else found[3].removeprefix("(root)").split(".")
            keys = (int(step) if step.isdigit() else step.replace("~1", "/") for step in steps if step)
            yield from _worded((*start, *keys), found[2] or found[4])


def _worded(keys: Path, message: str) -> Iterator[Complaint]:
    if extra := re.fullmatch(r"[Aa]dditional propert(?:y|ies) (.*?) (?:is )?not allowed", message):
        for name in extra[1].split(", "):
            yield Complaint((*keys, name.strip("'")), "is not a key that it allows", is_about_key=True)
    elif missing := re.fullmatch(r"missing propert(?:y|ies) (.*)|(\S+) is required", message):
        for name in (missing[1] or missing[2]).split(", "):
            yield Complaint((*keys, name.strip("'")), "is required")
    elif wanted := re.fullmatch(r"got [a-z]+, want (.*)|Invalid type\. Expected: (.*), given: .*", message):
        yield Complaint(keys, f"must be of type {wanted[1] or wanted[2]}")
    elif choices := re.search(r"must be one of (?:the following: )?(.*)", message):
        yield Complaint(keys, f"must be one of {choices[1]}")
    elif limit := re.fullmatch(r"(\w+): got .*, want (.*)", message):
        yield Complaint(keys, f"does not meet `{limit[1]}: {limit[2]}`")
    else:
        pattern = re.search(r"[Dd]oes not match pattern '(.*)'$", message)
        yield Complaint(keys, f"must match `{pattern[1]}`" if pattern else "has a value that it does not allow")

"""JSON Schema: jsonschema-rs says quickly whether a document fits, and jsonschema explains one that does not."""

import json
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from assertions.names import nearest
from policies.model.node import Node, Path
from policies.model.source import Location

if TYPE_CHECKING:
    from jsonschema import ValidationError

_TYPE_NAMES = {"object": "a mapping", "array": "a list", "string": "text", "boolean": "true or false", "null": "empty"}


class Misfit(NamedTuple):
    message: str  # never quotes a value, which may be a secret
    fix: str
    at: Location
    path: Path = ()  # of the value, or of the mapping that lacks a key or has one too many


def misfits(schema_file: str, node: Node, value: Any) -> list[Misfit]:
    """Where `value`, which has the layout of `node`, does not fit the schema."""
    schema, fast = _load(schema_file)
    if fast.is_valid(value):
        return []
    from jsonschema import Draft7Validator

    errors = [leaf for error in Draft7Validator(schema).iter_errors(value) for leaf in _closest(error)]
    # A misspelt key is also a missing one, and one cause gives one message.
    misspelt = [error.absolute_path for error in errors if _has_misspelt_key(error)]
    errors = [error for error in errors if error.absolute_path not in misspelt or _has_misspelt_key(error)]
    described = (one._replace(path=tuple(error.absolute_path)) for error in errors for one in _describe(error, node))
    found = list(dict.fromkeys(described))
    return found or [Misfit("the document does not fit its schema", "Compare it with the reference.", node.at)]


@cache
def _load(schema_file: str) -> tuple[Any, Any]:
    import jsonschema_rs

    with open(schema_file, "rb") as file:
        schema = json.load(file)
    return schema, jsonschema_rs.Draft7Validator(schema, validate_formats=False)


def _closest(error: "ValidationError") -> list["ValidationError"]:
    """Of a `oneOf`, the errors of the form that the author most likely meant."""
    forms: dict[object, list[ValidationError]] = {}
    for cause in error.context or ():
        forms.setdefault(cause.relative_schema_path[0], []).extend(_closest(cause))
    depth = len(error.absolute_path)
    meant = [
        causes
        for causes in forms.values()
        if not any(cause.validator == "type" and len(cause.absolute_path) == depth for cause in causes)
    ]
    if not meant or (len(meant) > 1 and all(cause.validator == "required" for form in meant for cause in form)):
        return [error]
    return min(meant, key=lambda causes: sum(_distance(cause, depth) for cause in causes))


def _distance(error: "ValidationError", depth: int) -> int:
    if len(error.absolute_path) > depth:
        return 1
    return 2 * len(_unknown_keys(error)) if error.validator == "additionalProperties" else 3


def _unknown_keys(error: Any) -> list[str]:
    known, patterns = error.schema.get("properties", {}), error.schema.get("patternProperties", {})
    return [key for key in error.instance if key not in known and not any(re.search(p, key) for p in patterns)]


def _has_misspelt_key(error: Any) -> bool:
    if error.validator != "additionalProperties":
        return False
    return any(nearest(key, error.schema.get("properties", {})) for key in _unknown_keys(error))


def _describe(error: Any, root: Node) -> Iterator[Misfit]:
    node = root
    for step in error.absolute_path:
        node = node[step]
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.absolute_path).lstrip(".")
    name = f"`{name}`" if name else "the top level"
    wanted = error.validator_value
    if error.validator == "additionalProperties":
        known = error.schema.get("properties", {})
        for key in _unknown_keys(error):
            near = nearest(key, known)
            fix = f"Did you mean `{near}`?" if near else f"Its keys are {', '.join(known)}." if known else "Rename it."
            yield Misfit(f"{name} has no key `{key}`", fix, node[key].key_at)
    elif error.validator == "required":
        for key in wanted:
            if key not in error.instance:
                yield Misfit(f"{name} lacks `{key}`", f"Add `{key}`.", node.key_at)
    elif error.validator == "dependencies":
        for key in (key for key in wanted if key in error.instance and isinstance(wanted[key], list)):
            for needed in (other for other in wanted[key] if other not in error.instance):
                yield Misfit(f"{name} has `{key}`, which goes only with `{needed}`", "Remove it.", node[key].key_at)
    elif error.validator in ("enum", "const"):
        choices = [str(choice) for choice in (wanted if error.validator == "enum" else [wanted])]
        near = nearest(str(error.instance), choices)
        fix = f"Did you mean `{near}`?" if near else f"Use one of {', '.join(choices)}."
        yield Misfit(f"{name} has a value that is not allowed there", fix, node.at)
    elif error.validator in ("oneOf", "anyOf", "type"):
        said = "is empty" if error.instance is None else "has none of the forms that are allowed there"
        yield Misfit(f"{name} {said}", _forms(error), node.at)
    else:
        asked = f"`{error.validator}`" if isinstance(wanted, dict) else f"`{error.validator}: {wanted}`"
        yield Misfit(f"{name} does not meet the schema's {asked}", "Correct the value.", node.at)


def _forms(error: Any) -> str:
    causes = error.context or [error]
    if keys := [f"`{key}`" for cause in causes if cause.validator == "required" for key in cause.validator_value]:
        return f"Give it one of {', '.join(dict.fromkeys(keys))}."
    wanted = [cause.validator_value for cause in causes if cause.validator == "type"]
    types = dict.fromkeys(name for one in wanted for name in (one if isinstance(one, list) else [one]))
    if not types:
        return "Give it only one of the keys that exclude each other."
    return f"Make it {' or '.join(_TYPE_NAMES.get(name, 'a number') for name in types)}."

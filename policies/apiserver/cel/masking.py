"""Puts `Unknown` in an object where an expression may not look: at what is not known yet, and at secrets."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from policies.apiserver.cel.outcomes import Unknown
from policies.apiserver.nested import as_mapping, at
from policies.apiserver.unknowns import is_unknown, unknown_paths
from policies.model.kubernetes import LAST_APPLIED
from policies.model.node import Path
from policies.model.source import UNKNOWN
from policies.model.submission import Destination, Object, Submission, field_name
from policies.patterns import lazy_pattern

SECRET = Unknown("it reads a secret")
# Narrower than the marks of a manifest, since `<a>` and `{A}` are at home in an expression or a pattern.
_PLACEHOLDER = lazy_pattern(rf"{UNKNOWN}|\$\{{[A-Za-z_]\w*(?::?[-=][^}}]*)?\}}")
_LONGEST_MESSAGE = 5 * 1024


@cache
def is_filled_in(text: str) -> bool:
    """Whether the deploy puts something in an expression's own text, or in a setting."""
    return bool(_PLACEHOLDER.search(text))


def replaced(value: Any, path: Path, new: Any) -> Any:
    """A copy that shares all that is not on `path`. If the way there is missing, nothing changes."""
    if not path:
        return new
    step, rest = path[0], path[1:]
    if type(value) is dict and (step in value or not rest):
        return {**value, step: replaced(value.get(step), rest, new)}
    if type(value) is list and isinstance(step, int) and step < len(value):
        return [*value[:step], replaced(value[step], rest, new), *value[step + 1 :]]
    return value


def as_known(destination: Destination, submission: Submission) -> Object:
    value = submission.value
    for path in (*unknown_paths(destination, submission), *_encoded_unknowns(submission)):
        why = f"it reads `{field_name((*submission.template, *path))}`, which the deploy fills in"
        value = replaced(value, path, Unknown(why))
    return value


def with_placeholders_unknown(value: Object, path: Path, subject: str) -> Object:
    """For the map of texts at `path` in an object that a policy consults."""
    for key, text in as_mapping(at(value, *path)).items():
        if type(text) is str and is_filled_in(text):
            why = f"it reads `{field_name((*path, key))}` of {subject}, which the deploy fills in"
            value = replaced(value, (*path, key), Unknown(why))
    return value


def _encoded_unknowns(submission: Submission) -> Iterator[Path]:
    """The server turns a Secret's `stringData` into base64, where no mark shows."""
    written = submission.written(("stringData",)).items() if submission.kind == "Secret" else ()
    return (("data", key) for key, node in written if is_unknown(node.text))


def without_secrets(value: Any, key: str = "") -> Any:
    """For a messageExpression, whose result is printed."""
    from policies.model.secret_names import secret_kind

    if isinstance(value, list):
        return type(value)(without_secrets(item, key) for item in value)
    if type(value) is not dict:
        is_secret = isinstance(value, str | bytes) and (key == LAST_APPLIED or secret_kind(key))
        return SECRET if is_secret else value
    kept = {name: without_secrets(child, name) for name, child in value.items()}
    for name in kept.keys() & ("data", "stringData") if value.get("kind") == "Secret" else ():
        kept[name] = dict.fromkeys(kept[name], SECRET) if type(kept[name]) is dict else SECRET
    is_variable = key.lower().endswith(("env", "envs", "envvars")) or secret_kind(str(value.get("name", "")))
    return kept | {"value": SECRET} if "value" in value and is_variable else kept


def printable_message(result: Any) -> str:
    """Empty for a messageExpression's result that the server would not use."""
    from policies.redaction import redact

    text = result.strip() if type(result) is str else ""
    return redact(text) if len(text) <= _LONGEST_MESSAGE and "\n" not in text else ""

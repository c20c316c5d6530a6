"""Fills in the `{{ }}` of an ApplicationSet. What takes more than a field and a few plain functions is unknown."""

import re
from collections.abc import Callable
from typing import Any

from gate.render.places import existing, scalar_text
from policies.model.source import UNKNOWN
from policies.patterns import lazy_pattern

# The key UNKNOWN says that there are more than these.
Parameters = dict[str, Any]

_ACTION = lazy_pattern(r"\{\{-?\s*(.*?)\s*-?\}\}", re.S)
_CONTROL = lazy_pattern(r"\{\{-?\s*(?:if|range|with|\$\w+ *:=)")
_WORD = lazy_pattern(r'"[^"]*"|\S+')


def normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9.-]", "-", name.lower())[:253].strip("-.")


_FUNCTIONS: dict[tuple[str, int], Callable[..., Any]] = {
    ("lower", 1): str.lower,
    ("upper", 1): str.upper,
    ("trim", 1): str.strip,
    ("toString", 1): str,
    ("normalize", 1): normalized,
    ("quote", 1): lambda text: f'"{text}"',
    ("base", 1): lambda text: text.rpartition("/")[2],
    ("default", 2): lambda fallback, text: text or fallback,
    ("trimPrefix", 2): lambda prefix, text: text.removeprefix(prefix),
    ("trimSuffix", 2): lambda suffix, text: text.removesuffix(suffix),
    ("replace", 3): lambda old, new, text: text.replace(old, new),
}


def filled(value: Any, parameters: Parameters, is_go: bool, keeps_others: bool = False) -> Any:
    """With `keeps_others`, a placeholder that these parameters do not fill is left for later ones."""
    if isinstance(value, dict):
        return {
            filled(key, parameters, is_go, keeps_others): filled(child, parameters, is_go, keeps_others)
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [filled(item, parameters, is_go, keeps_others) for item in value]
    if not isinstance(value, str) or "{{" not in value:
        return value
    if is_go and _CONTROL.search(value):
        return UNKNOWN

    def text_of(action: re.Match[str]) -> str:
        text = _pipeline(action[1], parameters) if is_go else _flat(action[1], parameters)
        return text or (action[0] if keeps_others else "" if text == "" else UNKNOWN)

    return _ACTION.sub(text_of, value)


def _flat(name: str, parameters: Parameters) -> str | None:
    """`path` is both a text and the start of `path.basename` and `path[0]`."""
    name = re.sub(r"\bpath\[(\d+)\]", r"path.segments.\1", name)
    value = parameters[name] if name in parameters else _field(parameters, name.split("."))
    value = value.get("path") if isinstance(value, dict) else value
    return None if value is None else scalar_text(value)


def _pipeline(action: str, parameters: Parameters) -> str | None:
    piped: list[str] = []
    for stage in action.split("|"):
        name, *words = _WORD.findall(stage) or [""]
        arguments = [_operand(word, parameters) for word in words]
        if name == "index" and arguments:
            value = _field(arguments[0], [scalar_text(key) for key in arguments[1:]])
        elif function := _FUNCTIONS.get((name, len(arguments) + len(piped))):
            value = None if None in arguments else function(*map(scalar_text, arguments), *piped)
        else:
            value = None if words or piped else _operand(name, parameters)
        is_unset = value is None and name.startswith(".") and "| default" in action and UNKNOWN not in parameters
        if (value is None and not is_unset) or isinstance(value, dict | list):
            return None
        piped = [scalar_text(value)]
    return piped[0]


def _operand(word: str, parameters: Parameters) -> Any:
    if re.fullmatch(r"\$?(?:\.\w+)+", word):
        return _field(parameters, word.split(".")[1:])
    return word.strip('"') if re.fullmatch(r'"[^"\\]*"|\d+', word) else None


def _field(value: Any, keys: list[str]) -> Any:
    path = tuple(int(key) if key.isdigit() else key for key in keys)
    there, values = existing(value, path)
    return values[-1] if there == path else None

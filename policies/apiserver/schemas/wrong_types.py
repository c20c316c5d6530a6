"""Words for a value of the wrong type. They quote only a number, a truth or a quantity, and never a field of text."""

import re
from typing import Any

from policies.model.node import Path
from policies.model.submission import Problem

_WANTED = {
    "string": "text",
    "bool": "true or false",
    "int32": "a whole number",
    "int64": "a whole number",
    "number": "a number",
    "intOrString": "a whole number or text",
    "bytes": "base64 text",
    "time": "a time such as 2026-01-31T12:00:00Z",
    "microTime": "a time such as 2026-01-31T12:00:00.000000Z",
    "quantity": "a quantity such as 500m, 2 or 512Mi",
    "list": "a list",
    "mapping": "a mapping",
}
_FOUND = {str: "text", bool: "true or false", int: "a number", float: "a number", list: "a list", dict: "a mapping"}
_VARIABLE = "Write each variable as an item: `- name: NAME`, and `value: TEXT` under it."


def wrong_type(path: Path, wanted: str, value: Any) -> Problem:
    wanted = "quantity" if wanted == "resourceQuantity" else wanted
    found, fix = _advice(path, wanted, value) or (_FOUND.get(type(value), "empty"), f"Write {_WANTED[wanted]}.")
    return Problem(path, f"must be {_WANTED[wanted]}, and is {found}, so the server refuses it", fix, "wrong-type")


def _advice(path: Path, wanted: str, value: Any) -> tuple[str, str] | None:
    """What the value is, and the fix."""
    found = _FOUND.get(type(value), "empty")
    if wanted == "list":
        if isinstance(value, dict) and path[-1] == "env" and "name" not in value:
            return found, _VARIABLE
        return found, "Start each item with `- `." if isinstance(value, dict) else "Put it in brackets: `[...]`."
    if wanted == "mapping":
        if path[-2:-1] == ("env",) and isinstance(value, str):
            return found, _VARIABLE
        if path[-2:-1] == ("ports",) and not isinstance(value, list):
            return found, f"Write `{'containerPort' if 'containers' in path else 'port'}: NUMBER`."
        if path[-2:] == ("service", "port") and not isinstance(value, list):
            return found, "Write `port: {number: NUMBER}`, or `port: {name: NAME}`."
        if path[-2:-1] == ("imagePullSecrets",) and isinstance(value, str):
            return found, "Write `name: ` before it."
        if isinstance(value, list):
            return found, "Take away the `- ` before its keys."
        return found, "Write `key: value` lines under it, with a space after each colon."
    if isinstance(value, dict) and path[-1] == "matchLabels":
        return found, "Write the labels themselves here: this selector has no `matchLabels`."
    if isinstance(value, dict) and wanted == "string":
        if path[0] in ("data", "stringData"):
            return found, "If it is a file's text, write `|` after its key; if not, check the indentation."
        return found, "If it is text that holds `: ` or braces, put it in quotes; if not, check the indentation."
    if isinstance(value, list) and len(value) == 1:
        return found, "Write the one value, without brackets or `- `."
    if isinstance(value, dict | list):
        return None
    if wanted == "string":
        if isinstance(value, bool):
            return found, "Put it in quotes: YAML reads yes, no, on, off, y, n, true and false as truth values."
        return found, "Put it in quotes."
    if wanted == "bytes":
        fix = "Move it to `stringData`, or encode it" if path[0] == "data" else "Encode it"
        return "other text" if isinstance(value, str) else found, f"{fix}: `printf %s VALUE | base64 -w0`."
    if isinstance(value, str):
        return _advice_on_text(wanted, value)
    if wanted in ("int32", "int64", "intOrString") and not isinstance(value, bool):
        if isinstance(value, float) and not value.is_integer():
            return str(value), "Write a whole number" + (", or a percentage." if wanted == "intOrString" else ".")
        bits = 64 if wanted == "int64" else 32
        return f"too large for {bits} bits", f"Write a number from {-(2 ** (bits - 1))} to {2 ** (bits - 1) - 1}."
    return None


def _advice_on_text(wanted: str, text: str) -> tuple[str, str] | None:
    if wanted == "bool" and text.lower() in ("true", "false"):
        return f'the text "{text}"', f"Write `{text.lower()}`, without quotes."
    if wanted in ("int32", "int64", "number") and (number := re.fullmatch(r"(-?\d{1,18})([smh%]?)", text)):
        seconds = {"%": 1, "s": 1, "m": 60, "h": 3600}.get(number[2])
        fix = f"Write `{int(number[1]) * seconds}`, with no unit." if seconds else f"Write `{text}`, without quotes."
        return f'the text "{text}"', fix
    if wanted == "quantity" and (amount := re.fullmatch(r"(\d[\d.,]{0,18}) ?([A-Za-z%]{0,10})", text.strip())):
        return f"`{text.strip()}`", _quantity_fix(*amount.groups())
    if wanted in ("quantity", "time", "microTime"):
        return "other text" if text else "empty", "Write it in that form" + ("." if text else ", or leave it out.")
    return None


def _quantity_fix(number: str, unit: str) -> str:
    if re.fullmatch(r"\d+(\.\d+)?", number):
        if unit != "m" and re.fullmatch(r"(?i)[kmgtp]i?b?", unit):
            return f"Write `{number}{unit[0].upper()}i`."
        if unit == "m" or re.fullmatch(r"(?i)(milli|m)?(cores?|v?cpus?)", unit):
            return f"Write `{number}{'m' * unit.startswith('m')}`."
    return "Write a number, then at once m, k, M, G, T, Ki, Mi, Gi, Ti or nothing."

"""The `s` command of sed, run on a text. Any other script has an unknown outcome."""

import re
from typing import NamedTuple

from policies.model.source import UNKNOWN
from policies.model.symbols import holds_slash

_COMMAND = r"\s*(?:/((?:\\.|[^/\\])+)/\s*)?s([^\w\s\\])((?:\\.|(?!\2)[^\\])+)\2((?:\\.|(?!\2)[^\\])*)\2([^;\n]*)[;\n]*"
_TOKEN = r"\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|\\.|."
_CLASSES = {"space": r"\s", "blank": r" \t", "digit": "0-9", "alnum": "0-9A-Za-z", "alpha": "A-Za-z"}
_LONG_LINE = 300


class Substitution(NamedTuple):
    address: re.Pattern[str] | None
    pattern: re.Pattern[str]
    replacement: str
    is_global: bool


class DelimiterClash(Exception):
    """A value brings the delimiter into the command, which sed then refuses."""


def parse_sed(script: str, is_extended: bool) -> list[Substitution] | None:
    found, position, script = [], 0, script.replace("\\\n", "").rstrip()
    while position < len(script):
        if not (command := re.compile(_COMMAND).match(script, position)):
            return None
        address, delimiter, pattern, replacement, flags = command.groups("")
        is_hidden = delimiter == "/" and holds_slash(replacement.replace("/", ""))
        if is_hidden or (delimiter in flags and not re.match(r"[gI]*w ", flags) and "[" not in pattern):
            raise DelimiterClash(delimiter)
        compiled = _compiled(
            pattern.replace("\\" + delimiter, re.escape(delimiter) * is_extended or delimiter), is_extended
        )
        where = _compiled(address, is_extended) if address else None
        if flags.strip() not in ("", "g") or not compiled or (address and not where):
            return None
        if any(
            letter in "LUEluc" or letter > str(compiled.groups)
            for letter in re.findall(r"\\([1-9LUEluc])", replacement)
        ):
            return None
        found.append(Substitution(where, compiled, replacement, "g" in flags))
        position = command.end()
    return found


def substituted(text: str, one: Substitution) -> tuple[str, int] | None:
    """The new text, and how often the pattern matched."""

    def replace(found: re.Match[str]) -> str:
        def piece(escape: re.Match[str]) -> str:
            letter = escape[1] or "0"
            return found[int(letter)] or "" if letter.isdigit() else {"n": "\n", "t": "\t"}.get(letter, letter)

        return re.sub(r"\\(.)|&", piece, one.replacement)

    lines, total = text.split("\n"), 0
    if max(map(len, lines)) > _LONG_LINE and len(re.findall(r"[*+]", one.pattern.pattern)) > 1:
        return None
    for number, line in enumerate(lines):
        if not one.address or one.address.search(line):
            lines[number], count = one.pattern.subn(replace, line, count=0 if one.is_global else 1)
            total += count
    return "\n".join(lines), total


def _compiled(pattern: str, is_extended: bool) -> re.Pattern[str] | None:
    """None also for one that could backtrack for long."""
    tokens = re.findall(_TOKEN, pattern)
    source = "".join(_translated(tokens, index, is_extended) for index in range(len(tokens)))
    repeats = re.findall(r"(?<!\\)[*+?{]", source)
    is_slow = (
        len(repeats) > 6 or len(re.findall(r"(?<!\\)[.\]][*+]", source)) > 3 or re.search(r"(?<!\\)\)[*+{]", source)
    )
    try:
        return None if is_slow or UNKNOWN in source else re.compile(source)
    except re.error:
        return None


def _translated(tokens: list[str], index: int, is_extended: bool) -> str:
    token = tokens[index]
    if token[0] == "[" and token[1:]:
        pieces = re.findall(r"\[:(\w+):\]|(.)", token[1:-1])
        inner = (_CLASSES.get(name, UNKNOWN) if name else re.sub(r"[][\\&|~]", r"\\\g<0>", one) for name, one in pieces)
        return f"[{''.join(inner)}]"
    if token[-1] in "(){}+?|":
        return token[-1] if is_extended == (len(token) == 1) else "\\" + token[-1]
    if token[0] == "\\":
        letter = token[-1]
        return token if letter in "sSwWbt" else UNKNOWN if letter.isalnum() or letter in "<>`'" else re.escape(letter)
    # In a basic expression these are anchors only at the ends, so `${TAG}` is plain text.
    if token == "$" and not is_extended and tokens[index + 1 : index + 2] not in ([], [r"\)"], [r"\|"]):
        return r"\$"
    if token == "^" and not is_extended and index and tokens[index - 1] not in (r"\(", r"\|"):
        return r"\^"
    return token

"""Rewrites the syntax of Python 3.12 to 3.15 so that 3.11 reads it. Every other token keeps its line."""

import ast
import re

from policies.patterns import lazy_pattern

_STRING_OR_COMMENT = lazy_pattern(r"""#.*|(?:\b([A-Za-z]{1,2}))?('''|\"\"\"|'|")""")
_IN_A_FIELD = lazy_pattern(_STRING_OR_COMMENT.pattern + r"|!=|[()\[\]{}:!]")
_GENERIC = lazy_pattern(r"(?m)(?:^|[:;])[ \t]*(?:(?:async[ \t]+)?def|class|type)[ \t]+\w+[ \t]*\[")


def in_older_syntax(source: str) -> str:
    source, code = _rewrite_strings(source)
    edits = [(start, end, _blank(source[start:end])) for start, end in _type_parameters(code)]
    for found in re.finditer(r"(?m)(?:^|[:;])[ \t]*(type[ \t]+(\w+))[ \t]*[\[=]", code):
        edits.append((*found.span(1), found[2].ljust(len(found[1]))))
    for found in re.finditer(r"(?m)(?:^|[:;])[ \t]*(lazy[ \t]+(import|from))\b", code):
        edits.append((*found.span(1), found[2].ljust(len(found[1]))))
    edits += [(*found.span(1), "-") for found in re.finditer(r"(?m)^[ \t]*case[ \t]+(\+)", code)]
    # With a lower-case last name, this is Python 2's way to write `as`.
    for found in re.finditer(r"(?m)^[ \t]*except\*?[ \t]+((?:[\w.]+, *)+(?:[A-Z]|\w+\.)[\w.]*):", code):
        edits.append((*found.span(1), found[1].replace(",", "|")))
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text + source[end:]
    return source


def _type_parameters(code: str) -> list[tuple[int, int]]:
    spans = []
    for found in _GENERIC.finditer(code):
        depth = 0
        for bracket in re.compile(r"[\[\]]").finditer(code, found.end() - 1):
            depth += 1 if bracket[0] == "[" else -1
            if not depth:
                spans.append((found.end() - 1, bracket.end()))
                break
    return spans


def _blank(text: str) -> str:
    return "\\\n".join(" " * len(line) for line in text.split("\n"))


def _rewrite_strings(source: str) -> tuple[str, str]:
    """The source with plain strings for those that need 3.12, and the same with strings and comments blanked."""
    kept, code, position = [], [], 0
    while found := _STRING_OR_COMMENT.search(source, position):
        fields: list[str] = []
        end = _string_end(source, found, fields) if found[2] else found.end()
        if end is None:
            break
        before, text = source[position : found.start()], source[found.start() : end]
        if _has_fields(found) and not _parses(text) and all(_parses(_rewrite_strings(field)[0]) for field in fields):
            inner = re.sub(r"[^\n]", " ", text[1:-1])
            text = '"' + inner.replace("\n", "\\\n") + '"'
        kept += [before, text]
        code += [before, re.sub(r"[^\n]", " ", text)]
        position = end
    return "".join(kept) + source[position:], "".join(code) + source[position:]


def _has_fields(start: re.Match[str]) -> bool:
    return (start[1] or "").lower() in ("f", "fr", "rf", "t", "tr", "rt")


def _parses(expression: str) -> bool:
    try:
        ast.parse(f"[{expression}\n]")
    except SyntaxError:
        return False
    return bool(expression.strip())


def _string_end(source: str, start: re.Match[str], fields: list[str]) -> int | None:
    """Where the string ends, or None if it is broken. The expressions between its braces are added to `fields`."""
    quote, position = start[2], start.end()
    braces = r"|\{\{|\}\}|[{}]" if _has_fields(start) else ""
    stops = re.compile(rf"\\N\{{[\w -]+\}}|\\[^{{}}]|{quote}|\n{braces}")
    while found := stops.search(source, position):
        position = found.end()
        if found[0] == quote:
            return position
        if found[0] == "}" or (found[0] == "\n" and len(quote) == 1):
            return None
        if found[0] == "{":
            if (end := _field_end(source, position, fields)) is None:
                return None
            position = end
    return None


def _field_end(source: str, start: int, fields: list[str]) -> int | None:
    depth, position = 0, start
    while found := _IN_A_FIELD.search(source, position):
        position = found.end()
        if found[2]:
            if (end := _string_end(source, found, [])) is None:
                return None
            position = end
        elif not depth and found[0] in ("}", ":", "!"):
            fields.append(source[start : found.start()].rstrip().removesuffix("="))
            rest = re.compile(r"(?:[^{}\n]|\{(?:[^{}]|\{[^{}]*\})*\})*\}").match(source, found.start())
            return rest.end() if rest else None
        else:
            depth += (found[0] in ("(", "[", "{")) - (found[0] in (")", "]", "}"))
    return None

"""Which values a template reads, on any of its branches."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.render.helm.outline import ACTION
from policies.patterns import lazy_pattern

Keys = tuple[str, ...]

_HEAD = lazy_pattern(
    r"\{\{-?\s*(?:(?P<word>else\s+(?:if|with)|if|with|range|define|block|else|end)\b)?\s*"
    r"(?:(?P<variable>\$\w*)\s*(?P<operator>:?=))?\s*(?P<rest>.*?)(?:\s-)?\}\}",
    re.S,
)
_OPERAND = lazy_pattern(
    r"""(?P<index>\b(?:index|get|hasKey)\s+)?(?<![\w$])(?P<root>\$\w*|(?=\.))(?P<fields>(?:\.\w+)+|\.|)"""
    r"""(?(index)(?P<more>(?:\s+"[^"]*")*))"""
)


class Read(NamedTuple):
    keys: Keys
    offset: int
    is_whole: bool  # it is printed or handed on, so all that is under it may matter
    is_shared: bool  # it stands in a named template, which any chart may include


def reads_in(source: str) -> Iterator[Read]:
    """`with` and variables are followed. Whatever else is done with a value counts as reading all of it."""
    blocks: list[tuple[str, Keys | None]] = [("", None)]  # each open one, and what `.` is there
    variables: dict[str, Keys | None] = {}
    for action in ACTION.finditer(source):
        if re.match(r"\{\{-?\s*/\*", action[0]) or not (head := _HEAD.fullmatch(action[0])):
            continue
        word, variable, rest = " ".join((head["word"] or "").split()), head["variable"], head["rest"].strip()
        left = blocks.pop() if word.startswith(("else", "end")) and len(blocks) > 1 else blocks[-1]
        dot, alone = blocks[-1][1], _OPERAND.fullmatch(rest)
        is_followed = bool(alone) and (word.endswith(("if", "with")) or (not word and head["operator"] == ":="))
        is_shared = any(opened == "define" for opened, _ in blocks)
        for operand in _OPERAND.finditer(rest):
            if (keys := _keys(operand, dot, variables)) is not None:
                is_test = (operand["index"] or "").startswith("hasKey") and bool(operand["more"])
                yield Read(keys, action.start(), not (is_followed or is_test), is_shared)
        value = _keys(alone, dot, variables) if alone and is_followed else None
        if variable and head["operator"] == ":=":
            if (outer := variables.get(variable)) is not None:  # it may come back into scope
                yield Read(outer, action.start(), True, is_shared)
            variables[variable] = value
        if word == "define":
            variables = {}
        if word and word != "end":
            inner = value if word.endswith("with") else dot if word.endswith(("if", "else")) else None
            blocks.append((left[0] if word.startswith("else") else word, inner))


def _keys(operand: re.Match[str], dot: Keys | None, variables: dict[str, Keys | None]) -> Keys | None:
    fields = (*filter(None, operand["fields"].split(".")), *re.findall(r'"([^"]*)"', operand["more"] or ""))
    if "Values" in fields:
        return fields[fields.index("Values") + 1 :]
    start = variables.get(operand["root"]) if operand["root"] else dot
    return None if start is None else (*start, *fields)

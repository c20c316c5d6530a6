"""The YAML that a template spells out, by its indentation. It has every branch, and each loop's body once."""

import re
from typing import NamedTuple

from policies.model.source import UNKNOWN, Text
from policies.patterns import lazy_pattern

ITEM, INSERTION = "-", "{{"

_ACTION = lazy_pattern(r"\{\{-?\s*(?:/\*.*?\*/\s*-?|.*?)\}\}", re.S)
_SILENT = lazy_pattern(r"\{\{-?\s*(?:/\*|(?:if|else|end|range|with|define|fail|break|continue)\b|\$\w*\s*:?=)")
_LINE = lazy_pattern(
    rf"""^(?P<indent> *)(?P<dashes>(?:-(?: +|$))*)"""
    rf"""(?:["']?(?P<key>[\w{UNKNOWN}][\w./{UNKNOWN}-]*)["']? *:(?: +|$))?(?P<value>.*)$""",
    re.M,
)
_INCLUDE = lazy_pattern(r'\b(?:include|template)\s+"([^"]+)"')


class Entry(NamedTuple):
    key: str  # or ITEM, or INSERTION for an action on a line of its own; UNKNOWN stands for each action in it
    value: str  # the rest of the line, likewise
    text: Text
    start: int
    value_start: int
    end: int
    children: list["Entry"]

    @property
    def actions(self) -> str:
        return self.text.value[self.value_start : self.end]

    @property
    def included(self) -> list[str]:
        return _INCLUDE.findall(self.actions)


class Outline(NamedTuple):
    documents: list[Entry]
    definitions: dict[str, Entry]


def outline_of(text: Text) -> Outline:
    source = text.value
    starts = {found.start(): found[1] for found in re.finditer(r'\{\{-?\s*define\s+"([^"]+)"', source)}
    masked = _ACTION.sub(lambda action: (" " if _SILENT.match(action[0]) else UNKNOWN) * len(action[0]), source)
    outline = Outline([], {})
    open_entries: list[tuple[float, Entry]] = []
    pending = sorted(starts, reverse=True)
    text_deeper_than = None
    for line in _LINE.finditer(masked):
        while pending and pending[-1] <= line.end():
            start = pending.pop()
            root = outline.definitions[starts[start]] = Entry("", "", text, start, start, start, [])
            open_entries, text_deeper_than = [(-1, root)], None
        value = re.sub(rf"{UNKNOWN}+", UNKNOWN, re.sub(r"(?:^| )#.*", "", line["value"]).strip())
        if not (line["key"] or line["dashes"] or value):
            continue
        if line[0].lstrip().startswith("---") or not open_entries:
            outline.documents.append(Entry("", "", text, line.start(), line.start(), line.start(), []))
            open_entries, text_deeper_than = [(-1, outline.documents[-1])], None
        column = _column(source, line)
        if text_deeper_than is not None and column > text_deeper_than:
            continue
        text_deeper_than = None
        for depth, entry in _entries(text, line, value, column):
            while open_entries[-1][0] >= depth:
                open_entries.pop()
            open_entries[-1][1].children.append(entry)
            open_entries += [(depth, entry)] if entry.key != INSERTION else []
            text_deeper_than = depth if value.startswith(("|", ">")) else None
    return outline


def _column(source: str, line: re.Match[str]) -> int:
    """Actions that print nothing take no room, and `indent` puts what it is given where it likes."""
    before = source[line.start() : line.end("indent")]
    column = len(before) - len(before.lstrip(" "))
    indented = not (line["key"] or line["dashes"]) and re.search(
        r"\b(n?)indent +(\d+)", source[line.start() : line.end()]
    )
    return int(indented[2]) if indented else column


def _entries(text: Text, line: re.Match[str], value: str, column: int) -> list[tuple[float, Entry]]:
    """An item counts as deeper than a key in the same column, since a list need not be indented."""
    entries: list[tuple[float, Entry]] = []
    rest = (line.start("value"), line.end())
    if line["dashes"]:
        entries.append((column + 0.5, Entry(ITEM, "" if line["key"] else value, text, line.end("dashes"), *rest, [])))
    if line["key"]:
        key = re.sub(rf"{UNKNOWN}+", UNKNOWN, line["key"])
        entries.append((column + len(line["dashes"]), Entry(key, value, text, line.start("key"), *rest, [])))
    elif not line["dashes"] and value.startswith(UNKNOWN):
        entries.append((column + 0.25, Entry(INSERTION, value, text, rest[0], *rest, [])))
    return entries

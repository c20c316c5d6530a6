"""The YAML that a template spells out, by its indentation. It has every branch, and each loop's body once."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from policies.model.source import UNKNOWN, Text
from policies.patterns import lazy_pattern

ITEM, INSERTION = "-", "{{"

ACTION = lazy_pattern(r"\{\{-?\s*(?:/\*.*?\*/\s*-?|.*?)\}\}", re.S)
_SILENT = lazy_pattern(r"\{\{-?\s*(?:/\*|(?:if|else|end|range|with|define|fail|break|continue)\b|\$\w*\s*:?=)")
_LINE = lazy_pattern(
    rf"""^(?P<indent> *)(?P<dashes>(?:-(?: +|$))*)"""
    rf"""(?:["']?(?P<key>[\w{UNKNOWN}][\w./{UNKNOWN}-]*)["']? *:(?: +|$))?(?P<value>.*)$""",
    re.M,
)
_BLOCK = lazy_pattern(r'\{\{-?\s*(if|range|with|block|end|define(?=\s+"([^"]+)"))\b')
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
    masked = ACTION.sub(lambda action: (" " if _SILENT.match(action[0]) else UNKNOWN) * len(action[0]), source)
    outline = Outline([], {})
    open_entries: list[tuple[float, Entry]] = []
    pending = list(_definition_bounds(source))[::-1]
    text_deeper_than = None
    for line in _LINE.finditer(masked):
        while pending and pending[-1][0] <= line.start("value"):
            start, name = pending.pop()
            open_entries, text_deeper_than = [], None
            if name:
                outline.definitions[name] = Entry("", "", text, start, start, start, [])
                open_entries.append((-1, outline.definitions[name]))
        value = re.sub(rf"{UNKNOWN}+", UNKNOWN, re.sub(r"(?:^| )#.*", "", line["value"]).strip())
        if not (line["key"] or line["dashes"] or value):
            continue
        is_in_definition = open_entries and any(open_entries[0][1] is one for one in outline.definitions.values())
        if (line[0].lstrip().startswith("---") and not is_in_definition) or not open_entries:
            outline.documents.append(Entry("", "", text, line.start(), line.start(), line.start(), []))
            open_entries, text_deeper_than = [(-1, outline.documents[-1])], None
        column = _column(source, line)
        if text_deeper_than is not None and column > text_deeper_than:
            continue
        text_deeper_than = None
        for depth, entry in _entries(text, line, value, column):
            # A key that has its value takes no insertion from its own column.
            while open_entries[-1][0] + bool(open_entries[-1][1].value) / 4 >= depth:
                open_entries.pop()
            open_entries[-1][1].children.append(entry)
            open_entries += [(depth, entry)] if entry.key != INSERTION else []
            text_deeper_than = depth if value.startswith(("|", ">")) else None
    return outline


def _definition_bounds(source: str) -> Iterator[tuple[int, str]]:
    """Where each named template starts, and with no name where it ends."""
    blocks = []
    for action in ACTION.finditer(source):
        if found := _BLOCK.match(action[0]):
            if found[1] != "end":
                blocks.append(found[2])
                yield from [(action.start(), found[2])] if found[2] else ()
            elif blocks and blocks.pop():
                yield action.end(), ""


def _column(source: str, line: re.Match[str]) -> int:
    """Actions that print nothing take no room, and `indent` puts what it is given where it likes."""
    before = source[line.start() : line.end("indent")]
    column = len(before) - len(before.lstrip(" "))
    indented = not (line["key"] or line["dashes"]) and re.search(
        r"\bn?indent +(\d+)", source[line.start() : line.end()]
    )
    return int(indented[1]) if indented else column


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

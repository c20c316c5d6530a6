"""Waivers that are written as comments."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from gate.readers.reading import Reading
from policies.model.repository import Model
from policies.model.source import Text
from policies.model.spec import Waiver

_MARK = r"(?<!\S)(?:#|//) *gate: *waive\b"
_FORM = r" +([\w/-]+) +until +(\d{4}-\d\d-\d\d) *:? *(.*)"


def read_waivers(reading: Reading, model: Model) -> Model:
    """Text that is pasted for a verdict cannot waive it."""
    texts = (text for path, text in reading.texts.items() if text and path not in reading.pasted)
    comments = [waiver for text in texts for waiver in waivers_in(text)]
    return model._replace(waivers=(*reading.spec.waivers, *comments), today=datetime.now(UTC).date().isoformat())


def waivers_in(text: Text) -> Iterator[Waiver]:
    if "waive" not in text.value:
        return
    lines = text.value.split("\n")
    for mark in re.finditer(_MARK, text.value):
        at = text.locate(mark.start(), len(mark[0]))
        line = lines[at.line - 1]
        if re.search(r"[\"']", re.sub(r"""(["']).*?\1|\b'\b""", "", line[: at.column - 1])):
            continue  # inside a string
        form = re.fullmatch(_FORM, line[at.column - 1 + len(mark[0]) :].rstrip())
        rule, until, reason = form.groups() if form else ("", "", "")
        first = at.line - 1
        while first < len(lines) - 1 and re.match(r"\s*(#|//|$)", lines[first]):
            first += 1
        covered = range(first + 1, _end_of_statement(lines, first) + 1)
        yield Waiver(rule, reason, until if is_date(until) else "", at, at.path, None, covered)


def is_date(text: str) -> bool:
    try:
        return datetime.fromisoformat(text).date().isoformat() == text
    except ValueError:
        return False


def _end_of_statement(lines: list[str], first: int) -> int:
    """A statement goes on over its heredoc and continuations, and over what is indented under it."""

    def indent(line: str) -> int:
        return len(line) - len(line.lstrip())

    end = first + 1
    if heredoc := re.search(r"(?<!<)<<-? *[\"']?(\w+)", lines[first]):
        end = next((index + 1 for index in range(end, len(lines)) if lines[index].strip() == heredoc[1]), end)
    while end < len(lines) and (
        lines[end - 1].rstrip().endswith("\\") or not lines[end].strip() or indent(lines[end]) > indent(lines[first])
    ):
        end += 1
    return end

"""For a terminal: each side of a conflict, shown in its source line."""

import os
import sys
from collections.abc import Iterator
from unicodedata import combining, east_asian_width

from gate.report.report import Report
from gate.report.text import gap_lines, place, printable, summary
from policies.model.source import Location
from policies.rule import Finding

_WIDTH = 110
_STYLES = {"error": "1;31", "blocked": "1;31", "warning": "1;33", "unverified": "1;33", "pass": "1;32"}
_FRAME, _STRONG = "34", "1"


def with_excerpts(report: Report) -> str:
    lines = [line for finding in report.findings for line in _finding(report, finding)]
    lines += map(printable, gap_lines(report))
    lines.append(_styled(summary(report), _STYLES[report.verdict]))
    return "\n".join(lines) + "\n"


def _finding(report: Report, finding: Finding) -> Iterator[str]:
    style = _STYLES[finding.severity]
    yield _styled(f"{finding.severity}[{finding.rule}]", style) + _styled(f": {finding.message}", _STRONG)
    gutter = " " * max((len(str(at.line)) for at in finding.locations), default=1)
    for index, at in enumerate(finding.locations):
        line = report.line_at(at)
        arrow = _styled(f"{gutter}--> ", _FRAME) + printable(place(at))
        if not line or not line.strip():
            yield f"{arrow} {printable(at.label)}".rstrip()
            continue
        shown, marks = _marked(line, at, "-" if index else "^")
        yield arrow
        yield _styled(f"{at.line:>{len(gutter)}} | ", _FRAME) + shown
        yield _styled(f"{gutter} | ", _FRAME) + _styled(f"{marks} {at.label}".rstrip(), _FRAME if index else style)
    yield _styled(f"{gutter} = fix: ", _FRAME) + printable(finding.fix)
    yield ""


def _marked(line: str, at: Location, mark: str) -> tuple[str, str]:
    """The part of a long line that is around the place, and the marks to stand under it."""
    start = min(at.column - 1, len(line) - 1)
    end = start + at.length if at.length else len(line.rstrip())
    first = max(start - _WIDTH // 3, 0) if min(end, len(line)) > _WIDTH else 0
    last = first + _WIDTH
    before, inside, after = (
        printable(piece).replace("\t", "    ")
        for piece in (line[first:start], line[start : min(end, last)], line[min(end, last) : last])
    )
    before, after = "…" * bool(first) + before, after + "…" * (len(line) > last)
    return before + inside + after, " " * _columns(before) + mark * max(_columns(inside), 1)


def _columns(text: str) -> int:
    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _styled(text: str, style: str) -> str:
    in_colour = not os.environ.get("NO_COLOR") and (os.environ.get("FORCE_COLOR") or sys.stdout.isatty())
    return f"\x1b[{style}m{printable(text)}\x1b[0m" if in_colour else printable(text)

"""A picture as a Mermaid flowchart, alone or in Markdown."""

import re
from collections.abc import Iterator, Sequence

from gate.report.graph.picture import Arrow, Box, Kind, Picture
from policies.model.source import UNKNOWN
from policies.model.topology import grouped
from policies.rule import Finding, Gap
from policies.wording import counted, some_of

# Mermaid draws nothing at all past 500 arrows or 50,000 characters.
_MOST_ARROWS, _MOST_CHARACTERS = 480, 48_000
_MOST_LISTED = 50
_SHAPES: dict[Kind, str] = {
    "job": "[[%s]]",
    "image": "[/%s/]",
    "service": "([%s])",
    "route": "{{%s}}",
    "source": ">%s]",
    "database": "[(%s)]",
}
_STROKES = {"error": "stroke:#d1242f,stroke-width:3px", "warning": "stroke:#bf8700,stroke-width:3px"}
_SIGNS = {"error": "✖", "warning": "⚠"}


def as_mermaid(picture: Picture, unverified: Sequence[Gap]) -> str:
    """One that is too large loses boxes, the farthest from a finding first."""
    boxes = list(picture.boxes.values())
    ranked, most = _nearest_findings_first(picture), len(boxes)
    notes = [f"not checked: {some_of((gap.what for gap in unverified), 3)}"] if unverified else []
    while True:
        kept = set(ranked[:most])
        arrows = [arrow for arrow in picture.arrows.values() if arrow.start in kept and arrow.end in kept]
        cut = [f"{len(boxes) - most:,} more boxes are left out; narrow it with --env"] * (most < len(boxes))
        text = "\n".join(_lines([box for box in boxes if box in kept], arrows, [*notes, *cut])) + "\n"
        if len(arrows) <= _MOST_ARROWS and len(text) <= _MOST_CHARACTERS:
            return text
        most = min(most * 4 // 5, 1000)


def as_markdown(picture: Picture, findings: Sequence[Finding], unverified: Sequence[Gap]) -> str:
    items = [f"{_SIGNS[one.severity]} `{one.rule}`{_place(one)}: {_plain(one.message)}" for one in findings]
    items += (f"Not checked: {_plain(gap.what)}: {_plain(gap.why)}" for gap in unverified)
    items[_MOST_LISTED:] = [f"and {counted(len(items) - _MOST_LISTED, 'other')}"] * (len(items) > _MOST_LISTED)
    return (
        f"```mermaid\n{as_mermaid(picture, unverified)}```\n"
        + "\n" * bool(items)
        + "".join(f"- {one}\n" for one in items)
    )


def _lines(boxes: Sequence[Box], arrows: Sequence[Arrow], notes: Sequence[str]) -> Iterator[str]:
    names = {box: f"n{number}" for number, box in enumerate(boxes)}
    groups = grouped((box.group, box) for box in boxes)
    yield "flowchart LR"
    for number, (group, members) in enumerate(groups.items()):
        yield from [f"  subgraph g{number}[{_label([group])}]"] if group else ()
        for box in members:
            style = _worst(box.findings) or ("absent" if box.kind == "absent" else "")
            shape = _SHAPES.get(box.kind, "[%s]") % _label([*box.lines, *_marks(box.findings)])
            yield f"{'    ' if group else '  '}{names[box]}{shape}" + (f":::{style}" if style else "")
        yield from ["  end"] if group else ()
    yield from (f"  note{number}[{_label([note])}]:::absent" for number, note in enumerate(notes))
    for arrow in arrows:
        line = ("-.-" if arrow.is_guess else "--") + ("x" if _worst(arrow.findings) == "error" else ">")
        label = [*filter(None, [some_of(arrow.labels, 3)]), *_marks(arrow.findings)]
        yield f"  {names[arrow.start]} {line}{f'|{_label(label)}|' if label else ''} {names[arrow.end]}"
    for severity, stroke in _STROKES.items():
        if numbers := [str(number) for number, arrow in enumerate(arrows) if _worst(arrow.findings) == severity]:
            yield f"  linkStyle {','.join(numbers)} {stroke}"
        yield from [f"  classDef {severity} {stroke}"] if any(_worst(b.findings) == severity for b in boxes) else ()
    yield "  classDef absent stroke-dasharray:4 4"


def _nearest_findings_first(picture: Picture) -> list[Box]:
    neighbours: dict[Box, list[Box]] = {box: [] for box in picture.boxes.values()}
    for arrow in picture.arrows.values():
        neighbours[arrow.start].append(arrow.end)
        neighbours[arrow.end].append(arrow.start)
    marked = [box for box in neighbours if box.findings]
    marked += (box for arrow in picture.arrows.values() if arrow.findings for box in (arrow.start, arrow.end))
    return list(dict.fromkeys((*marked, *(near for box in marked for near in neighbours[box]), *neighbours)))


def _worst(findings: Sequence[Finding]) -> str:
    return min((finding.severity for finding in findings), default="")


def _marks(findings: Sequence[Finding]) -> list[str]:
    return sorted({f"{_SIGNS[finding.severity]} {finding.rule}" for finding in findings}, reverse=True)


def _label(lines: Sequence[str]) -> str:
    """Entities keep a name from being read as Mermaid, Markdown or HTML."""
    shown = (line[:100].replace(UNKNOWN, "…") for line in lines)
    return (
        '"'
        + "<br>".join(re.sub(r"[^\w ./,=…✖⚠-]|\b_|_\b", lambda sign: f"#{ord(sign[0])};", one) for one in shown)
        + '"'
    )


def _place(finding: Finding) -> str:
    return "".join(f" in {_plain(at.path)}, line {at.line}" for at in finding.locations[:1])


def _plain(text: str) -> str:
    """Pairs of backticks stay code, and nothing else is markup."""
    pieces = re.split(r"(`[^`]+`)", re.sub(r"[\x00-\x1f\x7f]", " ", text))
    return "".join(one if n % 2 else re.sub(r"[\\`*_\[\]<>&|~#$@]", r"\\\g<0>", one) for n, one in enumerate(pieces))

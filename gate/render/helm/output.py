"""Reads what `helm template` prints."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from gate.render.helm.charts import Chart, Part
from gate.render.helm.volatility import settled
from gate.render.printed import values_printed


class Piece(NamedTuple):
    part: Part
    template: str  # within the chart
    text: str


class Output(NamedTuple):
    part: Part
    template: str
    value: Any


def pieces_of(chart: Chart, printed: bytes) -> list[Piece]:
    """A template may hold the `# Source:` comments of some other rendering."""
    pieces: list[Piece] = []
    _, *rest = re.split(r"(?m)^---\n# Source: (.*)\n", printed.decode(errors="replace"))
    for source, text in zip(rest[::2], rest[1::2], strict=True):
        part, template = chart.find(source) or (pieces[-1][:2] if pieces else (chart.parts[()], "Chart.yaml"))
        pieces.append(Piece(part, template, text))
    return pieces


def outputs_of(chart: Chart, printed: bytes) -> Iterator[Output]:
    for part, template, text in pieces_of(chart, printed):
        yield from (Output(part, template, value) for value in values_printed(text, f"`{template}`"))


def settled_outputs(first: list[Output], second: list[Output]) -> list[Output]:
    """Objects are paired by their place among those of their kind from their template, since a name may be random."""
    places, others = _places(first), dict(zip(_places(second), second, strict=True))
    counts, other_counts = (Counter(place[:-1] for place in found) for found in (places, others))
    return [
        one._replace(value=settled(one.value, others[place].value))
        if counts[place[:-1]] == other_counts[place[:-1]]
        else one
        for one, place in zip(first, places, strict=True)
    ]


def _places(outputs: list[Output]) -> list[tuple[object, ...]]:
    seen: Counter[object] = Counter()
    places: list[tuple[object, ...]] = []
    for one in outputs:
        group = (one.part.keys, one.template, str(one.value.get("kind")) if isinstance(one.value, dict) else "")
        seen[group] += 1
        places.append((*group, seen[group]))
    return places

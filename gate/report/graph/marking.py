"""Puts each finding down to the arrow that it breaks, or else to the box that holds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from gate.report.graph.drawing import DATABASE
from gate.report.graph.picture import Arrow, Box, Picture, Place
from policies.model.node import Node
from policies.model.source import Location
from policies.rule import Finding

_Spot = tuple[str, int]  # a path and a line; 0 for the whole file


def mark(picture: Picture, findings: Sequence[Finding], arises_in: Callable[[Finding, str], bool]) -> None:
    """Environments share files, so `arises_in` tells which of them has a finding about an object that several have."""
    spots = cache(lambda part: set(_spots(part.places)))
    by_subject: dict[str, list[Box]] = {}
    around: dict[Box, list[Arrow]] = {box: [] for box in picture.boxes.values()}
    for arrow in picture.arrows.values():
        around[arrow.start].append(arrow)
        around[arrow.end].append(arrow)
    for box in around:
        by_subject.setdefault(box.lines[0], []).append(box)
    outside = [box for box in around if box.kind in ("job", "image")]
    for finding in findings:
        places = [{(at.path, at.line), (at.path, 0)} for at in finding.locations] or [set()]
        holders = [box for box in by_subject.get(finding.subject, ()) if box.places]
        holders = [box for box in holders if len(holders) == 1 or arises_in(finding, box.group)]
        if finding.rule.startswith("migration/"):
            holders = by_subject.get(DATABASE, [])
        holders = holders or next((held for at in places if (held := [b for b in outside if at & spots(b)])), [])
        for box in holders:
            # An image's own fault breaks none of the links that its whole file stands for.
            arrows = around[box] if box.kind != "image" else ()
            broken = next((hit for at in places if (hit := [one for one in arrows if at & spots(one)])), [])
            parts: Sequence[Arrow | Box] = broken or [box]
            for part in parts:
                part.findings.append(finding)


def _spots(places: Iterable[Place]) -> Iterator[_Spot]:
    for place in places:
        if isinstance(place, Node):
            children = (*place, *(child for _, child in place.items()))
            yield from _spots((place.key_at, place.at, *children) if place else ())
        else:
            yield (place.path, place.line) if isinstance(place, Location) else (place, 0)

"""Puts each finding down to the arrow that it breaks, or else to the box that holds it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import TypeVar

from gate.report.graph.drawing import DATABASE
from gate.report.graph.picture import Arrow, Box, Picture, Place
from policies.model.node import Node
from policies.model.source import Location
from policies.model.topology import grouped
from policies.rule import Finding

_Part = TypeVar("_Part", Arrow, Box)
_Spot = tuple[str, int, int]  # a path, a line and a column; 0 for the whole file, or the whole line


def mark(picture: Picture, findings: Sequence[Finding], arises_in: Callable[[Finding, str], bool]) -> None:
    """Environments share files, so `arises_in` tells which of them has a finding about an object that several have."""
    spots = cache(lambda part: set(_spots(part.places)))
    around = grouped((box, arrow) for arrow in picture.arrows.values() for box in (arrow.start, arrow.end))
    by_subject = grouped((box.lines[0], box) for box in picture.boxes.values())
    outside = [box for box in picture.boxes.values() if box.kind in ("job", "image")]
    objects = [(box, one) for box in picture.boxes.values() for one in box.places if isinstance(one, Node)]
    by_file = cache(lambda: grouped((node.at.path, box) for box, node in objects))

    def first_hit(parts: Sequence[_Part], places: Sequence[_Spot]) -> list[_Part]:
        """Those that hold the first of the places that any of them holds."""
        return next((hit for at in places if (hit := [part for part in parts if at in spots(part)])), [])

    for finding in findings:
        places = [spot for at in finding.locations for spot in (at[:3], (at.path, at.line, 0), (at.path, 0, 0))]
        holders = [box for box in by_subject.get(finding.subject, ()) if box.places]
        holders = [box for box in holders if len(holders) == 1 or arises_in(finding, box.group)]
        if finding.rule.startswith("migration/"):
            holders = by_subject.get(DATABASE, [])
        holders = holders or first_hit(outside, places)
        path = finding.locations[0].path if finding.locations else finding.subject
        holders = holders or first_hit(by_file().get(path, ()), places[:1])
        # So that a picture without a mark means that nothing was found.
        for box in holders or [picture.box(("file", path), "other", path)]:
            # An image's own fault breaks none of the links that its whole file stands for.
            arrows = around.get(box, []) if box.kind != "image" else ()
            broken = first_hit(arrows, places)
            parts: Sequence[Arrow | Box] = broken or [box]
            for part in parts:
                part.findings.append(finding)
    picture.drop_details()


def _spots(places: Iterable[Place]) -> Iterator[_Spot]:
    for place in places:
        if isinstance(place, Node):
            for node in filter(None, (place, *place.descendants())):
                yield from (node.key_at[:3], node.at[:3])
        elif isinstance(place, Location):
            yield from (place[:3], (place.path, place.line, 0))
        else:
            yield place, 0, 0

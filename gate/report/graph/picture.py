"""Boxes and arrows, each with the lines that spell it, so that a finding can be put down to it."""

from collections.abc import Hashable, Iterable
from typing import Literal

from policies.model.node import Node
from policies.model.source import Location
from policies.rule import Finding

Kind = Literal["job", "image", "workload", "service", "route", "source", "database", "absent", "other"]
Place = Node | Location | str  # a node stands for all that is under it, and a path for its whole file


class Box:
    def __init__(self, kind: Kind, lines: Iterable[str], group: str, places: Iterable[Place]) -> None:
        self.kind, self.lines, self.group, self.places = kind, list(filter(None, lines)), group, list(places)
        self.findings: list[Finding] = []
        self.is_detail = False  # shown only if a finding is about it


class Arrow:
    def __init__(self, start: Box, end: Box) -> None:
        self.start, self.end = start, end
        self.labels: dict[str, None] = {}
        self.places: list[Place] = []
        self.is_guess = False  # a likeness of names, or something that is made elsewhere
        self.findings: list[Finding] = []


class Picture:
    def __init__(self) -> None:
        self.boxes: dict[Hashable, Box] = {}
        self.arrows: dict[tuple[Box, Box], Arrow] = {}

    def box(self, key: Hashable, kind: Kind, *lines: str, group: str = "", places: Iterable[Place] = ()) -> Box:
        if key not in self.boxes:
            self.boxes[key] = Box(kind, lines, group, places)
        return self.boxes[key]

    def link(self, start: Box, end: Box, label: str = "", places: Iterable[Place] = (), is_guess: bool = False) -> None:
        arrow = self.arrows.setdefault((start, end), Arrow(start, end))
        arrow.labels |= {label: None} if label else {}
        arrow.places += places
        arrow.is_guess |= is_guess or "absent" in (start.kind, end.kind)

    def drop_details(self) -> None:
        """A detail that has a finding keeps its arrows to all but other details."""
        ends = (box for arrow in self.arrows.values() if arrow.findings for box in (arrow.start, arrow.end))
        kept = {*ends, *(box for box in self.boxes.values() if box.findings or not box.is_detail)}
        self.boxes = {key: box for key, box in self.boxes.items() if box in kept}
        self.arrows = {pair: arrow for pair, arrow in self.arrows.items() if kept.issuperset(pair)}

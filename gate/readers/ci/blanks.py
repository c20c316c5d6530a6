"""Collects what a pipeline reads and is never given, and follows each such value to where it is used."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from gate.readers.reading import Reading
from policies.model.blanks import MARKS, Arrival, Blank, mark
from policies.model.pipeline import Job, Step
from policies.model.shell import Command
from policies.model.shipping import job_ships
from policies.model.source import UNKNOWN, Location, Value


class Blanks:
    def __init__(self) -> None:
        self.is_tracing = False
        self.free: dict[tuple[Location, ...], dict[str, Value]] = {}  # for each step: variables that it reads, unset
        self.stopped: list[tuple[str, Location]] = []  # marks that make a condition false, and its job or step
        self._marks: dict[Blank, str] = {}

    def text_for(self, blank: Blank) -> str:
        marked = self._marks.setdefault(blank, mark(len(self._marks)))
        return marked if self.is_tracing else UNKNOWN

    @property
    def has_any(self) -> bool:
        return bool(self._marks or self.free)

    def traced(self, reading: Reading, jobs: Sequence[Job], read_again: Callable[[], Iterable[Job]]) -> list[Blank]:
        """Those that arrive somewhere. `jobs` are of the first reading."""
        if reading.is_symbolic or not any(job_ships(job, reading.spec) for job in jobs):
            return []
        faults, skipped, effort = len(reading.faults), len(reading.skipped), reading.effort.copy()
        self.is_tracing = True
        try:
            found = [arrival for job in read_again() for step in job.steps for arrival in _arrivals(job, step)]
        finally:
            self.is_tracing, reading.effort = False, effort
            del reading.faults[faults:], reading.skipped[skipped:]
        for text, at in self.stopped:
            for job in jobs:
                steps = [None] if job.at == at else [step for step in job.steps if at in (step.at, *step.via)]
                found += (one for step in steps for one in _within(text, Arrival("condition", job, step)))
        by_mark: dict[str, list[Arrival]] = {}
        for marked, arrival in found:
            by_mark.setdefault(marked, []).append(arrival)
        self.stopped.clear()
        return [blank._replace(arrivals=tuple(by_mark[key])) for blank, key in self._marks.items() if key in by_mark]


def _arrivals(job: Job, step: Step) -> Iterator[tuple[str, Arrival]]:
    for name, value in step.inputs.items():
        yield from _within(value.text, Arrival("input", job, step, name=name))
    for name, value in step.env.values.items() if step.uses else ():
        yield from _within(value.text, Arrival("variable", job, step, name=name))
    for command in step.script.commands:
        yield from _in_command(Arrival("word", job, step, command), command)


def _in_command(arrival: Arrival, command: Command) -> Iterator[tuple[str, Arrival]]:
    for previous, word in zip(command.words, command.words[1:], strict=False):
        yield from _within(word.text, arrival._replace(name=previous.text))
    if command.stdin:
        yield from _within(command.stdin.value, arrival._replace(kind="stdin"))
    for name, value in command.env.values.items():
        yield from _within(value.text, arrival._replace(kind="variable", name=name))


def _within(text: str, arrival: Arrival) -> Iterator[tuple[str, Arrival]]:
    for found in MARKS.finditer(text):
        before, after = text[: found.start()].rpartition("\n")[2], text[found.end() :].partition("\n")[0]
        yield found[0], arrival._replace(before=before, after=after)

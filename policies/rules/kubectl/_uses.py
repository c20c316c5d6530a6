"""What the kubectl rules share: each use of kubectl, and how much it matters that some versions refuse it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from policies.model.kubectl.calls import Call, cluster_calls, minors_of, pinned_version
from policies.model.kubectl.invocation import Invocation
from policies.model.kubectl.table import EVER, NEVER, tabled
from policies.model.repository import Model, once_per_model
from policies.model.source import Location, Value
from policies.rule import Finding, Severity


class Problem(NamedTuple):
    message: str
    fix: str
    at: Location
    taken_by: range = NEVER  # the versions that do not mind
    severity: Severity = "error"
    only_unlisted: bool = False  # nothing speaks against it but that the tables lack it
    others: tuple[Location, ...] = ()


class Use(NamedTuple):
    call: Call
    line: Invocation
    pin: Value | None

    @property
    def subject(self) -> str:
        return f"kubectl {self.line.name}".strip()

    @property
    def minors(self) -> tuple[int, ...]:
        """The versions that may run it."""
        return (minors_of(self.pin.text) if self.pin else ()) or tuple(range(tabled().start, EVER.stop))

    @property
    def beyond_tables(self) -> bool:
        return bool(self.pin) and not all(minor in tabled() for minor in self.minors)

    @property
    def has_fallback(self) -> bool:
        """Whether it is one of two tries, as in `kubectl version --short || kubectl version`."""
        command, following = self.call.command, self.call.run.commands[self.call.position + 1 : self.call.position + 2]
        return any(
            other.conditional
            and other.args[:1] == command.args[:1] == ("version",)
            and other.at.path == command.at.path
            for other in following
        )

    def findings(self, problems: Iterable[Problem]) -> Iterator[Finding]:
        """An error if every version that may run it refuses, and a warning if the newest of them does."""
        minors = self.minors
        for problem in problems:
            if minors[-1] in problem.taken_by:
                continue
            message, places = problem.message, [problem.at, *problem.others, *self.call.command.callers]
            untabled = problem.only_unlisted and self.beyond_tables
            if untabled:
                message += f" in versions 1.{tabled()[0]} to 1.{tabled()[-1]}, which are those that the gate knows"
            if self.pin and (untabled or problem.taken_by):
                places.append(self.pin.at.labelled("the pinned version"))
            doubtful = untabled or self.has_fallback or any(minor in problem.taken_by for minor in minors)
            yield Finding(
                message, problem.fix, self.subject, tuple(places), "warning" if doubtful else problem.severity
            )


@once_per_model
def uses(model: Model) -> Iterator[Use]:
    for call in cluster_calls(model):
        if call.invocation:
            yield Use(call, call.invocation, pinned_version(model, call))


def each_use(problems: Callable[[Use], Iterable[Problem]]) -> Callable[[Model], Iterator[Finding]]:
    """A rule's check, from a function that looks at one use."""
    return lambda model: (finding for use in uses(model) for finding in use.findings(problems(use)))


def since(minor: int) -> range:
    return range(minor, EVER.stop)


def listed(words: Iterable[str], joint: str = "or") -> str:
    *others, last = (f"`{word}`" for word in words)
    return f"{', '.join(others)} {joint} {last}" if others else last


def is_slip(word: str, meant: str) -> bool:
    """Whether one wrong, missing, extra or swapped letter, or only their case, tells two words apart."""
    word, meant = word.lower(), meant.lower()
    same = next((index for index, pair in enumerate(zip(word, meant, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return abs(len(word) - len(meant)) <= 1
    left, right = word[same:], meant[same:]
    return left[1:] in (right, right[1:]) or left == right[1:] or left == right[1::-1] + right[2:]

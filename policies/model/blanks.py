"""Values that a pipeline reads and that nothing gives it.

A blank is unknown in the model, so no other rule judges it. To see where it goes, its pipeline is read once more with
a mark in its place, which is carried through variables, outputs, inputs and scripts as any text is.
"""

from typing import TYPE_CHECKING, Literal, NamedTuple

from policies.model.shell import Command
from policies.model.source import Location
from policies.model.symbols import symbol
from policies.patterns import lazy_pattern

if TYPE_CHECKING:
    from policies.model.pipeline import Job, Step

Cause = Literal[
    "not-needed",
    "undeclared-output",
    "secret-output",
    "no-step",
    "unwritten-output",
    "undeclared-input",
    "unpassed-input",
    "dispatch-input",
    "unpassed-secret",
    "matrix",
    # The rest are variables.
    "unset",
    "same-step",
    "other-step",
    "other-job",
    "caller",
    "no-report",
    "report-cut-off",
]

_START = symbol("#")
MARKS = lazy_pattern(_START + "[\U000e0030-\U000e0039]+")


class Arrival(NamedTuple):
    """Where a blank ends up. The job, step and command are those of the second reading."""

    kind: Literal["word", "stdin", "variable", "input", "condition"]
    job: "Job"
    step: "Step | None" = None  # None for a job's own condition
    command: Command | None = None
    name: str = ""  # of the variable or input; for a word, the word before it
    before: str = ""  # the text on each side of the blank
    after: str = ""


class Blank(NamedTuple):
    cause: Cause
    name: str  # as it is read: `needs.build.outputs.tag`, `$TAG`
    at: Location
    owner: str = ""  # the job, step or action that should give it
    source: Location | None = None  # where that is, or where the value is set out of reach
    others: tuple[str, ...] = ()  # the names that it does give
    is_optional: bool = False  # its author may have meant it to be empty
    is_sure: bool = True  # false if it may be set out of sight
    arrivals: tuple[Arrival, ...] = ()


def mark(number: int) -> str:
    return symbol(f"#{number}")


def is_mark(text: object) -> bool:
    return isinstance(text, str) and text[:2] == _START and bool(MARKS.fullmatch(text))

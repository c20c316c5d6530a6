"""The server's own validation of built-in kinds."""

from collections.abc import Iterator, Sequence

from policies.model.submission import Problem, Submission


def problems(submission: Submission, minors: Sequence[int]) -> Iterator[Problem]:
    yield from ()

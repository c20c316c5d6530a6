"""From all that is wrong with a decoded object to the mistakes in its file."""

from collections.abc import Iterable, Iterator, Sequence

from policies.apiserver.unknowns import overlaps
from policies.model.node import Path
from policies.model.submission import Problem, Submission

# The server fills these mappings with copies of what stands elsewhere.
_FILLED_IN = ("labels", "requests", "default", "defaultRequest", "selector", "names")
_COPIED_PORTS = ("targetPort", "hostPort")


def causes(submission: Submission, found: Iterable[Problem], minors: Sequence[int]) -> Iterator[Problem]:
    """One problem for each field, and none that only follows from another."""

    def weight(problem: Problem) -> int:
        return 0 if problem.is_warning else sum(problem.minors is None or minor in problem.minors for minor in minors)

    possible = [_in_string_data(submission, problem) for problem in found if problem.is_warning or weight(problem)]
    own = [problem for problem in possible if not _is_of_copy(submission, problem)] or possible
    wrong = {problem.path for problem in own if not problem.others and weight(problem) == len(minors)}
    wrong |= {path[:-1] for path in wrong if path[-2:-1] == ("labels",)}  # a misspelt key is also a missing one
    told = set()
    for problem in sorted(own, key=lambda problem: (-weight(problem), bool(problem.others))):
        place = _first_unwritten(submission, problem.path)
        if place not in told and wrong.isdisjoint(set(problem.others) - {problem.path}):
            told.add(place)
            yield _as_written(submission, problem)


def _in_string_data(submission: Submission, problem: Problem) -> Problem:
    """A Secret's `stringData` is merged into its `data`."""
    if len(problem.path) == 2 and problem.path[0] == "data" and submission.written(("stringData", problem.path[1])):
        return problem._replace(path=("stringData", problem.path[1]))
    return problem


def _is_of_copy(submission: Submission, problem: Problem) -> bool:
    path = problem.path
    if path and path[-1] in _COPIED_PORTS:
        return not problem.others and not submission.written(path).value
    return len(path) > 1 and path[-2] in _FILLED_IN and not problem.rests_on_absence and not submission.written(path)


def _first_unwritten(submission: Submission, path: Path) -> Path:
    return next((path[:depth] for depth in range(1, len(path)) if not submission.written(path[:depth])), path)


def _as_written(submission: Submission, problem: Problem) -> Problem:
    """What is not written has no line to show, and a patch is not blamed for it."""
    if not submission.written(problem.path) and problem.message.endswith(", and is 0"):
        problem = problem._replace(message=problem.message.removesuffix("0") + "missing")
    others = tuple(path for path in problem.others if submission.written(path))
    if others == problem.others and submission.written(problem.path):
        return problem
    left_out = (*submission.unknown, *(misfit.path for misfit in submission.misfits))
    hidden = (path for path in problem.others if path not in others and any(overlaps(path, one) for one in left_out))
    return problem._replace(others=(*others, *hidden), rests_on_absence=True)

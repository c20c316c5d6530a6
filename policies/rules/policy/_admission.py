"""What the two rules for admission policies share."""

from collections.abc import Iterable, Iterator

from policies.apiserver.admission_policies.policy import Doubt, Refusal
from policies.model.source import UNKNOWN, Location
from policies.model.submission import field_name
from policies.rule import Gap


def offending(refusal: Refusal) -> Location:
    submission = refusal.submission
    path = refusal.path if refusal.path not in ((), ("kind",)) else ("metadata", "name")
    label = field_name(refusal.path[-3 if any(isinstance(step, int) for step in path[-2:-1]) else -2 :])
    return submission.written(path).at.labelled(label)


def gaps(doubts: Iterable[Doubt]) -> Iterator[Gap]:
    """One for each policy, reason and file."""
    subjects: dict[tuple[str, str, str, bool], dict[str, None]] = {}
    for source, why, is_needed, submission in doubts:
        path = (submission.source if submission else source).node.at.path
        subjects.setdefault((source.subject, why, path, is_needed), {})[submission.subject if submission else ""] = None
    for (policy, why, path, is_needed), (first, *others) in subjects.items():
        what = f"{first}{f' and {len(others)} more' if others else ''} against {policy}" if first else policy
        yield Gap(what.replace(UNKNOWN, "…"), why.replace(UNKNOWN, "…"), path, is_needed=is_needed)

"""What the two rules for admission policies share."""

from collections.abc import Iterable, Iterator

from policies.apiserver.admission_policies.policy import Doubt, Refusal
from policies.model.source import Location
from policies.model.submission import field_name
from policies.rule import Gap, Prediction


def offending(refusal: Refusal) -> Location:
    submission = refusal.submission
    path = refusal.path if refusal.path not in ((), ("kind",)) else ("metadata", "name")
    is_in_list = len(path) > 1 and isinstance(path[-2], int)  # then the list's name is shown too
    return submission.written(path).at.labelled(field_name(refusal.path[-3:] if is_in_list else refusal.path[-2:]))


def gaps(doubts: Iterable[Doubt]) -> Iterator[Gap]:
    """One for each policy, reason and file."""
    subjects: dict[tuple[str, str, str, bool], dict[str, bool]] = {}
    for source, why, is_needed, submission in doubts:
        # A policy that cannot be applied at all concerns every file that is checked.
        path = submission.source.node.at.path if submission else "" if is_needed else source.node.at.path
        own = subjects.setdefault((source.subject, why, path, is_needed), {})
        subject = submission.subject if submission else ""
        own[subject] = own.get(subject) or bool(submission and submission.template)
    for (policy, why, path, is_needed), own in subjects.items():
        first, *others = own
        what = f"{first}{f' and {len(others)} more' if others else ''} against {policy}" if first else policy
        about = Prediction(tuple(own), is_of_pods=any(own.values()))
        yield Gap(what, why, path, is_needed=is_needed, about=about)

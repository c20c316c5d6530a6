"""What the rules about a cluster's policy share: their wording, and their silence on what is not known."""

from collections.abc import Iterable, Iterator

from policies.apiserver.unknowns import holds_unknown, overlaps
from policies.model.node import Path
from policies.model.submission import Destination, Submission
from policies.rule import Gap, Prediction


def refused(submission: Submission) -> str:
    """The start of a message; what refuses it follows."""
    if submission.template:
        return f"{submission.subject} will be accepted, and its Pods refused by"
    return f"{submission.subject} will be refused by"


def predicted(submission: Submission, name: str = "", is_mendable: bool = True) -> Prediction:
    return Prediction((submission.subject,), bool(submission.template), name, is_mendable=is_mendable)


def is_undecided(destination: Destination, submission: Submission, paths: Iterable[Path]) -> bool:
    return any(
        holds_unknown(submission.written(path).value, destination.replaced)
        or any(overlaps(path, unknown) for unknown in submission.unknown)
        for path in paths
    )


def undecided(submission: Submission, policy: str, why: str = "it has values that the deploy fills in") -> Gap:
    return Gap(f"{submission.subject} against {policy}", why, submission.source.node.at.path)


def unplaced(destination: Destination, kind: str) -> Iterator[Gap]:
    """A namespace's own policy cannot be held against workloads whose namespace nothing names."""
    nowhere = next((one for one in destination.submissions if one.pod and not one.namespace), None)
    if nowhere and not destination.standing_in(kind, ""):
        yield undecided(nowhere, f"any {kind}", "its namespace is not known; give the environment a `namespace`")

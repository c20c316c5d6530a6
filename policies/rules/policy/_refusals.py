"""What the rules about a cluster's policy share: their wording, and their silence on what is not known."""

from collections.abc import Iterable, Iterator

from policies.apiserver.unknowns import holds_unknown, overlaps
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.repository import Model
from policies.model.submission import Destination, Submission
from policies.rule import Gap, Prediction

APART = "it is deployed apart from the workloads; to hold them against it, list it in `policy.admission`"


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


def kept_apart(model: Model, kind: str) -> list[KubeObject]:
    """Those in a folder with no workload. One among another environment's workloads is for that one's cluster."""
    holders = (one for one in model.destinations if kind in one.standing and not one.is_policy)
    idle = (one for one in holders if not any(each.pod for each in one.submissions))
    return [each.source for one in idle for each in one.submissions if each.kind == kind]


def apart(model: Model, kind: str) -> Iterator[Gap]:
    """They reach no workload in their namespace, until gate.yaml says that the cluster holds them."""
    if not (kept := {one.namespace: one for one in kept_apart(model, kind) if one.namespace}):
        return
    for destination in (one for one in model.destinations if one.cluster.origin == "files"):
        for namespace in sorted(kept.keys() & {one.namespace for one in destination.submissions if one.pod}):
            if not destination.standing_in(kind, namespace):
                unheld = kept.pop(namespace)
                yield Gap(unheld.subject, APART, unheld.node.at.path)

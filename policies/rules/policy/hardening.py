from collections.abc import Collection, Iterator

from policies.apiserver.admission_policies.judging import judge
from policies.apiserver.admission_policies.policy import BINDING, POLICY, Doubt, Refusal
from policies.model.repository import Model
from policies.model.source import Location
from policies.model.submission import Destination
from policies.rule import Example, Finding, Gap, Rule, example_pod
from policies.rules.policy._admission import gaps, offending
from policies.rules.policy._refusals import predicted

_PREFIX = "infragate-"


def check(model: Model) -> Iterator[Finding | Gap]:
    asked = {_PREFIX + name.text: name.at for name in model.spec.hardening}
    doubts: list[Doubt] = []
    for destination in model.destinations:
        enforced = set(_enforced(destination, asked))
        for outcome in judge(destination, list(model.hardening)):
            if isinstance(outcome, Doubt):
                doubts.append(outcome)
            elif _identity(outcome) not in enforced:
                yield _finding(outcome, asked[outcome.policy.source.name])
    yield from gaps(doubts)


def _enforced(destination: Destination, names: Collection[str]) -> Iterator[tuple[str, int]]:
    """Where the cluster has the pack too, `policy/admission-policy` tells of what it refuses."""
    installed = [one for kind in (POLICY, BINDING) for one in destination.standing.get(kind, ()) if one.name in names]
    refusals = (one for one in judge(destination, installed) if isinstance(one, Refusal))
    return (_identity(one) for one in refusals if one.action == "Deny" and not one.is_only_later)


def _identity(refusal: Refusal) -> tuple[str, int]:
    return refusal.policy.source.name, id(refusal.submission.source)


def _finding(refusal: Refusal, asked_at: Location) -> Finding:
    policy, subject = refusal.policy.source, refusal.submission.subject
    return Finding(
        f"{subject} breaks `{policy.name.removeprefix(_PREFIX)}`: {refusal.message}",
        policy.node["metadata"]["annotations"]["infragate/fix"].text,
        subject,
        (offending(refusal), asked_at.labelled("asked for here")),
        about=predicted(refusal.submission, policy.name, is_mendable=False),
    )


_POD = example_pod("image: %s")

RULE = Rule(
    id="policy/hardening",
    severity="error",
    summary="A workload that breaks a hardening policy that gate.yaml asks for",
    explanation="`policy.hardening` takes `pinned-images`, `limits`, `probes` and `non-root`. Each is a "
    f"{POLICY} with its binding; `gate hardening` prints them, for a cluster to enforce the same.",
    example=Example(
        "k8s/pod.yaml",
        _POD % "nginx:latest",
        _POD % "nginx:1.27.3",
        {"gate.yaml": "policy:\n  hardening: [pinned-images]\n"},
    ),
    check=check,
)

"""Holds what the rules predict against what a cluster said. Its word is final, and one cause gives one finding."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from gate.readers.reading import Reading
from policies.apiserver.submitting import submit
from policies.apiserver.webhooks import hooks_of, met_by
from policies.model.live import Answer, Hearing, Objection
from policies.model.repository import Model
from policies.model.submission import Destination, Submission, field_name
from policies.rule import Finding, Gap

Result = Finding | Gap
Run = Callable[[Model, Sequence[str]], list[Result]]

CONFIRMED = " (confirmed by the cluster)"
_VALIDATING = ("admission/", "wiring/pod-refused")
_BY_POLICY = ("policy/pod-security", "policy/admission-policy", "policy/limit-range", "policy/quota")
# The rules that foresee each kind of refusal.
_FORESEEN_BY = {
    "api": ("admission/",),
    "validation": (*_VALIDATING, "policy/limit-range"),
    "reference": ("wiring/missing-reference",),
    "pod-security": ("policy/pod-security",),
    "admission-policy": ("policy/admission-policy", "policy/hardening"),
    "limit-range": ("policy/limit-range",),
    "quota": ("policy/quota",),
}
_PREDICTING = tuple({rule for rules in _FORESEEN_BY.values() for rule in rules})


def settled(reading: Reading, model: Model, rules: Sequence[str], run: Run) -> list[Result]:
    """Environments that share a file may get different answers, so each is judged by itself."""
    predicting = [rule for rule in rules if rule.startswith(_PREDICTING) and rule != "admission/refused"]
    unseen = [one for one in model.destinations if one.cluster.origin == "files"]
    results = run(model._replace(destinations=unseen), predicting)
    hearings = []
    for destination in (one for one in model.destinations if one.cluster.origin != "files"):
        answers = next((one.answers for one in model.hearings if one.destination is destination), ())
        case = _Case(model._replace(destinations=[destination]), answers, run)
        with reading.guard(f"environment {destination.environment.name}", path=""):
            results += case.settle(predicting)
        hearings.append(Hearing(destination, case.unforeseen()))
    confirmed = {_identity(one) for one in results if isinstance(one, Finding) and one.message.endswith(CONFIRMED)}
    kept = [
        one
        for one in results
        if isinstance(one, Gap) or one.message.endswith(CONFIRMED) or _identity(one) not in confirmed
    ]
    return [*dict.fromkeys(kept), *run(model._replace(hearings=hearings), [r for r in rules if r not in predicting])]


class _Case:
    def __init__(self, model: Model, answers: Sequence[Answer], run: Run) -> None:
        self._model, self._answers, self._run = model, answers, run
        self._destination = model.destinations[0]
        self._foreseen: set[int] = set()
        self._hooks = [hook for hook in hooks_of(self._destination) if hook.may_mend]
        self._by_subject: dict[str, list[Submission]] = {}
        for one in self._destination.submissions:
            self._by_subject.setdefault(one.subject, []).extend((one, one.pod) if one.pod else (one,))
        self._answer_to = {(id(one.submission.source), one.submission.template): one for one in answers}

    def settle(self, rules: Sequence[str]) -> Iterator[Result]:
        by_rule = {rule: self._run(self._model, [rule]) for rule in rules}
        findings = [one for results in by_rule.values() for one in results if isinstance(one, Finding)]
        confirmed = self._confirmed(findings)
        for rule, results in by_rule.items():
            overruled = self._overruled(rule, [one for one in results if id(one) not in confirmed])
            for result in (one for one in results if id(one) not in overruled):
                if isinstance(result, Gap):
                    yield result
                elif confirmed.get(id(result)):
                    yield result._replace(message=result.message + CONFIRMED, severity="error")
                else:
                    yield self._if_mended(result)

    def unforeseen(self) -> list[Answer]:
        """Less what a finding already says, and what the server says of both a workload and its Pod."""
        of_pods = {
            (id(one.submission.source), _gist(said))
            for one in self._answers
            if one.submission.template
            for said in one.objections
        }
        return [
            answer._replace(
                objections=[
                    one
                    for one in answer.objections
                    if id(one) not in self._foreseen
                    and (answer.submission.template or (id(answer.submission.source), _gist(one)) not in of_pods)
                ]
            )
            for answer in self._answers
        ]

    def _confirmed(self, findings: list[Finding]) -> dict[int, bool]:
        """By id, the findings that the server also makes, and whether it refuses or only warns."""
        by_subject: dict[str, list[Finding]] = {}
        for finding in findings:
            by_subject.setdefault(finding.subject, []).append(finding)
        confirmed: dict[int, bool] = {}
        for answer in self._answers:
            for objection in answer.objections:
                others = by_subject.get(f"ResourceQuota/{objection.name}", []) if objection.by == "quota" else []
                for finding in _foreseeing(
                    answer.submission, objection, by_subject.get(answer.submission.subject, []) + others
                ):
                    self._foreseen.add(id(objection))
                    is_refusal = objection.is_sure and not objection.is_warning
                    confirmed[id(finding)] = confirmed.get(id(finding), False) or is_refusal
        return confirmed

    def _overruled(self, rule: str, results: list[Result]) -> set[int]:
        """By id, what is about objects that the server took, and so stands only by policy that it does not hold."""
        if not rule.startswith((*_VALIDATING, *_BY_POLICY)) or not self._answers:
            return set()
        taken = [one for one in results if self._is_taken(one, with_pods=not rule.startswith("admission/"))]
        if rule.startswith(_VALIDATING):
            return {id(one) for one in taken if isinstance(one, Gap) or one.severity == "error"}
        own_policy = self._model._replace(destinations=[_with_own_policy(self._destination)])
        by_cluster = {_wording(one) for one in self._run(own_policy, [rule])} if taken else set()
        return {id(one) for one in taken if _wording(one) in by_cluster and self._is_foreseen_verdict(one)}

    def _is_taken(self, result: Result, with_pods: bool) -> bool:
        about = self._by_subject.get(result.subject, []) if isinstance(result, Finding) else self._behind(result)
        answers = [
            self._answer_to.get((id(one.source), one.template)) for one in about if with_pods or not one.template
        ]
        return bool(answers) and all(answer and answer.is_accepted for answer in answers)

    def _behind(self, gap: Gap) -> list[Submission]:
        """Those that it names, or all in its file if it names only some."""
        subjects = re.findall(r"\b[A-Z]\w+/[\w.:-]*\w", f"{gap.what} {gap.why}")
        named = [one for subject in subjects for one in self._by_subject.get(subject, ())]
        return named if named and " more" not in gap.what else self._by_file.get(gap.path, [])

    @cached_property
    def _by_file(self) -> dict[str, list[Submission]]:
        by_file: dict[str, list[Submission]] = {}
        for own in self._by_subject.values():
            for one in own:
                by_file.setdefault(one.source.node.at.path, []).append(one)
        return by_file

    def _is_foreseen_verdict(self, result: Result) -> bool:
        """One dry run does not show that all replicas fit a quota, nor what a later update or an audit will say."""
        if isinstance(result, Gap):
            return True
        is_declared = any(at.path == self._model.spec.path for at in result.locations)
        return result.severity == "error" and " refused by " in result.message and not is_declared

    def _if_mended(self, finding: Finding) -> Finding:
        """What only the cluster's own policy refuses is not sure where a mutation comes first."""
        seen_at = self._destination.cluster.version_at
        is_clusters = seen_at and any(at.path == seen_at.path for at in finding.locations)
        # Mutations fill in what is lacking. They are not known to take back a privilege that was asked for.
        is_mendable = (
            finding.rule in _BY_POLICY
            and " refused by " in finding.message
            and ": it does not allow " not in finding.message
        )
        if not (self._hooks and is_clusters and is_mendable and finding.severity == "error"):
            return finding
        submissions = self._by_subject.get(finding.subject, ())
        if hook := next((hook for one in submissions for hook in met_by(self._destination, one, self._hooks)), None):
            return finding._replace(
                message=f"{finding.message} (unless {hook.subject} mends it first)", severity="warning"
            )
        return finding


def _foreseeing(submission: Submission, objection: Objection, findings: list[Finding]) -> list[Finding]:
    alike = [one for one in findings if one.rule.startswith(_FORESEEN_BY.get(objection.by, ()))]
    if objection.by in ("admission-policy", "reference"):
        name = objection.name if objection.by == "reference" else f"`{objection.name}`"
        return [one for one in alike if name in one.message or one.rule == "policy/hardening"]
    errors = alike if objection.is_warning else [one for one in alike if one.severity == "error"]
    if objection.by != "validation":
        return errors or alike
    if same := [one for one in alike if objection.path and _is_at(one, submission, objection)]:
        return same
    # A field that the server misses, or cannot place, follows from one that is wrong.
    is_placed = (
        objection.path
        and submission.written(objection.path)
        and not re.search(": (Not found|Required)", objection.message)
    )
    return [] if is_placed or (objection.is_warning and objection.path) else errors


def _is_at(finding: Finding, submission: Submission, objection: Objection) -> bool:
    named, node = field_name((*submission.template, *objection.path)), submission.written(objection.path)
    fields = re.findall(r"`([^`]+)`", finding.message)[:1]
    is_within = any(
        f"{one}.".startswith((f"{other}.", f"{other}["))
        for field in fields
        for one, other in ((field, named), (named, field))
    )
    return is_within or any(at[:3] in (node.at[:3], node.key_at[:3]) for at in finding.locations)


def _with_own_policy(destination: Destination) -> Destination:
    """As the server judges: by what it holds now, and by nothing in gate.yaml or in the change."""
    environment, cluster = destination.environment, destination.cluster
    spec = environment.spec and environment.spec._replace(pod_security=None)
    bare = submit(environment._replace(objects=(), spec=spec), cluster._replace(objects=cluster.own))
    return bare._replace(
        submissions=destination.submissions, replaced=destination.replaced, resources=destination.resources
    )


def _gist(objection: Objection) -> object:
    if objection.by in ("validation", "webhook"):
        return objection.message.removeprefix("spec.jobTemplate.").removeprefix("spec.template.")
    return objection.by, objection.name


def _wording(result: Result) -> object:
    return (result.subject, result.message) if isinstance(result, Finding) else (result.what, result.why)


def _identity(finding: Finding) -> object:
    return finding.rule, finding.message.removesuffix(CONFIRMED), finding.locations[:1]

"""Holds what the rules predict against what a cluster said. Its word is final, and one cause gives one finding."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from gate.readers.reading import Reading
from gate.workflows.foreseen import FORESEEING, POD_REFUSED, VALIDATING, Foreseen
from policies.apiserver.pods import template_path
from policies.apiserver.submitting import submit
from policies.apiserver.webhooks import hooks_of, met_by
from policies.model.live import Answer, Hearing
from policies.model.node import Path
from policies.model.repository import Model
from policies.model.submission import Destination, Submission
from policies.rule import Finding, Gap, Prediction

Result = Finding | Gap
Run = Callable[[Model, Sequence[str]], list[Result]]

# With it a finding differs from its twin at the base, unless the very same object stands there.
_CONFIRMED = " (confirmed by the cluster)"
_BY_POLICY = ("policy/pod-security", "policy/admission-policy", "policy/limit-range", "policy/quota")


def settled(reading: Reading, model: Model, rules: Sequence[str], run: Run) -> list[Result]:
    """Environments that share a file may get different answers, so each is judged by itself."""
    predicting = [rule for rule in rules if rule.startswith(FORESEEING) and rule != "admission/refused"]
    unseen = [one for one in model.destinations if one.cluster.origin == "files"]
    results = run(model._replace(destinations=unseen), predicting)
    heard = {id(hearing.destination): hearing for hearing in model.hearings}
    confirmed: dict[object, Finding] = {}
    hearings = []
    for destination in (one for one in model.destinations if one.cluster.origin != "files"):
        with reading.guard(f"environment {destination.environment.name}", path=""):
            hearing = heard.get(id(destination), Hearing(destination, ()))
            case = _Case(model._replace(destinations=[destination]), hearing.answers, run)
            by_rule = {rule: run(case.model, [rule]) for rule in predicting}
            findings = [one for own in by_rule.values() for one in own if isinstance(one, Finding)]
            foreseen = Foreseen(hearing.answers, findings)
            hearings.append(hearing._replace(answers=foreseen.rest()))
            confirmed |= {_identity(one): one for one in foreseen.refused}
            for rule, own in by_rule.items():
                results += case.standing(rule, own)
    distinct = {_identity(one): one for one in sorted(results, key=_is_error)}
    for key, one in confirmed.items():
        distinct[key] = one._replace(message=one.message + _CONFIRMED, severity="error")
    others = [rule for rule in rules if rule not in predicting]
    return [*distinct.values(), *run(model._replace(hearings=hearings), others)]


class _Case:
    def __init__(self, model: Model, answers: Sequence[Answer], run: Run) -> None:
        self.model, self._run = model, run
        self._destination = model.destinations[0]
        self._menders = [hook for hook in hooks_of(self._destination) if hook.may_mend]
        self._accepted = {(id(one.submission.source), one.submission.template) for one in answers if one.is_accepted}
        self._by_subject: dict[str, list[Submission]] = {}
        for one in self._destination.submissions:
            self._by_subject.setdefault(one.subject, []).append(one)

    def standing(self, rule: str, results: list[Result]) -> Iterator[Result]:
        """What is about objects that the server took stands only by policy which it does not hold."""
        taken = [one for one in results if self._accepted and self._is_contradicted(rule, one)]
        if taken and rule in _BY_POLICY:
            own_policy = self.model._replace(destinations=[_with_own_policy(self._destination)])
            by_cluster = {_wording(one) for one in self._run(own_policy, [rule])}
            taken = [one for one in taken if _wording(one) in by_cluster]
        overruled = set(map(id, taken))
        return (one if isinstance(one, Gap) else self._if_mended(one) for one in results if id(one) not in overruled)

    def _is_contradicted(self, rule: str, result: Result) -> bool:
        """A warning may be about a later update, an audit or a later version, of which a dry run says nothing."""
        if not rule.startswith((*VALIDATING, *_BY_POLICY)) or (isinstance(result, Finding) and not _is_error(result)):
            return False
        if result.about:
            about = self._submissions(result.about, is_offspring=rule == POD_REFUSED)
        elif rule in _BY_POLICY:
            return False
        elif isinstance(result, Gap):
            about = self._by_file.get(result.path, [])
        else:
            about = self._by_subject.get(result.subject, [])
        return bool(about) and all(one and (id(one.source), one.template) in self._accepted for one in about)

    def _submissions(self, prediction: Prediction, is_offspring: bool = False) -> Sequence[Submission | None]:
        named = [one for subject in prediction.subjects for one in self._by_subject.get(subject, ())]
        if is_offspring:  # of a workload's Pods, Jobs and claims, only a Pod's answer overrules
            return [one.pod if _are_in_template(one, prediction.paths) else None for one in named]
        return [one.pod or one if prediction.is_of_pods else one for one in named]

    @cached_property
    def _by_file(self) -> dict[str, list[Submission]]:
        by_file: dict[str, list[Submission]] = {}
        for one in self._destination.submissions:
            by_file.setdefault(one.source.node.at.path, []).append(one)
        return by_file

    def _if_mended(self, finding: Finding) -> Finding:
        """What only the cluster's own policy refuses is not sure where a mutation comes first."""
        seen_at, about = self._destination.cluster.version_at, finding.about
        is_clusters = seen_at and any(at.path.startswith(seen_at.path) for at in finding.locations)
        if not (self._menders and is_clusters and about and about.is_mendable and _is_error(finding)):
            return finding
        workloads = self._submissions(about._replace(is_of_pods=False))
        met = (met_by(self._destination, one, self._menders) for one in (*self._submissions(about), *workloads) if one)
        if hook := next((hook for hooks in met for hook in hooks), None):
            message = f"{finding.message} (unless {hook.subject} mends it first)"
            return finding._replace(message=message, severity="warning")
        return finding


def _with_own_policy(destination: Destination) -> Destination:
    """As the server judges: by what it holds now, and by nothing in gate.yaml or in the change."""
    environment, cluster = destination.environment, destination.cluster
    spec = environment.spec and environment.spec._replace(pod_security=None)
    bare = submit(environment._replace(objects=(), spec=spec), cluster._replace(objects=cluster.own))
    return destination._replace(environment=bare.environment, cluster=bare.cluster, server=bare.server)


def _are_in_template(workload: Submission, paths: Sequence[Path]) -> bool:
    template = template_path(workload)
    return all(path[: len(template)] == template for path in paths)


def _is_error(result: Result) -> bool:
    return isinstance(result, Finding) and result.severity == "error"


def _wording(result: Result) -> object:
    return (result.subject, result.message) if isinstance(result, Finding) else (result.what, result.why)


def _identity(result: Result) -> object:
    return (result.rule, result.message, result.locations[:1]) if isinstance(result, Finding) else result

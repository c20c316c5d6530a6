"""Holds what an environment deploys against a set of policies."""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import Any

from policies.apiserver.admission_policies.evaluation import Evaluator, Failed
from policies.apiserver.admission_policies.expressions import flaws
from policies.apiserver.admission_policies.matching import Matcher, is_exempt, may_take
from policies.apiserver.admission_policies.params import Params, ParamStore
from policies.apiserver.admission_policies.policy import ACTIONS, Binding, Doubt, Policy, Refusal, bound_policies
from policies.apiserver.admission_policies.request import Request
from policies.apiserver.cel.evaluator import TOO_COSTLY
from policies.apiserver.cel.masking import replaced
from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown
from policies.model.kubernetes import LAST_APPLIED, KubeObject
from policies.model.submission import Destination, field_name

Outcome = Refusal | Doubt
_RUNAWAYS_ALLOWED = 3
_APPLIED = {LAST_APPLIED: Unknown("it reads what kubectl last applied")}


def judge(destination: Destination, objects: list[KubeObject]) -> Iterator[Outcome]:
    """`objects` are the policies and the bindings."""
    policies, doubts = bound_policies(destination, objects)
    yield from doubts
    params = ParamStore(destination)
    judges = [_Judge(policy, params, destination) for policy in policies]
    by_kind: dict[tuple[str, str], list[_Judge]] = {}
    for _, submissions in groupby(destination.judged() if judges else (), lambda one: id(one.source)):
        found: dict[_Judge, list[Outcome]] = {}
        for submission in (one for one in submissions if not is_exempt(one)):
            request, kind = Request(destination, submission), (submission.api_version, submission.kind)
            if kind not in by_kind:
                by_kind[kind] = [one for one in judges if may_take(one.policy.spec["matchConstraints"], request)]
            for one in by_kind[kind]:
                found.setdefault(one, []).extend(one.outcomes(request))
        for outcomes in filter(None, found.values()):
            yield from _once(outcomes)


def _once(outcomes: list[Outcome]) -> list[Outcome]:
    """Of what one policy says of an object and its Pod: the strongest, and of equals the object's."""
    refusals = [one for one in outcomes if isinstance(one, Refusal)]

    def rank(refusal: Refusal) -> tuple[bool, int, bool]:
        return refusal.is_only_later, ACTIONS.index(refusal.action), bool(refusal.submission.template)

    best = min(map(rank, refusals), default=None)
    kept = {one.message: one for one in reversed(refusals) if rank(one) == best}
    is_settled = any(one.action == "Deny" and not one.is_only_later for one in refusals)
    return [*reversed(kept.values()), *(one for one in outcomes if isinstance(one, Doubt) and not is_settled)]


class _Judge:
    def __init__(self, policy: Policy, params: ParamStore, destination: Destination) -> None:
        self.policy, self._params, self._destination = policy, params, destination
        self._evaluator = Evaluator(policy)
        self._constraints = Matcher(policy.spec["matchConstraints"])
        self._bound = {id(one): Matcher(one.spec.get("matchResources", {})) for one in policy.bindings}
        self._runaways = 0
        written = str(policy.spec)
        self._tells_updates = "oldObject" in written or ".operation" in written

    def outcomes(self, request: Request) -> Iterator[Outcome]:
        for binding in self.policy.bindings:
            if request.exists:
                yield from self._by_binding(binding, request, "UPDATE") or ()
                continue
            created = self._by_binding(binding, request, "CREATE")
            yield from created or ()
            # The Pods of a workload are only ever created.
            if not created and not request.submission.template and (created is None or self._tells_updates):
                for one in self._by_binding(binding, request, "UPDATE") or ():
                    yield one._replace(is_only_later=True) if isinstance(one, Refusal) else one

    def _by_binding(self, binding: Binding, request: Request, operation: str) -> list[Outcome] | None:
        """None if it does not match."""
        matched = self._constraints.match(request, operation)
        bound = matched and self._bound[id(binding)].match(request, operation)
        if not matched or not bound:
            return None
        found: list[Outcome]
        try:
            every_params = self._params.find(self.policy, binding, request)
        except Undecided as undecided:
            found = [self._doubt(request, undecided)]
        except Failure as failure:
            stated = binding.source.node["spec"]["paramRef"]
            refusal = Refusal(self.policy, binding, request.submission, "Deny", "params", str(failure), stated)
            found = [refusal] if self.policy.fails_closed else []
        else:
            names = request.names(operation, matched.version)
            found = [
                self._refusal(binding, request, params, one) if isinstance(one, Failed) else self._doubt(request, one)
                for params in every_params
                for one in self._evaluated(request, names | {"params": params.value})
            ]
        if found and (doubt := matched.doubt or bound.doubt):
            return [self._doubt(request, Undecided(doubt, is_needed=False))]
        return found

    def _evaluated(self, request: Request, names: dict[str, Any]) -> list[Failed | Undecided]:
        if self._runaways >= _RUNAWAYS_ALLOWED:
            return [Undecided(TOO_COSTLY)]
        found = self._evaluator.outcomes(names)
        self._runaways += any(isinstance(one, Undecided) and one.why == TOO_COSTLY for one in found)
        return [self._doubted(one, request, names) or one for one in found]

    def _doubted(self, failed: Failed | Undecided, request: Request, names: dict[str, Any]) -> Undecided | None:
        """An error may come from what the gate lacks, or from a policy that no cluster would hold."""
        if not isinstance(failed, Failed) or not failed.is_error:
            return None
        if self._flaw:
            return Undecided(self._flaw)
        if request.submission.schema == "none" and failed.path[:1] == ("spec",) and "no such key" in failed.message:
            return Undecided(f"it reads `{field_name(failed.path)}`, for which the CRD may have a default", False)
        if failed.path == ("metadata", "annotations") and not request.submission.template:
            applied = names | {"object": replaced(names["object"], failed.path, _APPLIED)}
            again = self._evaluator.outcomes(applied)
            if not any(isinstance(one, Failed) and one.place == failed.place for one in again):
                return Undecided("it fails on an object with no annotations; `kubectl apply` and Helm add some", False)
        return None

    @cached_property
    def _flaw(self) -> str:
        found = next(flaws(self.policy.source, self._destination.cluster.minors[-1]), None)
        return f"`{field_name(found.node.path)}` does not compile: {found.flaw.why}" if found else ""

    def _refusal(self, binding: Binding, request: Request, params: Params, failed: Failed) -> Refusal:
        key, index, field = failed.place
        return Refusal(
            self.policy,
            binding,
            request.submission,
            "Deny" if key == "auditAnnotations" else binding.action,
            "error" if failed.is_error else "validation",
            failed.message,
            self.policy.source.node["spec"][key][index][field],
            failed.path,
            params.source,
        )

    def _doubt(self, request: Request, undecided: Undecided) -> Doubt:
        return Doubt(self.policy.source, undecided.why, undecided.is_needed, request.submission)

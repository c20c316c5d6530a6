"""Policies with their bindings, and what comes of them."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from policies.model.kubernetes import KubeObject
from policies.model.node import Node, Path
from policies.model.submission import Destination, Object, Submission, field_name

GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"
Action = Literal["Deny", "Warn", "Audit"]
ACTIONS: tuple[Action, ...] = ("Deny", "Warn", "Audit")  # the strongest first


class Binding(NamedTuple):
    source: KubeObject
    spec: Object

    @property
    def action(self) -> Action:
        return next(action for action in ACTIONS if action in self.spec["validationActions"])


class Policy(NamedTuple):
    source: KubeObject
    spec: Object
    bindings: list[Binding]

    @property
    def fails_closed(self) -> bool:
        return self.spec.get("failurePolicy") != "Ignore"


class Refusal(NamedTuple):
    policy: Policy
    binding: Binding
    submission: Submission
    action: Action
    cause: Literal["validation", "error", "params"]
    message: str
    stated: Node  # the part of the policy, or of the binding, that refuses
    path: Path = ()  # the field that decided it, as nearly as can be told
    params: KubeObject | None = None
    is_only_later: bool = False  # the object can be created, and cannot then be updated


class Doubt(NamedTuple):
    """Why a policy's answer is not known."""

    source: KubeObject  # the policy, or a binding
    why: str
    is_needed: bool = False
    submission: Submission | None = None


def of_kind(objects: Iterable[KubeObject], kind: str) -> list[KubeObject]:
    return [one for one in objects if (one.group, one.kind) == (GROUP, kind)]


def bound_policies(destination: Destination, objects: list[KubeObject]) -> tuple[list[Policy], list[Doubt]]:
    """Those that have a binding. One that the server would not take enforces nothing, and is a doubt."""
    named = {binding.node["spec"]["policyName"].text for binding in of_kind(objects, BINDING)}
    policies: dict[str, Policy] = {}
    doubts = []
    for one in (*(policy for policy in of_kind(objects, POLICY) if policy.name in named), *of_kind(objects, BINDING)):
        submission = destination.server.take(one)
        spec = submission.value.get("spec", {})
        if why := _defect(submission):
            doubts.append(Doubt(one, why, is_needed=not submission.unknown))
        elif one.kind == POLICY:
            policies[one.name] = Policy(one, spec, [])
        elif policy := policies.get(spec.get("policyName")):
            policy.bindings.append(Binding(one, spec))
    return list(policies.values()), doubts


def _defect(submission: Submission) -> str:
    if submission.schema != "builtin":
        return f"the gate does not know its apiVersion, `{submission.api_version}`"
    for misfit in submission.misfits:
        if not misfit.is_warning and misfit.kind != "api-version":
            return f"the server would not take it: `{field_name(misfit.path)}` {misfit.message}"
    if submission.unknown:
        return f"`{field_name(submission.unknown[0])}` is filled in by the deploy"
    spec = submission.value.get("spec", {})
    if submission.kind == POLICY and not spec.get("matchConstraints", {}).get("resourceRules"):
        return "the server would not take it: it has no `spec.matchConstraints.resourceRules`"
    if submission.kind == BINDING and not set(spec.get("validationActions", ())).intersection(ACTIONS):
        return "the server would not take it: `spec.validationActions` must hold Deny, Warn or Audit"
    return ""

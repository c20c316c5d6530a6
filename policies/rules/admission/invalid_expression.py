from collections.abc import Iterator
from typing import TYPE_CHECKING

from policies.apiserver.admission_policies.policy import GROUP, POLICY, of_kind
from policies.apiserver.cel.outcomes import Undecided
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.submission import Destination, field_name
from policies.rule import Example, Finding, Gap, Rule

if TYPE_CHECKING:
    from policies.apiserver.cel.checking import Flawed

_KINDS = {
    ("apiextensions.k8s.io", "CustomResourceDefinition"),
    *((GROUP, kind) for kind in (POLICY, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")),
}


def check(model: Model) -> Iterator[Finding | Gap]:
    def is_copy(one: KubeObject) -> bool:
        return model.spec.is_policy_file(one.node.at.path)

    for destination in model.destinations:
        deployed = (one.source for one in destination.submissions if one.is_decoded and (one.group, one.kind) in _KINDS)
        for one in (*deployed, *filter(is_copy, of_kind(destination.cluster.objects, POLICY))):
            try:
                found = list(_flaws(destination, one))
            except Undecided as undecided:
                yield Gap(f"the expressions of {one.subject}", undecided.why, one.node.at.path, is_needed=True)
                continue
            # A copy of what a cluster holds may well use a function of a later Kubernetes.
            yield from (_finding(one, each) for each in found if not (each.flaw.is_unknown_function and is_copy(one)))


def _flaws(destination: Destination, one: KubeObject) -> "Iterator[Flawed]":
    newest = destination.cluster.minors[-1]
    if one.group != GROUP:
        yield from _of_definition(destination, one, newest)
    elif one.kind == POLICY or any(webhook["matchConditions"] for webhook in one.node["webhooks"]):
        from policies.apiserver.admission_policies.expressions import flaws, webhook_flaws

        yield from (flaws if one.kind == POLICY else webhook_flaws)(one, newest)


def _of_definition(destination: Destination, definition: KubeObject, newest: int) -> "Iterator[Flawed]":
    from policies.apiserver.cel.checking import Flawed
    from policies.apiserver.cel.crd_rules import plan_of, rule_flaws

    for index, version in enumerate(destination.stored(definition).get("spec", {}).get("versions", ())):
        plan = plan_of(version.get("schema", {}).get("openAPIV3Schema"))
        for place, flaw in rule_flaws(plan, newest) if plan else ():
            yield Flawed(definition.node["spec"]["versions"][index]["schema"]["openAPIV3Schema"].follow(place), flaw)


def _finding(one: KubeObject, flawed: "Flawed") -> Finding:
    field = field_name(flawed.node.path[len(one.node.path) :][-4:])
    return Finding(
        f"{one.subject} will be refused, since `{field}` does not compile: {flawed.flaw.why}",
        flawed.flaw.fix,
        one.subject,
        (flawed.node.at,),
    )


_POLICY = """\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: replicas}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}
  validations:
    - expression: %s
"""

RULE = Rule(
    id="admission/invalid-expression",
    severity="error",
    summary="CEL in an admission policy, a CRD or a webhook that the server does not compile",
    explanation="A syntax error, a name, field or function that is not declared there or in the pinned Kubernetes, a "
    "result or an argument of the wrong type, a literal list of mixed types, or an invalid regular expression.",
    example=Example("k8s/policy.yaml", _POLICY % "objects.spec.replicas <= 5", _POLICY % "object.spec.replicas <= 5"),
    check=check,
)

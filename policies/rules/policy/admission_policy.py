from collections.abc import Iterator

from policies.apiserver.admission_policies.judging import judge
from policies.apiserver.admission_policies.misnamed import misnamed_resources
from policies.apiserver.admission_policies.policy import BINDING, POLICY, Doubt, Refusal, of_kind
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.submission import Destination, field_name
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.policy._admission import gaps, offending
from policies.rules.policy._refusals import APART, predicted

_EFFECTS = {"Deny": "refused by", "Warn": "admitted with a warning from", "Audit": "let in, but audited as failing"}


def check(model: Model) -> Iterator[Finding | Gap]:
    held = {id(one.node) for destination in model.destinations for one in destination.cluster.own}
    idle = _idle([one for destination in model.destinations for one in _standing(destination)])
    doubts = [doubt for doubt in idle if id(doubt.source.node) not in held]  # the cluster's own are not ours to mend
    doubts += _apart(model)
    for destination in model.destinations:
        for outcome in judge(destination, _standing(destination)):
            if isinstance(outcome, Refusal):
                yield _finding(outcome)
            else:
                doubts.append(outcome)
    yield from gaps(doubts)


def _standing(destination: Destination) -> list[KubeObject]:
    return [*destination.standing.get(POLICY, ()), *destination.standing.get(BINDING, ())]


def _idle(objects: list[KubeObject]) -> Iterator[Doubt]:
    policies = {one.name: one for one in of_kind(objects, POLICY)}
    bindings = {one.node["spec"]["policyName"].text: one for one in of_kind(objects, BINDING)}
    for name in sorted(policies.keys() - bindings.keys()):
        yield Doubt(policies[name], f"no {BINDING} names it, so a cluster does not enforce it")
    for name in sorted(bindings.keys() - policies.keys()):
        yield Doubt(bindings[name], f"its policy, `{name}`, is not at hand")
    for policy in policies.values():
        yield from (Doubt(policy, why) for why in misnamed_resources(policy))


def _apart(model: Model) -> Iterator[Doubt]:
    """Policies in a folder of their own reach no workload, until gate.yaml says that the cluster holds them."""
    running = [one for one in model.destinations if any(each.pod_spec for each in one.environment.objects)]
    if running and not any(POLICY in one.standing or one.cluster.origin != "files" for one in running):
        for destination in model.destinations:
            yield from (Doubt(one, APART) for one in of_kind(destination.environment.objects, BINDING)[:1])


def _finding(refusal: Refusal) -> Finding:
    submission, binding = refusal.submission, refusal.binding.source
    effect = f"{_EFFECTS[refusal.action]} the admission policy `{refusal.policy.source.name}`"
    if refusal.is_only_later:
        outcome = f"{submission.subject} can be created, and each update of it will be {effect}"
    elif submission.template:
        outcome = f"{submission.subject} will be accepted, and its Pods {effect}"
    else:
        outcome = f"{submission.subject} will be {effect}"
    reason, fix = _reason_and_fix(refusal)
    locations = [offending(refusal), refusal.stated.at.labelled("the policy's demand")]
    locations += [refusal.params.node["metadata"]["name"].at.labelled("its params")] if refusal.params else []
    locations += [binding.node["spec"]["validationActions"].at.labelled("its binding")]
    return Finding(
        f"{outcome}{reason}",
        fix,
        submission.subject,
        tuple(locations),
        "error" if refusal.action == "Deny" and not refusal.is_only_later else "warning",
        about=predicted(submission, refusal.policy.source.name),
    )


def _reason_and_fix(refusal: Refusal) -> tuple[str, str]:
    field = f"`{field_name((*refusal.submission.template, *refusal.path))}`" if refusal.path else "the object"
    if refusal.cause == "params":
        return f": {refusal.message}", "Create the params, or correct the binding's `paramRef`."
    if refusal.cause == "error":
        reason = f", whose expression fails on it ({refusal.message}) and whose `failurePolicy` is Fail"
        mend = f"Give {field} a value that it can use" if refusal.path else "Give it the value that it reads"
        return reason, f"{mend}, or guard the expression with `has()` or `.?`."
    return f": {refusal.message}", f"Change {field} so that the policy's validation holds."


_POLICY = """\
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-node-ports}
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [services]}
  validations:
    - {expression: "object.spec.type != 'NodePort'", message: use an Ingress}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-node-ports}
spec: {policyName: no-node-ports, validationActions: [Deny]}
"""
_SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  type: %s\n  ports: [{port: 80}]\n"

RULE = Rule(
    id="policy/admission-policy",
    severity="error",
    summary="An object, or a workload's Pods, that a ValidatingAdmissionPolicy refuses",
    explanation="Policies, bindings and params come from `policy.admission`, a snapshot, the live cluster and the "
    "environment's own manifests. Each object is judged with the server's defaults filled in, and each workload also "
    "as the Pod that it would make. A binding that only warns or audits gives a warning. An expression that only a "
    "cluster can evaluate is unverified.",
    example=Example(
        "k8s/service.yaml",
        _SERVICE % "NodePort",
        _SERVICE % "ClusterIP",
        {"gate.yaml": "policy:\n  admission: [policy]\n", "policy/no-node-ports.yaml": _POLICY},
    ),
    check=check,
)

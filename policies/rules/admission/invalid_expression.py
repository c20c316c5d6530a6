from collections.abc import Iterator

from policies.apiserver.admission_policies.expressions import Flawed, flaws
from policies.apiserver.admission_policies.policy import POLICY, of_kind
from policies.apiserver.cel.outcomes import Undecided
from policies.model.files import is_inside
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.submission import Destination, field_name
from policies.rule import Example, Finding, Gap, Rule


def check(model: Model) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        deployed = {id(one.node) for one in of_kind(destination.environment.objects, POLICY)}
        for policy in of_kind(destination.standing.get(POLICY, ()), POLICY):
            is_copy = any(is_inside(policy.node.at.path, named.text) for named in model.spec.admission)
            if is_copy or id(policy.node) in deployed:
                yield from _of_policy(destination, policy, is_copy)


def _of_policy(destination: Destination, policy: KubeObject, is_copy: bool) -> Iterator[Finding | Gap]:
    try:
        found = list(flaws(policy, destination.cluster.minors[-1]))
    except Undecided as undecided:
        yield Gap(f"the expressions of {policy.subject}", undecided.why, policy.node.at.path, is_needed=True)
        return
    # A copy of what a cluster holds may well use a function of a later Kubernetes.
    yield from (_finding(policy, one) for one in found if not (is_copy and one.flaw.is_unknown_function))


def _finding(policy: KubeObject, flawed: Flawed) -> Finding:
    field = field_name(flawed.node.path[len(policy.node.path) :])
    return Finding(
        f"{policy.subject} will be refused, since `{field}` does not compile: {flawed.flaw.why}",
        flawed.flaw.fix,
        policy.subject,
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
    summary="An admission policy whose CEL the server does not compile",
    explanation="A syntax error, a name or a function that is not declared there or in the pinned Kubernetes, a "
    "result or an argument of the wrong type, a literal list of mixed types, or an invalid regular expression.",
    example=Example("k8s/policy.yaml", _POLICY % "objects.spec.replicas <= 5", _POLICY % "object.spec.replicas <= 5"),
    check=check,
)

"""Which of a cluster's webhooks and mutating policies an object would meet. Only the cluster can run them."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.apiserver.admission_policies.matching import match
from policies.apiserver.admission_policies.request import Request
from policies.model.submission import Destination, Object, Submission

# These add a container, a volume or a variable of their own, and mend nothing that was written.
_ONLY_INJECT = (
    *("pod-identity-webhook", "vpc.k8s.aws", "elbv2.k8s.aws", "cloudwatch", "azure-workload-identity", "istio.io"),
    *("linkerd", "vault.hashicorp.com", "consul", "dapr.io", "datadog", "opentelemetry", "dynatrace", "newrelic"),
    *("cert-manager.io", "gcsfuse", "kuma.io"),
)


class Hook(NamedTuple):
    subject: str
    criteria: Object
    may_mend: bool  # it may change an object so that a policy takes it


def hooks_of(destination: Destination) -> Iterator[Hook]:
    objects = destination.cluster.objects
    bound = {one.node["spec"]["policyName"].text for one in objects if one.kind == "MutatingAdmissionPolicyBinding"}
    for one in objects:
        if one.kind == "MutatingAdmissionPolicy" and one.name in bound:
            yield Hook(one.subject, destination.stored(one).get("spec", {}).get("matchConstraints", {}), True)
        elif one.kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
            for hook in destination.stored(one).get("webhooks", ()):
                names = f"{one.name} {hook.get('name')}"
                may_mend = one.kind.startswith("Mutating") and not any(known in names for known in _ONLY_INJECT)
                yield Hook(f"webhook {hook.get('name')}", {**hook, "resourceRules": hook.get("rules")}, may_mend)


def met_by(destination: Destination, submission: Submission, hooks: list[Hook]) -> list[Hook]:
    """`matchConditions` are taken to hold."""
    if not hooks or submission.kind.endswith("WebhookConfiguration"):
        return []
    request = Request(destination, submission)
    operations = ("CREATE",) if submission.template else ("CREATE", "UPDATE")
    ruled = (hook for hook in hooks if hook.criteria.get("resourceRules"))
    return [hook for hook in ruled if any(match(hook.criteria, request, operation) for operation in operations)]

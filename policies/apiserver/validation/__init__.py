"""The server's own validation of built-in kinds, and of every object's metadata."""

from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module

from policies.apiserver.validation.causes import causes
from policies.apiserver.validation.checks import Check, all_of, anything
from policies.apiserver.validation.metadata import CORE_FINALIZERS, metadata_problems
from policies.model.submission import Problem, Submission

# Each module has a table, `KINDS`, and is imported when one of its kinds is met.
_MODULES = {
    "pods": "Pod PodTemplate",
    "workloads": "Deployment StatefulSet DaemonSet ReplicaSet ReplicationController",
    "jobs": "Job CronJob",
    "services": "Service Endpoints EndpointSlice",
    "networking": "Ingress IngressClass NetworkPolicy",
    "scaling": "HorizontalPodAutoscaler PodDisruptionBudget",
    "configuration": "ConfigMap Secret Namespace ServiceAccount",
    "storage": "PersistentVolumeClaim PersistentVolume StorageClass CSIDriver",
    "rbac": "Role ClusterRole RoleBinding ClusterRoleBinding",
    "budgets": "ResourceQuota LimitRange PriorityClass RuntimeClass",
    "admission": "ValidatingWebhookConfiguration MutatingWebhookConfiguration ValidatingAdmissionPolicy "
    "ValidatingAdmissionPolicyBinding",
    "definitions": "CustomResourceDefinition",
}
# These take a finalizer with no domain.
_ANY_FINALIZER = ("PodDisruptionBudget", "CustomResourceDefinition", "APIService", "Lease", "RuntimeClass")


def problems(submission: Submission, minors: Sequence[int]) -> Iterator[Problem]:
    """Why the server would refuse to create the object."""
    found = metadata_problems(submission)
    if submission.schema == "builtin":
        found += _check_of(submission.kind)(submission.value)
        if submission.kind == "StatefulSet":
            from policies.apiserver.validation.stateful import refused_at_once

            found += refused_at_once(submission.value, minors)
    return causes(submission, found, minors) if found else iter(())


@cache
def _check_of(kind: str) -> Check:
    module = next((name for name, kinds in _MODULES.items() if kind in kinds.split()), None)
    own: Check = import_module(f"{__name__}.{module}").KINDS[kind] if module else anything
    return own if not module or module == "admission" or kind in _ANY_FINALIZER else all_of(own, CORE_FINALIZERS)

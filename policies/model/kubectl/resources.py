"""The kinds that every cluster has, and the objects that a command line names."""

import re
from functools import cache
from typing import NamedTuple

from policies.model.kubectl.invocation import Invocation
from policies.model.source import UNKNOWN, Value

# Each kind, then its group after a dot, then its short names.
_NAMESPACED = """ConfigMap:cm Endpoints:ep Event:ev LimitRange:limits PersistentVolumeClaim:pvc Pod:po PodTemplate
ReplicationController:rc ResourceQuota:quota Secret ServiceAccount:sa Service:svc ControllerRevision.apps
DaemonSet.apps:ds Deployment.apps:deploy ReplicaSet.apps:rs StatefulSet.apps:sts HorizontalPodAutoscaler.autoscaling:hpa
CronJob.batch:cj Job.batch Lease.coordination.k8s.io EndpointSlice.discovery.k8s.io Ingress.networking.k8s.io:ing
NetworkPolicy.networking.k8s.io:netpol PodDisruptionBudget.policy:pdb RoleBinding.rbac.authorization.k8s.io
Role.rbac.authorization.k8s.io"""
_CLUSTER_WIDE = """Namespace:ns Node:no PersistentVolume:pv CustomResourceDefinition.apiextensions.k8s.io:crd:crds
MutatingWebhookConfiguration.admissionregistration.k8s.io ValidatingWebhookConfiguration.admissionregistration.k8s.io
APIService.apiregistration.k8s.io CertificateSigningRequest.certificates.k8s.io:csr IngressClass.networking.k8s.io
ClusterRoleBinding.rbac.authorization.k8s.io ClusterRole.rbac.authorization.k8s.io PriorityClass.scheduling.k8s.io:pc
StorageClass.storage.k8s.io:sc RuntimeClass.node.k8s.io"""

# Commands whose arguments are `TYPE NAME...` or `TYPE/NAME...`; the second lot go on with `KEY=VALUE` or `KEY-`.
_NAMES_OBJECTS = (
    *("get", "describe", "delete", "edit", "patch", "scale", "autoscale", "expose", "wait"),
    *("rollout history", "rollout pause", "rollout restart", "rollout resume", "rollout status", "rollout undo"),
    *("set resources", "set subject", "apply edit-last-applied", "apply view-last-applied"),
)
TAKES_PAIRS = ("annotate", "label", "set env", "set image", "taint")
_ENDS_WITH_A_VALUE = ("set selector", "set serviceaccount")
NAMES_A_POD = ("logs", "exec", "attach", "port-forward", "debug")


class Kind(NamedTuple):
    name: str
    group: str
    namespaced: bool


class Target(NamedTuple):
    type: Value  # as written: `deploy`, `certificates.cert-manager.io`, `all`
    name: Value | None = None

    @property
    def kind(self) -> str:
        """A built-in kind's own name; any other type in lower case."""
        found = builtin_kind(self.type.text)
        return found.name if found else self.type.text.lower()


@cache
def kinds() -> dict[str, Kind]:
    """By every name that kubectl takes, in lower case."""
    found: dict[str, Kind] = {}
    for listing in (_NAMESPACED, _CLUSTER_WIDE):
        for entry in listing.split():
            full, *short_names = entry.split(":")
            name, _, group = full.partition(".")
            singular = name.lower()
            plural = re.sub("(?<=ss)$", "e", singular.removesuffix("y") + "ie" * singular.endswith("y"))
            plural += "" if name == "Endpoints" else "s"
            found |= dict.fromkeys((singular, plural, *short_names), Kind(name, group, listing is _NAMESPACED))
    return found


def builtin_kind(written: str) -> Kind | None:
    """For `deploy`, `Deployment`, `deployments.apps` or `deployment.v1.apps`, but not `jobs.batch.volcano.sh`."""
    name, _, group = written.lower().partition(".")
    kind = kinds().get(name)
    return kind if kind and kind.group.startswith(re.sub(r"^v\d\w*\.?", "", group)) else None


def is_pair(word: Value) -> bool:
    return "=" in word.text[1:] or (word.text.endswith("-") and word.text != "-")


def object_words(invocation: Invocation) -> tuple[Value, ...] | None:
    """The arguments that are `TYPE NAME...` or `TYPE/NAME...`, or None for a command that takes no such thing."""
    words = (*invocation.args, *(invocation.trailing or ()))
    if invocation.name in TAKES_PAIRS:
        ends = (index for index, word in enumerate(words) if is_pair(word) or _is_taint_or_stdin(invocation, word))
        return words[: next(ends, len(words))]
    if invocation.name in _ENDS_WITH_A_VALUE:
        return words[:-1]
    return words if invocation.name in _NAMES_OBJECTS else None


def _is_taint_or_stdin(invocation: Invocation, word: Value) -> bool:
    return (invocation.name == "taint" and ":" in word.text) or (invocation.name == "set env" and word.text == "-")


def targets(invocation: Invocation) -> list[Target]:
    """The objects that the arguments name. One with no name stands for those that a flag selects."""
    words = object_words(invocation)
    if invocation.name in NAMES_A_POD and invocation.args:
        pod = invocation.args[0]
        if "/" not in pod.text:
            return [] if UNKNOWN in pod.text else [Target(pod._replace(text="pod"), pod)]
        words = (pod,)
    if not words:
        return []
    if "/" in words[0].text:
        parts = ((word, *word.text.partition("/")) for word in words)
        return [Target(word._replace(text=type), word._replace(text=name)) for word, type, _, name in parts if name]
    types = [words[0]._replace(text=type) for type in words[0].text.split(",") if type]
    return [Target(type, name) for type in types for name in words[1:] or (None,)]

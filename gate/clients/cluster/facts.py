"""What is known of a cluster, as plain data: what a live check gathers and a snapshot stores."""

from collections.abc import Iterator
from typing import NamedTuple

from policies.model.kubernetes import DEFINITION
from policies.model.submission import Object

Scope = tuple[str, str]  # a namespace, or "" for the whole cluster, and a kind

_ADMISSION = "admissionregistration.k8s.io"
POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
# Each kind with its group. These decide on other objects, and are kept whole.
DECIDING = {
    **dict.fromkeys((*POLICY_KINDS, "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"), _ADMISSION),
    **dict.fromkeys(("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"), _ADMISSION),
    **dict.fromkeys(("Namespace", "ResourceQuota", "LimitRange"), ""),
    "PriorityClass": "scheduling.k8s.io",
    DEFINITION: "apiextensions.k8s.io",
}
# Other objects refer to these, and their names are kept.
REFERRED_TO = {
    **dict.fromkeys(("Secret", "ConfigMap", "ServiceAccount", "PersistentVolumeClaim", "Service", "Namespace"), ""),
    "ReplicationController": "",
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), "apps"),
    **dict.fromkeys(("Job", "CronJob"), "batch"),
    **dict.fromkeys(("Role", "ClusterRole"), "rbac.authorization.k8s.io"),
    "Rollout": "argoproj.io",
    "StorageClass": "storage.k8s.io",
    "PriorityClass": "scheduling.k8s.io",
    "IngressClass": "networking.k8s.io",
    "RuntimeClass": "node.k8s.io",
}


class Facts(NamedTuple):
    minor: int
    identity: str  # the uid of kube-system, if it may be read: it tells one cluster from another
    namespace: str  # where objects that name none land
    namespaces: tuple[str, ...]  # those that were looked into
    served: dict[str, list[str]]  # by apiVersion, the kinds that can be created
    objects: dict[str, Object]  # by `key_of`
    existing: dict[Scope, dict[str, tuple[str, ...]]]  # each name with its keys
    unknown: frozenset[Scope] = frozenset()  # what the identity may not list
    unavailable: tuple[str, ...] = ()  # API versions whose own server was down

    def over(self, older: "Facts") -> "Facts":
        """With what this identity may not list taken from a snapshot."""
        filled = {scope for scope in self.unknown - older.unknown if scope[0] in ("", *older.namespaces)}
        # Policies, bindings and params make sense only together.
        needs_policies = any(kind not in DECIDING | REFERRED_TO or kind in POLICY_KINDS for _, kind in filled)
        objects = {
            key: one
            for key, one in older.objects.items()
            if scope_of(one) in filled or (needs_policies and one["kind"] not in DECIDING.keys() - POLICY_KINDS)
        }
        existing = {scope: names for scope, names in older.existing.items() if scope in filled}
        return self._replace(
            objects=objects | self.objects, existing=existing | self.existing, unknown=self.unknown - filled
        )

    def is_of_another_cluster(self, other: "Facts") -> bool:
        return bool(self.identity and other.identity) and self.identity != other.identity

    def unknown_in_words(self) -> str:
        return "; ".join(self._unknown_by_namespace())

    def _unknown_by_namespace(self) -> Iterator[str]:
        for namespace in sorted({namespace for namespace, _ in self.unknown}):
            kinds = ", ".join(sorted(kind for place, kind in self.unknown if place == namespace))
            yield f"{kinds} in `{namespace}`" if namespace else kinds


def scope_of(one: Object) -> Scope:
    return one["metadata"].get("namespace", ""), one["kind"]


def without_status(one: Object) -> Object:
    return {key: value for key, value in one.items() if key != "status"}


def key_of(one: Object) -> str:
    return key_for(one["kind"], one["metadata"].get("namespace", ""), one["metadata"]["name"])


def key_for(kind: str, namespace: str, name: str) -> str:
    return "/".join(filter(None, (kind, namespace, name)))

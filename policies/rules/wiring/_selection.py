"""The pods that a selector which picks none was probably meant for."""

from collections.abc import Mapping
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from policies.model.likeness import Likeness, Names, is_plain, is_within, likeness
from policies.model.node import Node
from policies.model.source import Location
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, may_share_namespace, texts_of
from policies.rules.wiring._outside import Outside, is_filled_in

_NAMING = ("app", "name", "app.kubernetes.io/name", "k8s-app", "run", "service", "application", "io.kompose.service")
_WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet", "Rollout", "ReplicaSet", "ReplicationController")
_RELEASE = ("app.kubernetes.io/instance", "release")
# Values that a pod takes on while it runs, or that a switch moves between two sets of pods.
_ROLES = frozenset(("master", "primary", "leader", "replica", "slave", "standby", "active"))
_SLOTS = frozenset(("blue", "green", "canary", "preview"))
_MOST_CANDIDATES = 20


class Miss(NamedTuple):
    pods: Pods
    likeness: Likeness  # of what the selector calls the application, to what the pods' labels do
    differing: tuple[str, ...]  # the selector's keys; none if only the namespace is wrong

    def is_misnamed(self, wanted: Mapping[str, str]) -> bool:
        """Whether it differs only in how it spells the application's name, or in its namespace."""
        theirs = _names(self.pods.labels, self.pods.workload.name)
        return all(any(likeness(wanted[key], name) >= Likeness.ALIKE for name in theirs) for key in self.differing)

    def may_be_switched(self, wanted: Mapping[str, str]) -> bool:
        """The pods of the other slot may still run from an earlier deploy."""
        return bool(self.differing) and all(_is_switch(key, wanted, self.pods.labels) for key in self.differing)

    def sides(self, labels: Node) -> tuple[Location, ...]:
        metadata = self.pods.workload.source.node["metadata"]
        if not self.differing:
            return labels.key_at, metadata["namespace"].at.labelled("the pods are in this namespace")
        key, theirs = self.differing[0], self.pods.template["metadata"]["labels"]
        return labels[key].at, (theirs[key].at if key in theirs else theirs.key_at).labelled("the pods' labels")

    def fix(self, namespace: str) -> str:
        subject = self.pods.workload.subject
        if not self.differing:
            return f"{subject} has these labels in the namespace `{self.pods.namespace}`, and this is `{namespace}`."
        written = texts_of(self.pods.template["metadata"]["labels"])
        theirs = {key: written[key] for key in self.differing if key in written} or written
        return f"The pods of {subject} have {spelt(theirs)}. Make the selector and the template's labels agree."


def spelt(labels: Mapping[str, str]) -> str:
    return "`" + ",".join(f"{key}={value}" for key, value in labels.items()) + "`" if labels else "no labels"


class Selections:
    def __init__(self, topology: Topology, outside: Outside) -> None:
        self._topology, self._outside = topology, outside

    def may_be_met(self, user: Submission, wanted: Mapping[str, str], namespace: str) -> bool:
        """Whether an operator, another release or a switch may supply pods with these labels."""
        topology, outside = self._topology, self._outside
        environment = topology.destination.environment
        existing = (environment.spec and environment.spec.existing) or ()
        listed = [name for kind, _, name in (one.partition("/") for one in existing) if kind in (*_WORKLOADS, "Pod")]
        return (
            is_filled_in(topology, dict(wanted), namespace)
            or self._has_unknown_labels
            or any(_is_of_a_tool(key) and key not in self._keys for key in wanted)
            or any(outside.is_operated(topology, value) for value in _names(wanted))
            or any(outside.is_provisioned(value, *_WORKLOADS) for value in _names(wanted))
            or any(is_within(value, name) or is_within(name, value) for name in listed for value in wanted.values())
            or outside.has_labelled(topology, user, wanted, namespace)
        )

    def is_of_another_release(self, wanted: Mapping[str, str]) -> bool:
        return any(
            key in wanted and not self._topology.picked({"matchLabels": {key: wanted[key]}}, "") for key in _RELEASE
        )

    def misses(self, user: Submission, wanted: Mapping[str, str], namespace: str) -> list[Miss]:
        """The nearest first."""
        if elsewhere := self._topology.picked({"matchLabels": wanted}, ""):
            return [Miss(elsewhere[0], Likeness.SAME, ())]
        found = []
        for name in (*_names(wanted), user.name):
            for near, pods in islice(self._by_name.near(name), _MOST_CANDIDATES):
                if may_share_namespace(pods.namespace, namespace):
                    differing = tuple(key for key, value in wanted.items() if pods.labels.get(key) != value)
                    found.append(Miss(pods, _weighed(near, name, wanted, pods), differing))
        return sorted(found, key=lambda miss: (-miss.likeness, len(miss.differing), miss.pods.runs_to_completion))

    def may_change(self, wanted: Mapping[str, str], misses: list[Miss]) -> bool:
        """Whether the deploy or a switch may yet make one of the near misses match."""
        return any(
            self._is_switched(wanted, one)
            or is_filled_in(self._topology, [one.pods.labels.get(key) for key in one.differing], one.pods.namespace)
            for one in misses
            if one.likeness >= Likeness.ALIKE
        )

    def _is_switched(self, wanted: Mapping[str, str], miss: Miss) -> bool:
        """Whether the labels that differ are those that change at run time."""
        labels = miss.pods.labels
        is_served = self._topology.services_of(miss.pods.workload) or self._outside.relabels
        return bool(miss.differing) and all(
            (is_served and _is_switch(key, wanted, labels))
            or key.endswith(("pod-name", "pod-index", "-hash", "-uid"))
            or (key not in labels and wanted[key] in _ROLES)
            or (key not in _NAMING and self._outside.relabels)
            for key in miss.differing
        )

    @cached_property
    def _by_name(self) -> Names[Pods]:
        return Names((name, pods) for pods in self._topology.pods for name in _names(pods.labels, pods.workload.name))

    @cached_property
    def _keys(self) -> set[str]:
        return {key for pods in self._topology.pods for key in pods.labels}

    @cached_property
    def _has_unknown_labels(self) -> bool:
        """A version that the deploy fills in is no reason to doubt the other labels."""
        return any(is_filled_in(self._topology, _names(pods.labels), list(pods.labels)) for pods in self._topology.pods)


def _names(labels: Mapping[str, str], *more: str) -> list[str]:
    """What the labels call the application."""
    return list(dict.fromkeys((*([labels[key] for key in _NAMING if key in labels] or labels.values()), *more)))


def _weighed(near: Likeness, name: str, wanted: Mapping[str, str], pods: Pods) -> Likeness:
    own = texts_of(pods.workload.source.node["metadata"]["labels"])
    if wanted.items() <= own.items():  # the labels are on the workload, and not on its template
        return Likeness.SAME
    if near == Likeness.PART and (is_plain(name) or is_plain(pods.workload.name)):
        return Likeness.NONE
    parts = [key for key in wanted if key.endswith(("component", "tier", "role")) and key in pods.labels]
    is_another_part = any(likeness(wanted[key], pods.labels[key]) < Likeness.SAME for key in parts)
    return min(near, Likeness.ALIKE) if is_another_part else near


def _is_switch(key: str, wanted: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    is_flag = key not in labels and wanted[key] in ("true", "false")
    return is_flag or not _SLOTS.isdisjoint((*wanted[key].split("-"), labels.get(key)))


def _is_of_a_tool(key: str) -> bool:
    return "/" in key and not key.startswith("app.kubernetes.io/")

"""The objects that will be there once an environment is deployed, and whether that list is complete."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from policies.apiserver.unknowns import is_unknown
from policies.model.kubectl.applied import made_by_commands
from policies.model.kubectl.calls import Call
from policies.model.kubernetes import KubeObject
from policies.model.likeness import is_within
from policies.model.node import Node
from policies.model.submission import Destination
from policies.model.supplied import SECRET_MAKERS, Supplied, made_by

CLUSTER_WIDE = ("Namespace", "ClusterRole", "StorageClass", "PriorityClass", "RuntimeClass", "IngressClass")
_ALWAYS_THERE = {
    "ServiceAccount": ("default",),
    "ConfigMap": ("kube-root-ca.crt",),
    "ClusterRole": ("cluster-admin", "admin", "edit", "view"),
    "PriorityClass": ("system-cluster-critical", "system-node-critical"),
}


class Supply:
    def __init__(self, destination: Destination, commanded: list[Supplied]) -> None:
        self._destination = destination
        # What has no namespace here may be in any.
        self._own: dict[tuple[str, str], list[tuple[str, Supplied]]] = {}
        self._vague = {one.kind for one in commanded if is_unknown(one.name)}
        self._operated: set[str] = set()
        for submission in destination.submissions:
            for one in made_by(submission.source):
                namespace = "" if _is_replicated(submission.source) else submission.namespace
                self._add(namespace, one._replace(keys=None) if submission.is_fragment else one)
                if is_unknown(one.name, destination.replaced):
                    self._vague.add(one.kind)
            if submission.schema != "builtin" and submission.kind not in SECRET_MAKERS and submission.name:
                self._operated.add(submission.name)
        for found in destination.environment.beside:
            for one in made_by(found):
                self._add(found.namespace, one)
        for one in commanded:
            self._add("", one)
        spec = destination.environment.spec
        self._listed = spec.existing if spec else None

    def find(self, kind: str, namespace: str, name: str, listing: Node | None) -> Supplied | None:
        """This environment's own stands before the cluster's. `listing` is gate.yaml's `existing`."""
        own = [one for at, one in self._own.get((kind, name), ()) if not namespace or at in ("", namespace)]
        # What a command creates may be for another stage than the one that gate.yaml or the cluster speaks for.
        is_listed = name in (self._present(kind, namespace) or ()) or (listing and f"{kind}/{name}" in listing)
        if own and not (is_listed and all(one.command for one in own)):
            is_known = all(one.keys is not None for one in own)
            return own[0]._replace(keys={key for one in own for key in one.keys or ()} if is_known else None)
        if name in (present := self._present(kind, namespace) or {}):
            return Supplied(kind, name, present[name] or None)
        if listing and (subject := f"{kind}/{name}") in listing:
            return Supplied(kind, name, [key.text for key in listing[subject]] or None, listing[subject])
        is_held = self._destination.standing_named(kind, namespace, name)  # as by a file under `policy.admission`
        return Supplied(kind, name) if is_held or name in _ALWAYS_THERE.get(kind, ()) else None

    def is_complete(self, kind: str, namespace: str) -> bool:
        is_listed = self._listed is not None and kind not in CLUSTER_WIDE
        return kind not in self._vague and (is_listed or self.is_seen(kind, namespace))

    def is_vague(self, kind: str) -> bool:
        """Whether one of that kind has a name that only the deploy knows."""
        return kind in self._vague

    def is_seen(self, kind: str, namespace: str) -> bool:
        return self._present(kind, namespace) is not None

    def may_be_operated(self, name: str) -> bool:
        """An operator names what it makes after its custom resource: `db-app` for the Cluster `db`."""
        return any(is_within(own, name) for own in self._operated)

    def may_be_made_by_job(self, name: str) -> bool:
        """As a chart's hook makes the certificate of its webhook, given `--secret-name=NAME`."""
        return name in self._words_of_jobs

    @cached_property
    def _words_of_jobs(self) -> set[str]:
        """Without an account of its own, a Job may make nothing."""
        jobs = (one.source for one in self._destination.submissions if one.kind == "Job")
        entitled = (job for job in jobs if job.pod_spec and job.pod_spec["serviceAccountName"])
        return {
            word
            for job in entitled
            for one in job.containers()
            for node in (*one["command"], *one["args"], *(entry["value"] for entry in one["env"]))
            for word in re.findall(r"[\w.-]+", node.text)
        }

    def names(self, kind: str, namespace: str) -> list[str]:
        listed = (subject.partition("/") for subject in self._listed or ())
        own = (name for own_kind, name in self._own if own_kind == kind)
        return [*own, *(self._present(kind, namespace) or ()), *(name for one, _, name in listed if one == kind)]

    def made(self, kind: str) -> Iterator[tuple[str, Supplied]]:
        """What this environment makes, each with its namespace."""
        return (pair for (own_kind, _), pairs in self._own.items() if own_kind == kind for pair in pairs)

    def elsewhere(self, kind: str, name: str) -> tuple[str, Supplied] | None:
        """The namespace in which this environment makes an object of that name."""
        return next(((at, one) for at, one in self._own.get((kind, name), ()) if one.node), None)

    def _add(self, namespace: str, one: Supplied) -> None:
        self._own.setdefault((one.kind, one.name), []).append((namespace, one))

    def _present(self, kind: str, namespace: str) -> Mapping[str, tuple[str, ...]] | None:
        return self._destination.cluster.existing.get((namespace, kind))


def commanded(calls: list[Call]) -> Iterator[Supplied]:
    """What `kubectl create` makes. Its keys are known if each is spelt out, and nothing patches such objects."""
    is_patched = any(call.invocation and call.invocation.name in ("patch", "edit") for call in calls)
    for kind, name, call in made_by_commands(calls):
        line, keys = call.invocation, None
        if line and not (line.args[1:] or is_patched or line.option("from-env-file")):
            given = [one.text.partition("=") for flag in ("from-literal", "from-file") for one in line.values(flag)]
            is_spelt = all(equals and not is_unknown(key) for key, equals, _ in given)
            keys = {key for key, _, _ in given} if is_spelt and not line.name.endswith("registry") else None
        yield Supplied(kind, name, keys or None, command=call.command.at, is_by_hand=not call.run.job)


def applied_beside(destination: Destination, strays: list[Destination]) -> Iterator[Supplied]:
    """What a deploy applies to the same environment apart from its manifests, or in any heredoc."""
    spec = destination.environment.spec
    for other in (one for one in strays if spec and one is not destination):
        environment = other.environment
        if environment.spec is spec or (not environment.spec and environment.sources and environment.sources.heredocs):
            yield from (one._replace(keys=None) for each in other.submissions for one in made_by(each.source))


def _is_replicated(found: KubeObject) -> bool:
    """Whether a controller copies it to other namespaces."""
    if found.kind not in ("ConfigMap", *SECRET_MAKERS, "Secret"):
        return False
    spec = found.node["spec"]
    holders = (found.node["metadata"], spec["secretTemplate"], spec["template"]["metadata"])
    marks = (key for holder in holders for key, _ in holder["annotations"].items())
    return found.kind.startswith("Cluster") or any(re.search("reflect|replicat|kubed|sync$", key) for key in marks)

"""A name that is not there, where nothing says what else exists: is another of the environment's plainly meant?"""

import posixpath
from collections.abc import Iterator
from functools import cached_property

from policies.model.likeness import Likeness, Names, is_plain, likeness
from policies.model.references import Reference, references
from policies.model.submission import Submission
from policies.model.supplied import Supplied
from policies.model.topology import Topology, grouped, may_share_namespace
from policies.rule import Finding, Prediction, Severity
from policies.rules.wiring._outside import Outside, is_filled_in
from policies.rules.wiring._supply import CLUSTER_WIDE, Supply

_CONFUSED = (("ConfigMap", "Secret"), ("Deployment", "StatefulSet", "Rollout"), ("Role", "ClusterRole"))
_MADE_ELSEWHERE = frozenset(("external", "shared", "legacy", "platform", "global", "irsa", "existing", "managed"))
_SELDOM_MADE_ELSEWHERE = (
    *("ConfigMap", "Service", "ServiceAccount", "PersistentVolumeClaim", "Role", "Deployment", "StatefulSet"),
)
_STAND_INS = frozenset(("example", "sample", "template", "dev", "local", "test"))
_OFTEN_SWAPPED = ("Secret", "PersistentVolumeClaim", "ServiceAccount")
_Meant = tuple[Supplied, str, Severity]  # with the fix


class NearMisses:
    def __init__(self, topology: Topology, supply: Supply, outside: Outside) -> None:
        self._topology, self._supply, self._outside = topology, supply, outside
        self._names: dict[str, Names[tuple[str, Supplied]]] = {}

    def of(self, user: Submission, reference: Reference, namespace: str) -> Iterator[Finding]:
        kind, name = reference.kind, reference.name.text
        meant = self._left_out(reference)
        if not meant and not self._outside.has(self._topology, user, kind, name, namespace):
            meant = self._misplaced(reference, namespace) or self._of_another_kind(reference, namespace)
            meant = meant or self._misnamed(user, reference, namespace) or self._unmade(reference)
        if meant and not self._may_be_made(kind, name):
            found, fix, severity = meant
            yield Finding(
                f"{user.subject} needs {kind}/{name}, which is not deployed with it, so {reference.effect}",
                fix,
                user.subject,
                (reference.name.at, *found.sides(f"the {found.kind}")),
                severity if reference.is_fatal else "warning",
                about=Prediction((user.subject,), name=f"{kind}/{name}"),
            )

    def _left_out(self, reference: Reference) -> _Meant | None:
        """Secrets and claims are often left out on purpose, to be applied once by hand."""
        one = self._outside.left_out(self._topology, reference.kind, reference.name.text)
        if not one or one.kind in ("Secret", *CLUSTER_WIDE):
            return None
        found = Supplied(one.kind, one.name, node=one.source.node["metadata"]["name"])
        fix = f"Add `{posixpath.basename(one.source.node.at.path)}` to `resources` in the kustomization beside it."
        return found, fix, "warning" if one.kind == "PersistentVolumeClaim" else "error"

    def _unmade(self, reference: Reference) -> _Meant | None:
        kind, name = reference.kind, reference.name.text
        is_own = kind in _SELDOM_MADE_ELSEWHERE and _MADE_ELSEWHERE.isdisjoint(name.split("-"))
        environment = self._topology.destination.environment
        is_gitops = environment.sources and environment.sources.declared_at  # of a whole cluster, with its operators
        is_whole = environment.is_deployed and not is_gitops and not self._outside.operators(self._topology)
        if not is_own or not is_whole or reference.needs_likeness or self._supply.elsewhere(kind, name):
            return None
        fix = "Add it to the manifests. If it is made outside this repository, list it under `existing` in gate.yaml."
        return Supplied(kind, name), fix, "warning"

    def _misplaced(self, reference: Reference, namespace: str) -> _Meant | None:
        at, found = self._supply.elsewhere(reference.kind, reference.name.text) or ("", None)
        if not found or is_filled_in(self._topology, at, namespace):
            return None
        if frozenset((at, namespace)) in self._parted:
            return None
        # Each namespace may have its own copy of what is in use in one of them.
        is_used = self._is_used(reference, found, at)
        if is_used and reference.needs_likeness and reference.kind != "Gateway":
            return None
        fix = f"It is made in the namespace `{at}`, and is needed in `{namespace}`."
        return found, fix, "warning" if is_used else "error"

    def _of_another_kind(self, reference: Reference, namespace: str) -> _Meant | None:
        for kind in next((kinds for kinds in _CONFUSED if reference.kind in kinds), ()):
            found = self._supply.find(kind, namespace, reference.name.text, None)
            if found and found.node is not None:
                has_keys = bool(reference.keys) and all(key.text in (found.keys or ()) for key in reference.keys)
                if has_keys or not self._is_used(reference, found, namespace):
                    return found, f"What has that name is a {kind}.", "error"
        return None

    def _misnamed(self, user: Submission, wanted: Reference, namespace: str) -> _Meant | None:
        if wanted.kind not in self._names:
            made = self._supply.made(wanted.kind)
            self._names[wanted.kind] = Names(((one.name, (at, one)) for at, one in made), wanted.kind)
        rated = [
            (one, f"Did you mean `{one.name}`? If it is made elsewhere, list it under `existing`.", severity)
            for near, (at, one) in self._names[wanted.kind].near(wanted.name.text)
            if near and may_share_namespace(at, namespace) and (severity := self._severity(user, wanted, near, one, at))
        ]
        return min(rated, key=lambda one: one[2] != "error", default=None)

    def _severity(self, user: Submission, wanted: Reference, near: Likeness, one: Supplied, at: str) -> Severity | None:
        """What nothing uses was made for something. Its keys, or its being named after its user, settle for what."""
        keys, name = {key.text for key in (*wanted.keys, *wanted.sub_paths)}, wanted.name.text
        has_keys = bool(keys) and keys <= {*(one.keys or ())}
        if (keys and one.keys is not None and not has_keys and near < Likeness.SAME) or one.is_by_hand:
            return None
        if self._is_used(wanted, one, at):
            is_same = near == Likeness.SAME and (has_keys or not keys or one.keys is None)
            return "error" if is_same or (has_keys and near >= Likeness.ALIKE and wanted.kind != "Secret") else None
        if wanted.kind == "Secret" and _STAND_INS.intersection(one.name.split("-")).difference(name.split("-")):
            return None
        # A patch or a file of values may put one that is made elsewhere in the place of the default.
        is_laid_over = wanted.name.at.path != user.source.node["kind"].at.path
        if is_laid_over and near < Likeness.SAME and wanted.kind in _OFTEN_SWAPPED:
            return "warning" if near == Likeness.ALIKE and wanted.kind != "Secret" else None
        if near == Likeness.SAME or has_keys:
            return "error"
        if wanted.kind in (*CLUSTER_WIDE, "Gateway") or _MADE_ELSEWHERE.intersection(name.split("-")):
            return None
        is_namesake = likeness(user.name, one.name, one.kind) >= Likeness.ALIKE
        if near == Likeness.ALIKE:
            return "warning" if wanted.kind == "Secret" and not is_namesake else "error"
        if is_namesake:
            return "warning" if wanted.kind == "Secret" else "error"
        return None if wanted.kind in ("Secret", "ConfigMap") or is_plain(name) or is_plain(one.name) else "warning"

    def _may_be_made(self, kind: str, name: str) -> bool:
        return (
            self._outside.is_operated(self._topology, name)
            or self._outside.is_provisioned(name, kind)
            or (kind in ("Secret", "ConfigMap") and (name in self._issued or self._supply.may_be_made_by_job(name)))
        )

    def _is_used(self, reference: Reference, one: Supplied, namespace: str) -> bool:
        """In the same way: an account that a binding names may still have no pod."""
        uses = self._uses.get((one.kind, one.name), ())
        return any(may_share_namespace(at, namespace) and effect == reference.effect for at, effect in uses)

    @cached_property
    def _parted(self) -> set[frozenset[str]]:
        """Pairs of namespaces between which wiring/service-selector reports a Service that is apart from its pods."""
        topology = self._topology
        idle = (one for one in topology.services if not topology.pods_of(one))
        apart = ((one, pods) for one in idle for pods in topology.pods_of(one._replace(namespace="")))
        return {frozenset((service.namespace, pods.namespace)) for service, pods in apart}

    @cached_property
    def _uses(self) -> dict[tuple[str, str], list[tuple[str, str]]]:
        return grouped(
            ((one.kind, one.name.text), (one.namespace or user.namespace, one.effect))
            for user in self._topology.destination.submissions
            for one in references(user)
        )

    @cached_property
    def _issued(self) -> set[str]:
        """What annotations name, as for OpenShift's serving certificates; and what cert-manager makes for routes."""
        nodes = [one.source.node for one in self._topology.destination.submissions]
        annotated = (pair for node in nodes for pair in node["metadata"]["annotations"].items())
        certified = (tls["secretName"].text for node in nodes for tls in node["spec"]["tls"])
        return {*(value.text for key, value in annotated if "secret-name" in key), *certified}

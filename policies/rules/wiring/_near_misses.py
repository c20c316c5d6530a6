"""A name that is not there, where nothing says what else exists: is another of the environment's plainly meant?"""

from collections.abc import Iterator
from functools import cached_property

from policies.model.likeness import Likeness, Names, is_plain, likeness
from policies.model.submission import Submission
from policies.model.supplied import Supplied
from policies.model.topology import Topology, grouped, may_share_namespace
from policies.rule import Finding, Prediction, Severity
from policies.rules.wiring._outside import Outside, is_filled_in
from policies.rules.wiring._references import Reference, references
from policies.rules.wiring._supply import CLUSTER_WIDE, Supply

_CONFUSED = (("ConfigMap", "Secret"), ("Deployment", "StatefulSet", "Rollout"), ("Role", "ClusterRole"))
_MADE_ELSEWHERE = frozenset(("external", "shared", "legacy", "platform", "global", "irsa", "existing", "managed"))


class NearMisses:
    def __init__(self, topology: Topology, supply: Supply, outside: Outside) -> None:
        self._topology, self._supply, self._outside = topology, supply, outside
        self._names: dict[str, Names[tuple[str, Supplied]]] = {}

    def of(self, user: Submission, reference: Reference, namespace: str) -> Iterator[Finding]:
        kind, name = reference.kind, reference.name.text
        meant = self._misplaced(reference, namespace) or self._of_another_kind(reference, namespace)
        meant = meant or self._misnamed(user, reference, namespace)
        if meant and not self._may_be_made(user, kind, name, namespace):
            found, fix, severity = meant
            yield Finding(
                f"{user.subject} needs {kind}/{name}, which is not deployed with it, so {reference.effect}",
                fix,
                user.subject,
                (reference.name.at, *found.sides(f"the {found.kind} that is deployed")),
                severity if reference.is_fatal else "warning",
                about=Prediction((user.subject,), name=f"{kind}/{name}"),
            )

    def _misplaced(self, reference: Reference, namespace: str) -> tuple[Supplied, str, Severity] | None:
        at, found = self._supply.elsewhere(reference.kind, reference.name.text) or ("", None)
        if not found or is_filled_in(self._topology, at, namespace):
            return None
        # Each namespace may have its own copy of what is in use in one of them.
        is_used = self._is_used(reference, found, at)
        if is_used and reference.needs_likeness and reference.kind != "Gateway":
            return None
        fix = f"It is made in the namespace `{at}`, and is needed in `{namespace}`."
        return found, fix, "warning" if is_used else "error"

    def _of_another_kind(self, reference: Reference, namespace: str) -> tuple[Supplied, str, Severity] | None:
        for kind in next((kinds for kinds in _CONFUSED if reference.kind in kinds), ()):
            found = self._supply.find(kind, namespace, reference.name.text, None)
            if found and found.node is not None and not self._is_used(reference, found, namespace):
                return found, f"What has that name is a {kind}.", "error"
        return None

    def _misnamed(self, user: Submission, wanted: Reference, namespace: str) -> tuple[Supplied, str, Severity] | None:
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

    def _may_be_made(self, user: Submission, kind: str, name: str, namespace: str) -> bool:
        return (
            self._outside.has(self._topology, user, kind, name, namespace)
            or self._outside.is_operated(self._topology, name)
            or self._outside.is_provisioned(name, kind)
            or (kind in ("Secret", "ConfigMap") and (name in self._issued or self._supply.may_be_made_by_job(name)))
        )

    def _is_used(self, reference: Reference, one: Supplied, namespace: str) -> bool:
        """In the same way: an account that a binding names may still have no pod."""
        uses = self._uses.get((one.kind, one.name), ())
        return any(may_share_namespace(at, namespace) and effect == reference.effect for at, effect in uses)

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

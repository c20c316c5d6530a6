"""What a change brings with it. The server judges by what it holds now, so there its word is not the last."""

import re
from collections.abc import Iterable
from functools import cached_property

from gate.clients.cluster.facts import DECIDING, POLICY_KINDS, without_status
from gate.clients.cluster.questions import Trial
from gate.clients.cluster.trimming import trimmed
from policies.apiserver.nested import as_mapping
from policies.apiserver.unknowns import is_unknown
from policies.model.kubernetes import DEFINITION, KubeObject
from policies.model.live import Objection
from policies.model.submission import Destination, Submission

_ENGINES = ("kyverno.io", "gatekeeper.sh", "kubewarden.io")
_BINDINGS = ("RoleBinding", "ClusterRoleBinding")


class Arrivals:
    def __init__(
        self,
        destination: Destination,
        tried: Iterable[tuple[Submission, Trial | None]],
        commanded: Iterable[tuple[str, str]],
    ) -> None:
        """`commanded` holds the kinds and names that commands such as `kubectl create namespace` make."""
        self._destination = destination
        self._changed = [one for one, trial in tried if _changes(trial)]
        self._made = {(one.kind, one.namespace, one.name) for one in destination.submissions}
        self._made |= {(one.kind, one.namespace, one.name) for one in destination.environment.beside}
        self._commanded = set(commanded)
        self._redefined = {_defined(one.source) for one in self._changed if one.kind == DEFINITION}

    def makes(self, kind: str, namespace: str, name: str) -> bool:
        # A controller gives each namespace its `default` account.
        is_named = not self._made.isdisjoint([(kind, namespace, name), (kind, "", name)])
        is_commanded = any(own == kind and (one == name or is_unknown(one)) for own, one in self._commanded)
        return is_named or is_commanded or (kind, name) == ("ServiceAccount", "default")

    def redefines(self, submission: Submission) -> bool:
        return (submission.group, submission.kind) in self._redefined

    def defines(self, submission: Submission) -> bool:
        """Whether its CRD stands anywhere in the repository."""
        return (submission.group, submission.kind) in self._defined_kinds

    @cached_property
    def _defined_kinds(self) -> set[tuple[str, str]]:
        held = {id(one.node) for one in self._destination.cluster.own}
        return {_defined(one) for one in self._destination.standing.get(DEFINITION, ()) if id(one.node) not in held}

    def grants_to(self, identity: list[str], namespace: str) -> bool:
        bindings = (one for one in self._changed if one.kind in _BINDINGS and one.namespace in ("", namespace))
        return any(
            f"system:serviceaccount:{subject['namespace'].text or one.namespace}:{subject['name'].text}" in identity
            or subject["name"].text in identity
            for one in bindings
            for subject in one.written(("subjects",))
        )

    def overrules(self, submission: Submission, objection: Objection) -> Submission | None:
        """The object of this change that alters the policy which objects."""
        others = (one for one in self._deciding if one is not submission)
        return next((one for one in others if self._alters(one, submission, objection)), None)

    @cached_property
    def _deciding(self) -> list[Submission]:
        policies = self._destination.standing.get(POLICY_KINDS[0], ())
        kinds = {*DECIDING, *(one.node["spec"]["paramKind"]["kind"].text for one in policies)}
        return [one for one in self._changed if one.kind in kinds or one.group.endswith(_ENGINES)]

    def _alters(self, changed: Submission, refused: Submission, objection: Objection) -> bool:
        is_here = changed.namespace == refused.namespace
        is_named = bool(re.search(rf"(?<![\w.-]){re.escape(changed.name)}(?![\w.-])", objection.message))
        if changed.kind == "Namespace":
            return changed.name == refused.namespace and self._relabels(changed, objection)
        if changed.kind == "LimitRange":  # its defaults may mend what a quota or a policy misses
            return is_here and (objection.by in ("limit-range", "quota") or "resources" in objection.path)
        if changed.kind == "ResourceQuota":
            return is_here and objection.by == "quota" and objection.name in ("", changed.name)
        if objection.by == "webhook":
            hooks = (hook["name"].text for hook in changed.written(("webhooks",)))
            return objection.name in hooks or (is_named and changed.group.endswith(_ENGINES))
        return objection.by == "admission-policy" and (
            is_named if changed.kind in POLICY_KINDS else self._is_param(changed, objection)
        )

    def _relabels(self, namespace: Submission, objection: Objection) -> bool:
        """Only a label that the objecting policy reads makes a difference."""
        held = (one for one in self._destination.cluster.own if one.subject == namespace.subject)
        before = next((one.node["metadata"]["labels"].value or {} for one in held), {})
        standing = self._destination.standing_named("Namespace", "", namespace.name) or namespace.source
        after = as_mapping(standing.node["metadata"]["labels"].value)
        keys = {key for key in (*before, *after) if before.get(key) != after.get(key)} - {"kubernetes.io/metadata.name"}
        if objection.by == "pod-security":
            return any(key.startswith("pod-security.kubernetes.io/enforce") for key in keys)
        readers = (one for one in self._destination.cluster.own if one.group == DECIDING[POLICY_KINDS[0]])
        texts = [text for one in readers if objection.name and objection.name in (text := str(one.node.value))]
        return objection.by in ("webhook", "admission-policy") and any(
            f"'{key}'" in text for key in keys for text in texts
        )

    def _is_param(self, changed: Submission, objection: Objection) -> bool:
        policy = self._destination.standing_named(POLICY_KINDS[0], "", objection.name)
        bindings = (one.node["spec"] for one in self._destination.standing.get(POLICY_KINDS[1], ()))
        names = {spec["paramRef"]["name"].text for spec in bindings if spec["policyName"].text == objection.name}
        return bool(
            policy and policy.node["spec"]["paramKind"]["kind"].text == changed.kind and names & {"", changed.name}
        )


def _defined(definition: KubeObject) -> tuple[str, str]:
    return definition.node["spec"]["group"].text, definition.node["spec"]["names"]["kind"].text


def _changes(trial: Trial | None) -> bool:
    """One that could not be tried may."""
    if not trial or not trial.present or not trial.reply.is_ok:
        return True
    return without_status(trimmed(trial.present)) != without_status(trimmed(trial.reply.body))

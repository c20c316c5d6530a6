"""Whether an object is gone, or deleted, by the time that its new form is applied."""

from collections.abc import Iterable
from functools import cached_property

from policies.apiserver.pods import HOOK_ANNOTATIONS
from policies.apiserver.unknowns import is_unknown
from policies.model.kubectl.applied import Manifests
from policies.model.kubectl.calls import Call, cluster_calls
from policies.model.kubectl.resources import targets
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.submission import Destination, Submission
from policies.patterns import lazy_pattern

_RUN_ONCE = ("Job", "Pod")
# A chart is rendered as its first revision, and a name that holds the revision is new each time.
_FIRST_REVISION = lazy_pattern(r"(?:^|-)(?:r|v|rev)?0*1(?:-|$)")


class Replacing:
    def __init__(self, model: Model, calls: Iterable[Call] | None = None) -> None:
        """`calls` are those of the deploy, where it is known. Otherwise any command may be."""
        self._model = model
        self._calls = [one for one in (cluster_calls(model) if calls is None else calls) if not one.aim.throwaway]

    def is_made_anew(self, destination: Destination, old: Submission, new: Submission) -> bool:
        cluster = destination.cluster
        if "name" not in new.value["metadata"] or is_unknown(new.name, destination.replaced):
            return True
        if "ttlSecondsAfterFinished" in old.value.get("spec", ()):
            return True
        existing = cluster.existing.get((new.namespace, new.kind)) if cluster.origin == "live" else None
        return (existing is not None and new.name not in existing) or self.is_replaced(destination, new)

    def is_replaced(self, destination: Destination, new: Submission) -> bool:
        """Even if one of its name is there."""
        sources = destination.environment.sources
        if _is_marked(new.source):
            return True
        if new.kind in _RUN_ONCE and sources and sources.charts and _FIRST_REVISION.search(new.name):
            return True
        return self._is_forced(destination, new.kind) or any(self._recreates(call, new) for call in self._calls)

    @cached_property
    def _syncers(self) -> list[KubeObject]:
        everything = (one for environment in self._model.environments for one in environment.objects)
        return [one for one in everything if one.group in ("argoproj.io", "kustomize.toolkit.fluxcd.io")]

    def _is_forced(self, destination: Destination, kind: str) -> bool:
        for syncer in self._syncers:
            is_set = syncer.kind == "ApplicationSet"  # whose environments have other names
            if not is_set and syncer.name not in destination.environment.name:
                continue
            spec = syncer.node["spec"]["template"]["spec"] if is_set else syncer.node["spec"]
            options = [option.text for option in spec["syncPolicy"]["syncOptions"]]
            # Argo CD hands bindings to `kubectl auth reconcile`, which replaces one whose role differs.
            is_reconciled = syncer.kind.startswith("Application") and kind.endswith("RoleBinding")
            if spec["force"].value is True or "Force=true" in options or is_reconciled:
                return True
        return False

    def _recreates(self, call: Call, new: Submission) -> bool:
        line = call.invocation
        if not line:
            return bool({"uninstall", "delete"} & {*call.command.args[:1]}) and self._deploys_after(call)
        if line.dry_run != "none":
            return False
        if line.name == "delete":
            # A script that only tears down is no part of a deploy. A Job is often deleted once it has run.
            if _names(call, (new.kind, "all"), new.name):
                return new.kind in _RUN_ONCE or self._deploys_after(call)
            return self._deploys_after(call) and (
                _names(call, ("Namespace",), new.namespace) or self._is_given(call, new)
            )
        is_reconciled = line.name == "auth reconcile" and new.kind.endswith("RoleBinding")
        is_forced = line.name in ("apply", "replace") and line.is_on("force") is not False
        return (is_forced or is_reconciled) and self._is_given(call, new)

    def _deploys_after(self, call: Call) -> bool:
        later = (one for one in self._calls if one.run.commands is call.run.commands and one.position > call.position)
        return any(not one.invocation or one.invocation.applies for one in later)

    def _is_given(self, call: Call, new: Submission) -> bool:
        """What comes through a pipe, an overlay or a variable may be anything."""
        line = call.invocation
        is_piped = any(file.text == "-" and not call.command.stdin for file in call.files)
        is_vague = any(not file.known or "*" in file.text for file in call.files)
        if is_piped or is_vague or (line and line.option("kustomize")):
            return True
        return bool(Manifests(self._model, [new.source]).given_to(call))


def _names(call: Call, kinds: tuple[str, ...], name: str) -> bool:
    """A selector, or `--all`, may take any name."""
    return any(
        (target.kind in kinds or not target.type.known) and (not target.name or _may_be(target.name.text, name))
        for target in (targets(call.invocation) if call.invocation else ())
    )


def _may_be(text: str, name: str) -> bool:
    return text == name or (UNKNOWN in text and name.startswith(text.partition(UNKNOWN)[0]))


def _is_marked(one: KubeObject) -> bool:
    notes = one.node["metadata"]["annotations"]
    is_hook = any(key in notes for key in HOOK_ANNOTATIONS)
    is_forced = notes["kustomize.toolkit.fluxcd.io/force"].text.lower() == "enabled"
    return is_hook or is_forced or "Force=true" in notes["argocd.argoproj.io/sync-options"].text

"""What may supply an object or a pod that an environment's own manifests lack. It is asked only about those."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from policies.apiserver.unknowns import holds_unknown
from policies.model.kubectl.calls import Call, cluster_calls
from policies.model.likeness import is_within
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology, grouped, may_share_namespace

# Custom resources that refer to pods and Services, and make none.
_PASSIVE = (
    *("networking.k8s.io", "monitoring.coreos.com", "keda.sh", "autoscaling.k8s.io", "istio.io", "cert-manager.io"),
    *("external-secrets.io", "bitnami.com", "traefik.io", "containo.us", "gke.io", "cloud.google.com", "cilium.io"),
    *("route.openshift.io", "secrets-store.csi.x-k8s.io"),
)
_ACTIVE = ("Gateway", "Prometheus", "Alertmanager", "ThanosRuler")
_CODE, _PROSE = (".tf", ".tfvars", ".bicep"), (".md",)
_MOST_FILES = 300


class Outside:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._operators: dict[int, set[str]] = {}

    def has(self, topology: Topology, user: Submission, kind: str, name: str, namespace: str) -> bool:
        """Whether another part of the repository, deployed beside `user`, makes the object."""
        return any(
            may_share_namespace(one.namespace, namespace) and self._is_beside(topology, user, other)
            for other, one in self._objects.get((kind, name), ())
        )

    def beside(self, topology: Topology, user: Submission, kind: str) -> Iterator[tuple[Topology, Submission]]:
        """Each object of that kind in the other parts."""
        return (pair for pair in self._kinds.get(kind, ()) if self._is_beside(topology, user, pair[0]))

    def has_labelled(self, topology: Topology, user: Submission, labels: Mapping[str, str], namespace: str) -> bool:
        """Whether another part has pods with these labels."""
        others = min((self._labels.get(label, []) for label in labels.items()), key=len)
        picking = (other for other in others if other.picked({"matchLabels": labels}, namespace))
        return any(self._is_beside(topology, user, other) for other in picking)

    def is_operated(self, topology: Topology, name: str) -> bool:
        """Whether it is named after a custom resource, or after a release of a chart that is not in the repository."""
        if id(topology) not in self._operators:
            environment = topology.destination.environment
            custom = (one for one in (*environment.objects, *environment.beside) if "." in one.group)
            builtin = {one.group for one in topology.destination.submissions if one.schema == "builtin"}
            active = (one for one in custom if one.kind in _ACTIVE or not one.group.endswith((*_PASSIVE, *builtin)))
            self._operators[id(topology)] = {one.name for one in active if not one.pod_spec} | self._releases
        return any(is_within(own, name) for own in self._operators[id(topology)])

    def is_provisioned(self, name: str) -> bool:
        """Whether Terraform names it, or a command or a README creates it."""
        return name in self._provisioned

    @cached_property
    def relabels(self) -> bool:
        """Whether a command changes selectors or labels, as a blue/green switch does."""
        return any(
            (line.name in ("patch", "set selector") and "selector" in " ".join(call.command.args))
            or (line.name == "label" and any(arg.text.startswith("po") for arg in line.args[:1]))
            for call in self.calls
            if (line := call.invocation)
        )

    @cached_property
    def calls(self) -> list[Call]:
        return list(cluster_calls(self._model))

    def _is_beside(self, topology: Topology, user: Submission, other: Topology) -> bool:
        """As opposed to another stage of the same application."""
        own, theirs = topology.destination.environment, other.destination.environment
        if other is topology or (own.spec and theirs.spec and own.spec is not theirs.spec):
            return False
        if (own.files or frozenset()).isdisjoint(theirs.files or ()):
            return not other.all_named(user.kind, user.name, user.group)
        # One chart may be installed twice in a namespace, each time with other parts turned on.
        is_same_deploy = own.name == theirs.name and own.namespace == theirs.namespace
        return is_same_deploy and not other.all_named(user.kind, user.name, user.group)

    @cached_property
    def _objects(self) -> dict[tuple[str, str], list[tuple[Topology, Submission]]]:
        return grouped(((one.kind, one.name), (at, one)) for pairs in self._kinds.values() for at, one in pairs)

    @cached_property
    def _kinds(self) -> dict[str, list[tuple[Topology, Submission]]]:
        return grouped((one.kind, (at, one)) for at in self._model.topologies for one in at.destination.submissions)

    @cached_property
    def _labels(self) -> dict[tuple[str, str], list[Topology]]:
        held = ((at, {label for pods in at.pods for label in pods.labels.items()}) for at in self._model.topologies)
        return grouped((label, at) for at, labels in held for label in labels)

    @cached_property
    def _releases(self) -> set[str]:
        names = set()
        for call in (call for call in self.calls if {"install", "upgrade"} & {*call.command.args}):
            words = [word.text for word in call.files] if not call.invocation else []
            is_own = any(self._model.files.is_folder(path) for word in words for path in _places(call, word))
            names.update(() if is_own else words[:1])
        return names

    @cached_property
    def _provisioned(self) -> set[str]:
        commands = (command.args for run in self._model.runs() for command in run.commands)
        texts = [" ".join(args) for args in commands if {"create", "expose"} & {*args[:3]}]
        files = self._model.files
        for path in [path for path in files.paths if path.endswith((*_CODE, *_PROSE))][:_MOST_FILES]:
            text = held.data.decode(errors="replace") if (held := files.checked_out(path)) else ""
            if path.endswith(_PROSE):
                texts += re.findall(r"(?:ctl|oc) [^\n]{0,80}?create ((?:\\\n|.){0,300})", text)
            elif "kubernetes" in text or "helm_release" in text:
                texts += re.findall(r'"([\w.-]+)"', text)
        return {word for text in texts for word in re.findall(r"[\w.-]+", text)}


def is_filled_in(topology: Topology, *values: object) -> bool:
    """Whether the deploy fills in any part of these."""
    return any(holds_unknown(value, topology.destination.replaced) for value in values)


def is_closed(topology: Topology) -> bool:
    """Whether gate.yaml lists all that is made elsewhere."""
    spec = topology.destination.environment.spec
    return bool(spec and spec.existing is not None)


def _places(call: Call, word: str) -> Iterator[str]:
    return (path for path in call.command.place.candidates(word) if "/" in word or word == "." or path)

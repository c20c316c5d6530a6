"""What may supply an object or a pod that an environment's own manifests lack. It is asked only about those."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cached_property

from policies.apiserver.unknowns import holds_unknown
from policies.model.files import FileIndex
from policies.model.kubectl.calls import Call, cluster_calls
from policies.model.kubernetes import KubeObject
from policies.model.likeness import is_within
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology, grouped, may_share_namespace
from policies.patterns import lazy_pattern

# Custom resources that refer to pods and Services, and make none.
_PASSIVE = (
    *("networking.k8s.io", "monitoring.coreos.com", "keda.sh", "autoscaling.k8s.io", "istio.io", "cert-manager.io"),
    *("external-secrets.io", "bitnami.com", "traefik.io", "containo.us", "gke.io", "cloud.google.com", "cilium.io"),
    *("route.openshift.io", "secrets-store.csi.x-k8s.io", "k8s.aws", "konghq.com", "linkerd.io"),
    *("argoproj.io", "kustomize.toolkit.fluxcd.io", "source.toolkit.fluxcd.io", "image.toolkit.fluxcd.io"),
)
_ACTIVE = ("Prometheus", "Alertmanager", "ThanosRuler", "EventBus", "EventSource", "ArgoCD")
_CREATES = lazy_pattern(r"\b(create|expose|edit add) (\w+)[ /]((?:\\\n|.){0,300})")
_SHORT = {"cm": "configmap", "sa": "serviceaccount", "svc": "service", "deploy": "deployment"}
_EDITORS = ("sed", "yq", "jq")
_TEMPLATE = lazy_pattern(r"\.ya?ml\.\w+$")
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

    def sole(self, topology: Topology, user: Submission, kind: str, name: str, namespace: str) -> Submission | None:
        """As `has`, where the whole repository has no other of that name."""
        holders = self._objects.get((kind, name), [])
        is_sole = len(holders) == 1 and not holders[0][1].is_fragment
        return holders[0][1] if is_sole and self.has(topology, user, kind, name, namespace) else None

    def left_out(self, topology: Topology, kind: str, name: str) -> Submission | None:
        """Its file stands beside one of the environment's kustomizations, and nothing else is seen to apply it."""
        holders, own = self._objects.get((kind, name), ()), topology.destination.environment.files or frozenset()
        for other, one in holders if len(holders) == 1 else ():
            environment, (folder, file) = other.destination.environment, posixpath.split(one.source.node.at.path)
            is_beside = any(posixpath.join(folder, f"kustomization.{suffix}") in own for suffix in ("yaml", "yml"))
            is_loose = environment.name == (folder or ".") and environment.sources and environment.sources.files
            if is_beside and is_loose and not environment.is_deployed and file not in self._applied_by_hand:
                return one
        return None

    def beside(self, topology: Topology, user: Submission, kind: str) -> Iterator[tuple[Topology, Submission]]:
        """Each object of that kind in the other parts."""
        return (pair for pair in self._kinds.get(kind, ()) if self._is_beside(topology, user, pair[0]))

    def has_labelled(self, topology: Topology, user: Submission, labels: Mapping[str, str], namespace: str) -> bool:
        """Whether another part has pods with these labels."""
        others = min((self._labels.get(label, []) for label in labels.items()), key=len)
        picking = (other for other in others if other.picked({"matchLabels": labels}, namespace))
        return any(self._is_beside(topology, user, other) for other in picking)

    def is_operated(self, topology: Topology, name: str) -> bool:
        return any(is_within(own, name) for own in self.operators(topology))

    def operators(self, topology: Topology) -> set[str]:
        """The names of its custom resources that may make objects, and of releases of charts from elsewhere."""
        if id(topology) not in self._operators:
            environment = topology.destination.environment
            builtin = {one.group for one in topology.destination.submissions if one.schema == "builtin"}
            custom = (one for one in (*environment.objects, *environment.beside) if one.group not in builtin)
            self._operators[id(topology)] = {one.name for one in custom if _may_make_objects(one)} | self._releases
        return self._operators[id(topology)]

    def is_provisioned(self, name: str, *kinds: str) -> bool:
        """Whether Terraform or a manifest that cannot be read names it, or a command or a README creates it."""
        return any(not made or kind.lower() in made for made in self._provisioned.get(name, ()) for kind in kinds)

    @cached_property
    def written_words(self) -> set[str]:
        """What commands put into files and objects, as `echo KEY=1 >> config.env` and `kubectl patch` do."""
        commands = (one for run in self._model.runs() for one in run.commands)
        writing = (one for one in commands if one.writes or one.program in _EDITORS or {"patch", "edit"} & {*one.args})
        texts = (text for one in writing for text in (*one.args, one.stdin.value if one.stdin else ""))
        return {word for text in texts for key in re.findall(r"\w[\w.-]*", text) for word in (key, key.split(".")[-1])}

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
        files, their_files = own.files or frozenset(), theirs.files or frozenset()
        is_absent = not other.all_named(user.kind, user.name, user.group)
        if own.sources and not (own.sources.charts or own.sources.overlays):
            return is_absent or files <= their_files
        # One chart may be installed twice in a namespace, each time with other parts turned on.
        is_same_deploy = own.name == theirs.name and own.namespace == theirs.namespace
        return is_absent and (is_same_deploy or files.isdisjoint(their_files))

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
        installs = (
            call for call in self.calls if not call.invocation and {"install", "upgrade"} & {*call.command.args}
        )
        files = self._model.files
        foreign = (one for one in installs if not any(_is_folder(one, word.text, files) for word in one.files[1:]))
        return {call.files[0].text for call in foreign if call.files}

    @cached_property
    def _prose(self) -> list[str]:
        return [
            self._text(path) for path in [one for one in self._model.files.paths if one.endswith(".md")][:_MOST_FILES]
        ]

    @cached_property
    def _applied_by_hand(self) -> set[str]:
        """The names of the files. Where a script stands when it runs is not known."""
        texts = (*self._prose, *(" ".join(call.command.args) for call in self.calls))
        return {name for text in texts for name in re.findall(r"(?:-f |--filename[= ])(?:\S*/)?([\w.-]+)", text)}

    @cached_property
    def _provisioned(self) -> dict[str, list[str]]:
        """By name, text that tells which kinds it may be; empty for any."""
        paths, named = self._model.files.paths, list[tuple[str, str]]()
        commands = (command.args for run in self._model.runs() for command in run.commands)
        for text in (*(" ".join(args) for args in commands if {"create", "expose", "edit"} & {*args}), *self._prose):
            for verb, kind, rest in _CREATES.findall(text):
                words = re.findall(r"--name[= ](\S+)", rest) or re.findall(r"[\w.-]+", rest)[:2]
                named += ((word, "service" if verb == "expose" else _SHORT.get(kind, kind)) for word in words)
        for text in map(self._text, [path for path in paths if path.endswith(".tf")][:_MOST_FILES]):
            kinds = " ".join(re.findall(r'resource "(?:kubernetes|kubectl|helm)_(\w+)', text)).replace("_", "")
            is_open = "release" in kinds or "manifest" in kinds
            named += ((word, "" if is_open else kinds) for word in re.findall(r'"([\w.-]+)"', text) if kinds)
        for text in map(self._text, [*self._model.unread, *filter(_TEMPLATE.search, paths)][:_MOST_FILES]):
            kinds = " ".join(re.findall(r"(?m)^kind: *(\w+)", text)).lower()
            named += ((word, kinds) for word in re.findall(r"\b(?:name|app): *[\"']?([\w.-]+)", text) if kinds)
        return grouped(named)

    def _text(self, path: str) -> str:
        held = self._model.files.checked_out(path)
        return held.data.decode(errors="replace") if held else ""


def is_filled_in(topology: Topology, *values: object) -> bool:
    """Whether the deploy fills in any part of these. A chart is rendered for `default` if nothing says otherwise."""
    environment = topology.destination.environment
    is_unplaced = bool(environment.sources and environment.sources.charts) and not environment.namespace
    is_assumed = is_unplaced and "default" in values
    return is_assumed or any(holds_unknown(value, topology.destination.replaced) for value in values)


def is_closed(topology: Topology) -> bool:
    """Whether gate.yaml lists all that is made elsewhere."""
    spec = topology.destination.environment.spec
    return bool(spec and spec.existing is not None)


def _may_make_objects(one: KubeObject) -> bool:
    spec = one.node["spec"]
    installs_a_chart = any(source["chart"] for source in (spec["source"], *spec["sources"]))
    return one.kind in _ACTIVE or installs_a_chart or ("." in one.group and not one.group.endswith(_PASSIVE))


def _is_folder(call: Call, word: str, files: FileIndex) -> bool:
    return any(map(files.is_folder, call.command.place.candidates(word)))

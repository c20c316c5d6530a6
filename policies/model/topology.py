"""Which objects of one environment lead to which: routes to Services, Services to pods, pods to their processes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from policies.model.kubernetes import POD_SPEC_AT
from policies.model.node import Node
from policies.model.process import Process
from policies.model.selectors import selects
from policies.model.submission import Destination, Submission

GATEWAY_API = "gateway.networking.k8s.io"
GATEWAY_ROUTES = ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
_ENDING = ("Never", "OnFailure")


class Pods(NamedTuple):
    """The pods of one workload, or a Pod that stands alone."""

    workload: Submission
    template: Node  # has `metadata` and `spec`
    labels: Mapping[str, str]  # with those that its controller adds

    @property
    def namespace(self) -> str:
        return self.workload.namespace

    @property
    def runs_to_completion(self) -> bool:
        return self.workload.kind in ("Job", "CronJob") or self.template["spec"]["restartPolicy"].text in _ENDING


class Backend(NamedTuple):
    """A Service to which an Ingress or a route of the Gateway API sends requests."""

    route: Submission
    name: Node
    namespace: str
    port: Node  # a number, a name, or missing
    service: Submission | None  # None if this environment does not make it


class EnvSource(NamedTuple):
    """A ConfigMap or a Secret from which a container takes variables."""

    container: Node
    kind: str
    name: Node
    key: Node  # missing for `envFrom`
    is_optional: bool
    source: Submission | None  # None if this environment does not make it


def may_share_namespace(one: str, other: str) -> bool:
    """An object that names no namespace may land in any."""
    return one == other or not one or not other


class Topology:
    """Every index is made when it is first asked for. Patches and other parts of objects are left out."""

    def __init__(self, destination: Destination, processes: Sequence[Process]) -> None:
        self.destination, self._processes = destination, processes

    def of_kind(self, kind: str, group: str = "") -> Sequence[Submission]:
        return self._by_kind.get((group, kind), ())

    def all_named(self, kind: str, name: str, group: str = "") -> Sequence[Submission]:
        """In whatever namespace."""
        return self._by_name.get((group, kind, name), ())

    def named(self, kind: str, name: str, namespace: str, group: str = "") -> Submission | None:
        """Of two with one name, the later stands."""
        found = [one for one in self.all_named(kind, name, group) if may_share_namespace(one.namespace, namespace)]
        found = [one for one in found if one.namespace == namespace] or found
        return found[-1] if found else None

    @property
    def services(self) -> Sequence[Submission]:
        return self.of_kind("Service")

    @property
    def routes(self) -> list[Submission]:
        kinds = (("Ingress", "networking.k8s.io"), *((kind, GATEWAY_API) for kind in GATEWAY_ROUTES))
        return [one for kind in kinds for one in self.of_kind(*kind)]

    @cached_property
    def pods(self) -> Sequence[Pods]:
        return [pods for one in self._whole if (pods := pods_made_by(one))]

    def picked(self, selector: Mapping[str, Any], namespace: str) -> list[Pods]:
        """For a selector with `matchLabels` and `matchExpressions`. The namespace "" stands for any."""
        lists = [self.labelled(key, value) for key, value in (selector.get("matchLabels") or {}).items()]
        candidates = min(lists, key=len) if lists else self.pods
        in_reach = (pods for pods in candidates if may_share_namespace(pods.namespace, namespace))
        return [pods for pods in in_reach if selects(selector, pods.labels)]

    def labelled(self, key: str, value: str) -> Sequence[Pods]:
        return self._by_label.get((key, value), ())

    def pods_of(self, service: Submission) -> list[Pods]:
        """None for a Service without a selector, whose endpoints something else writes."""
        wanted = service_selector(service)
        return self.picked({"matchLabels": wanted}, service.namespace) if wanted else []

    def processes_of(self, workload: Submission) -> Sequence[Process]:
        """One for each container, init containers first."""
        return self._by_workload.get(id(workload.source.node.value), ())

    def backends(self, route: Submission) -> Iterator[Backend]:
        for name, namespace, port in backend_fields(route):
            yield Backend(route, name, namespace, port, self.named("Service", name.text, namespace))

    def env_sources(self, workload: Submission) -> Iterator[EnvSource]:
        for container in workload.source.containers():
            for kind, reference in env_references(container):
                name, is_optional = reference["name"], reference["optional"].value is True
                source = self.named(kind, name.text, workload.namespace)
                yield EnvSource(container, kind, name, reference["key"], is_optional, source)

    @cached_property
    def _whole(self) -> list[Submission]:
        return [one for one in self.destination.submissions if not one.is_fragment]

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], list[Submission]]:
        index: dict[tuple[str, str], list[Submission]] = {}
        for one in self._whole:
            index.setdefault((one.group, one.kind), []).append(one)
        return index

    @cached_property
    def _by_name(self) -> dict[tuple[str, str, str], list[Submission]]:
        index: dict[tuple[str, str, str], list[Submission]] = {}
        for one in self._whole:
            index.setdefault((one.group, one.kind, one.name), []).append(one)
        return index

    @cached_property
    def _by_label(self) -> dict[tuple[str, str], list[Pods]]:
        index: dict[tuple[str, str], list[Pods]] = {}
        for pods in self.pods:
            for label in pods.labels.items():
                index.setdefault(label, []).append(pods)
        return index

    @cached_property
    def _by_workload(self) -> dict[int, list[Process]]:
        index: dict[int, list[Process]] = {}
        for process in self._processes:
            if process.deployed:
                index.setdefault(id(process.deployed.workload.node.value), []).append(process)
        return index


def topologies(destinations: Sequence[Destination], processes: Sequence[Process]) -> list[Topology]:
    """Environments may share a file's objects, so a process is told apart by its environment's sources."""
    own: dict[int, list[Process]] = {}
    for process in processes:
        if process.deployed:
            own.setdefault(id(process.deployed.environment.sources), []).append(process)
    return [Topology(one, own.get(id(one.environment.sources), ())) for one in destinations if not one.is_policy]


def texts_of(mapping: Node) -> dict[str, str]:
    return {str(key): value.text for key, value in mapping.items()}


def service_selector(service: Submission) -> dict[str, str]:
    spec = service.source.node["spec"]
    return {} if spec["type"].text == "ExternalName" else texts_of(spec["selector"])


def pods_made_by(workload: Submission) -> Pods | None:
    """A custom resource counts if it holds a template where a Deployment does."""
    template = workload.source.node.follow(POD_SPEC_AT.get(workload.kind, POD_SPEC_AT["Deployment"])[:-1])
    if not template["spec"]["containers"]:
        return None
    added = workload.pod.value.get("metadata", {}).get("labels", {}) if workload.pod else {}
    return Pods(workload, template, added | texts_of(template["metadata"]["labels"]))


def backend_fields(route: Submission) -> Iterator[tuple[Node, str, Node]]:
    """The name, the namespace and the port of each Service that it sends requests to."""
    spec = route.source.node["spec"]
    if route.kind == "Ingress":
        backends = (path["backend"] for rule in spec["rules"] for path in rule["http"]["paths"])
        for service in (backend["service"] for backend in (spec["defaultBackend"], *backends)):
            port = service["port"]["number"] or service["port"]["name"]
            if service["name"].text and port.text != "use-annotation":  # AWS's controller takes the name for an action
                yield service["name"], route.namespace, port
        return
    for reference in (one for rule in spec["rules"] for one in rule["backendRefs"]):
        if reference["name"].text and reference["kind"].text in ("", "Service") and not reference["group"].text:
            yield reference["name"], reference["namespace"].text or route.namespace, reference["port"]


def env_references(container: Node) -> Iterator[tuple[str, Node]]:
    """Each with its kind. It has a `name`, and may have a `key` and `optional`."""
    whole = ((entry["configMapRef"], entry["secretRef"]) for entry in container["envFrom"])
    sources = (entry["valueFrom"] for entry in container["env"] if "valueFrom" in entry)
    for config_map, secret in (*whole, *((one["configMapKeyRef"], one["secretKeyRef"]) for one in sources)):
        yield from ((kind, one) for kind, one in (("ConfigMap", config_map), ("Secret", secret)) if one)

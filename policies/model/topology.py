"""Which objects of one environment lead to which: routes to Services, Services to pods, pods to their processes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from policies.model.kubernetes import POD_SPEC_AT
from policies.model.node import Node
from policies.model.process import Process
from policies.model.selectors import selects
from policies.model.submission import Destination, Submission

_Key = TypeVar("_Key")
_Item = TypeVar("_Item")

GATEWAY_API = "gateway.networking.k8s.io"
GATEWAY_ROUTES = ("HTTPRoute", "GRPCRoute", "TLSRoute", "TCPRoute", "UDPRoute")
_REPLICATED = ("Deployment", "StatefulSet", "ReplicaSet", "Rollout")
_EVERY_POD = ("", "")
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

    @property
    def containers(self) -> list[Node]:
        """Those that run side by side: with its sidecars, and without the other init containers."""
        spec = self.template["spec"]
        return [*spec["containers"], *(one for one in spec["initContainers"] if one["restartPolicy"].text == "Always")]

    @property
    def ports(self) -> set[str]:
        """The numbers and the names that its containers declare."""
        declared = (port for container in self.containers for port in container["ports"])
        return {port[key].text for port in declared for key in ("containerPort", "name") if port[key]}


class Scaler(NamedTuple):
    """A HorizontalPodAutoscaler, or KEDA's ScaledObject."""

    source: Submission
    target: Submission | None  # None if this environment does not make it
    least: Node  # missing where the default holds


class Backend(NamedTuple):
    """A Service to which an Ingress or a route of the Gateway API sends requests."""

    route: Submission
    name: Node
    namespace: str
    port: Node  # a number, a name, or missing
    service: Submission | None  # None if this environment does not make it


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
        found = self._by_place.get((group, kind, name, namespace)) or (
            self._by_place.get((group, kind, name, "")) if namespace else self.all_named(kind, name, group)
        )
        return found[-1] if found else None

    def rivals(self, one: Submission) -> list[Submission]:
        """Others of its name: a folder may hold several versions, of which one is applied."""
        return [other for other in self._by_place[one.group, one.kind, one.name, one.namespace] if other is not one]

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
        labels = list((selector.get("matchLabels") or {}).items()) or [_EVERY_POD]
        places = (namespace, "") if namespace else (None,)
        shortest = (min((self._by_label.get((at, label), []) for label in labels), key=len) for at in places)
        return [pods for candidates in shortest for pods in candidates if selects(selector, pods.labels)]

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

    def services_of(self, workload: Submission) -> Sequence[Submission]:
        return self._served.get(id(workload), ())

    @cached_property
    def scalers(self) -> Sequence[Scaler]:
        found = []
        for one in (*self.of_kind("HorizontalPodAutoscaler", "autoscaling"), *self.of_kind("ScaledObject", "keda.sh")):
            spec = one.source.node["spec"]
            kind, name = spec["scaleTargetRef"]["kind"].text or "Deployment", spec["scaleTargetRef"]["name"].text
            target = self.named(kind, name, one.namespace, "argoproj.io" if kind == "Rollout" else "apps")
            found.append(Scaler(one, target, spec["minReplicas"] or spec["minReplicaCount"]))
        return found

    def scalers_of(self, workload: Submission) -> Sequence[Scaler]:
        return self._scaled.get(id(workload), ())

    def fewest_replicas(self, workload: Submission) -> tuple[int | None, Node]:
        """None if it is not known; and what says so. An autoscaler's minimum overrides `replicas`."""
        scalers = self.scalers_of(workload)
        written = scalers[0].least if scalers else workload.source.node["spec"]["replicas"]
        if not written:
            is_one = workload.kind in _REPLICATED and not (scalers and scalers[0].source.kind == "ScaledObject")
            return 1 if is_one else None, written
        return written.value if type(written.value) is int else None, written

    @cached_property
    def _scaled(self) -> dict[int, list[Scaler]]:
        return grouped((id(one.target), one) for one in self.scalers)

    @cached_property
    def _served(self) -> dict[int, list[Submission]]:
        return grouped((id(pods.workload), service) for service in self.services for pods in self.pods_of(service))

    @cached_property
    def _whole(self) -> list[Submission]:
        return [one for one in self.destination.submissions if not one.is_fragment]

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], list[Submission]]:
        return grouped(((one.group, one.kind), one) for one in self._whole)

    @cached_property
    def _by_name(self) -> dict[tuple[str, str, str], list[Submission]]:
        return grouped(((one.group, one.kind, one.name), one) for one in self._whole)

    @cached_property
    def _by_place(self) -> dict[tuple[str, str, str, str], list[Submission]]:
        return grouped(((one.group, one.kind, one.name, one.namespace), one) for one in self._whole)

    @cached_property
    def _by_label(self) -> dict[tuple[str | None, tuple[str, str]], list[Pods]]:
        """Under its namespace, and under None for all of them."""
        labelled = ((label, pods) for pods in self.pods for label in (*pods.labels.items(), _EVERY_POD))
        return grouped(((at, label), pods) for label, pods in labelled for at in (pods.namespace, None))

    @cached_property
    def _by_workload(self) -> dict[int, list[Process]]:
        return grouped((id(one.deployed.workload.node.value), one) for one in self._processes if one.deployed)


def topologies(destinations: Sequence[Destination], processes: Sequence[Process]) -> list[Topology]:
    """Environments may share a file's objects, so a process is told apart by its environment's sources."""
    own = grouped((id(one.deployed.environment.sources), one) for one in processes if one.deployed)
    return [Topology(one, own.get(id(one.environment.sources), ())) for one in destinations if not one.is_policy]


def grouped(pairs: Iterable[tuple[_Key, _Item]]) -> dict[_Key, list[_Item]]:
    groups: dict[_Key, list[_Item]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def ports_of(service: Submission, *fields: str) -> list[str]:
    """Of `port` and `name`, as a client may ask for them."""
    return [port[field].text for port in service.source.node["spec"]["ports"] for field in fields if port[field]]


def target_ports(service: Submission) -> set[str]:
    return {(port["targetPort"] or port["port"]).text for port in service.source.node["spec"]["ports"]}


def texts_of(mapping: Node) -> dict[str, str]:
    return {str(key): value.text for key, value in mapping.items()}


def selector_of(written: Node) -> dict[str, Any]:
    """A label selector, whatever the types of what was written."""
    terms = [
        {"key": term["key"].text, "operator": term["operator"].text, "values": [one.text for one in term["values"]]}
        for term in written["matchExpressions"]
    ]
    return {"matchLabels": texts_of(written["matchLabels"]), "matchExpressions": terms}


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

"""The ports of one workload's pods: what listens on them, and what is sent to them."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from policies.model.node import Node
from policies.model.process import PROBES, Process
from policies.model.serving import Listener, Serving
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology
from policies.patterns import lazy_pattern

Certainty = Literal["error", "warning"]
_LOCAL_URL = lazy_pattern(r"\b(?:curl|wget)\b[^|;&]*\bhttp://(?:localhost|127\.0\.0\.1):(\d+)(/[\w./-]*)?(?![^\s'\"])")
# Those of the sidecars that Istio, Linkerd, Dapr and Vault inject.
_INJECTED_PORTS = {*range(15000, 15100), 4140, 4143, 4191, 3500, 3501, 50001, 50002, 8200}
_ASKS_FOR_SIDECAR = lazy_pattern(r"inject|dapr\.io/enabled|sidecar")
# Sidecars that serve no application, and the ports that they open unasked.
_HELPERS = lazy_pattern(r"(?:.*/)?(?:cloud-sql-proxy|gce-proxy|fluent-?bit|promtail|filebeat|[\w-]*[-_]exporter)\b.*")
_HELPERS_PORTS = {2020, 3306, 5066, 5432, 24224, *range(9000, 10000)}
_NAMES_SECOND_PORT = lazy_pattern(r"METRIC|PROM|ADMIN|HEALTH|MANAGE|DEBUG|PROBE|OTEL|OPTIONS")


class Probe(NamedTuple):
    kind: str  # `readinessProbe`
    container: Node
    action: Node  # its `httpGet`, `tcpSocket`, `grpc` or `exec`
    written: Node  # the port
    port: int | None  # None for a name that the container does not declare
    path: str = ""
    declared: Node | None = None  # the `containerPort` that its name stands for

    @property
    def is_local(self) -> bool:
        return self.action.path[-1] == "exec"

    @property
    def effect(self) -> str:
        return "the pods will never be Ready" if self.kind == "readinessProbe" else "the container will be restarted"


class Target(NamedTuple):
    """One port of a Service, in one workload's pods."""

    service: Submission
    entry: Node
    port: int | None  # None for a name that no container declares
    declared: Node | None = None

    @property
    def written(self) -> Node:
        return self.entry["targetPort"] if self.entry["targetPort"].value else self.entry["port"]


class PodPorts:
    def __init__(self, topology: Topology, pods: Pods, servings: Mapping[int, Serving]) -> None:
        self.topology, self.pods, self._servings = topology, pods, servings
        self.containers = pods.containers
        self.declared = [one for container in self.containers for one in container["ports"] if _is_tcp(one)]

    @cached_property
    def servings(self) -> list[Serving]:
        """One for each container."""
        paths = {container.path for container in self.containers}
        processes = self.topology.processes_of(self.pods.workload)
        running = (one for one in processes if one.deployed and one.deployed.container.path in paths)
        return [self._servings.get(id(process)) or Serving(process) for process in running]

    @cached_property
    def probes(self) -> list[Probe]:
        return [probe for container in self.containers for kind in PROBES if (probe := _probe(container, kind))]

    @cached_property
    def targets(self) -> list[Target]:
        """A headless Service only names the pods, and its clients choose the port."""
        services = self.topology.services_of(self.pods.workload)
        routed = (one for one in services if one.source.node["spec"]["clusterIP"].text != "None")
        found = []
        for service, entry in ((one, entry) for one in routed for entry in one.source.node["spec"]["ports"]):
            target = Target(service, entry, None)
            if _is_tcp(entry) and (resolved := _resolved(target.written, self.declared)):
                found.append(Target(service, entry, *resolved))
        return found

    @property
    def listeners(self) -> list[Listener]:
        return [one for serving in self.servings for one in serving.listeners]

    def listening_on(self, port: int | None) -> list[tuple[Serving, Listener]]:
        return [(serving, one) for serving in self.servings for one in serving.listeners if one.port == port]

    @cached_property
    def has_injected_sidecar(self) -> bool:
        marks = (self.pods.template["metadata"][part].items() for part in ("annotations", "labels"))
        return any(
            _ASKS_FOR_SIDECAR.search(str(k)) and v.text not in ("false", "disabled") for m in marks for k, v in m
        )

    def deadness(self, port: int) -> Certainty | None:
        """How sure it is that nothing listens on the port. Of an unknown process, only what it declares is known."""
        is_known = any(one.port for one in self.listeners) or any(not one.has_other_listeners for one in self.servings)
        if self.listening_on(port) or port in _INJECTED_PORTS or not (self.declared or is_known):
            return None
        is_sure = not self.has_injected_sidecar
        for serving in self.servings:
            container, values = container_of(serving.process), serving.process.env.values
            if port in serving.possible_ports:
                return None
            if not serving.has_other_listeners:
                if any(_NAMES_SECOND_PORT.search(name) and _names(one.text, port) for name, one in values.items()):
                    return None
                is_sure &= _is_borne_out(serving)
            elif declares(container, port) or self._is_told(serving.process, port):
                return None
            else:
                is_sure &= bool(_HELPERS.fullmatch(container["image"].text)) and port not in _HELPERS_PORTS
        return "error" if is_sure and self.listeners else "warning"

    def _is_told(self, process: Process, port: int) -> bool:
        """Whether the number stands in the process's command, its variables or a ConfigMap of the pod."""
        container, stage = container_of(process), process.dockerfile and process.dockerfile.final
        texts = [str(container["command"].value), str(container["args"].value)]
        texts += (one.text for one in (*process.env.values.values(), *(stage.exposed if stage else ())))
        for volume in self.pods.template["spec"]["volumes"]:
            for source in (volume, *volume["projected"]["sources"]):
                if found := self.topology.named("ConfigMap", source["configMap"]["name"].text, self.pods.namespace):
                    texts.append(str(found.source.node["data"].value))
        return any(_names(text, port) for text in texts)


def pod_ports(topology: Topology, servings: Mapping[int, Serving]) -> Iterator[PodPorts]:
    """`servings` go by the `id` of their process. On the host's network, anything may be listening."""
    for pods in topology.pods:
        if pods.template["spec"]["hostNetwork"].value is not True:
            yield PodPorts(topology, pods, servings)


def container_of(process: Process) -> Node:
    assert process.deployed
    return process.deployed.container


def declares(container: Node, port: int | None) -> bool:
    return any(one["containerPort"].text == str(port) for one in container["ports"])


def _is_borne_out(serving: Serving) -> bool:
    """A port that rests on a guess counts when the container declares that very port."""
    guessed = [one for one in serving.listeners if one.is_presumed or serving.process.inferred]
    return all(declares(container_of(serving.process), one.port) for one in guessed)


def _names(text: str, port: int) -> bool:
    return str(port) in text and bool(re.search(rf"(?<!\d){port}(?!\d)", text))


def _is_tcp(port: Node) -> bool:
    return port["protocol"].text in ("", "TCP")


def _resolved(written: Node, declared: list[Node]) -> tuple[int | None, Node | None] | None:
    """None for what is no port at all, or is filled in later."""
    if type(written.value) is int:
        return (written.value, None) if 0 < written.value < 65536 else None
    if not re.fullmatch(r"(?=.*[a-z])[a-z\d-]{1,15}", written.text):
        return None
    number = next((one["containerPort"] for one in declared if one["name"].text == written.text), None)
    if number is None:
        return (None, None) if all(re.fullmatch(r"[a-z\d-]*", one["name"].text) for one in declared) else None
    return (number.value, number) if type(number.value) is int else None


def _probe(container: Node, kind: str) -> Probe | None:
    if kind not in container:
        return None
    probe = container[kind]
    if command := probe["exec"]["command"]:
        line = " ".join(word.text for word in command)
        url = _LOCAL_URL.search(line) if not re.search(r"\|\|(?! *exit 1)|\bif\b|!|;", line) else None
        path = url[2] or "/" if url and re.search(r"wget|\s-\w*f|--fail", line) else ""
        return Probe(kind, container, probe["exec"], command, int(url[1]), path) if url else None
    action = probe["httpGet"] or probe["tcpSocket"] or probe["grpc"]
    resolved = _resolved(action["port"], list(container["ports"])) if not action["host"].text else None
    path = "/" + action["path"].text.removeprefix("/") if probe["httpGet"] else ""
    return Probe(kind, container, action, action["port"], resolved[0], path, resolved[1]) if resolved else None

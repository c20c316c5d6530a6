from collections.abc import Iterator
from functools import cached_property

from policies.model.addresses import Address, addresses, service_at
from policies.model.likeness import Likeness, Names, is_plain
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, may_share_namespace, ports_of, target_ports
from policies.rule import Example, Finding, Rule, Severity, example_pod
from policies.rules.wiring._outside import Outside, is_filled_in
from policies.wording import listed

_USUAL_PORTS = {"http": "80", "https": "443"}
_STORES = ("5432", "3306", "6379", "27017", "5672")


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in (one for one in model.topologies if one.services):
        yield from _Calls(topology, outside).findings()


class _Calls:
    def __init__(self, topology: Topology, outside: Outside) -> None:
        self._topology, self._outside = topology, outside
        self._calls = [
            (pods, one, service_at(topology, one, pods)) for pods in topology.pods for one in addresses(topology, pods)
        ]
        self._called = {id(service) for _, _, service in self._calls}

    def findings(self) -> Iterator[Finding]:
        for client, address, service in self._calls:
            if service:
                yield from self._wrong_port(client, address, service)
            elif address.is_loopback:
                yield from self._own_pod(client, address)
            elif named := address.service_name(client.namespace):
                yield from self._wrong_name(client, address, *named)

    def _wrong_port(self, client: Pods, address: Address, service: Submission) -> Iterator[Finding]:
        spec, offered = service.source.node["spec"], ports_of(service, "port")
        port = address.port or (None if address.is_in_file else _USUAL_PORTS.get(address.scheme))
        if is_headless := spec["clusterIP"].text == "None":
            # Its name leads straight to its pods, and no port is rewritten.
            declared = (one for pods in self._topology.pods_of(service) for one in pods.ports)
            offered = sorted({one for one in (*declared, *target_ports(service)) if one.isdigit()})
        if not port or not offered or port in offered or spec["externalName"] or (is_headless and not address.port):
            return
        is_own = service in self._topology.services_of(client.workload)  # which it need not call
        if is_filled_in(self._topology, offered) or self._topology.rivals(service) or is_own:
            return
        behind = next((one["port"].text for one in spec["ports"] if one["targetPort"].text == port), None)
        lack = "which is headless and whose pods declare no such port" if is_headless else "which has no such port"
        yield Finding(
            f"{_setting(address)} names port {port} of {service.subject}, {lack}, so connections to it will fail",
            f"That is the pods' port. Use the Service's own, `{behind}`." if behind else f"Use {listed(offered)}.",
            client.workload.subject,
            ((address.port_written or address).at, spec["ports"].key_at.labelled("the Service's ports")),
            "error" if address.port and not (address.is_in_file or is_headless) else "warning",
        )

    def _wrong_name(self, client: Pods, address: Address, name: str, namespace: str) -> Iterator[Finding]:
        topology, outside, pod = self._topology, self._outside, client.template["spec"]
        is_of_the_internet = address.host.count(".") == 1 and namespace not in self._namespaces
        if is_of_the_internet or pod["hostAliases"] or pod["dnsConfig"]["searches"] or self._has_unknown_names:
            return
        rated = list(self._meant(client, address, name, namespace))
        spec = topology.destination.environment.spec
        if not rated or f"Service/{name}" in ((spec and spec.existing) or ()) or is_filled_in(topology, address.host):
            return
        if name in topology.destination.cluster.existing.get((namespace, "Service"), ()) or (
            outside.has(topology, client.workload, "Service", name, namespace)
            or outside.is_operated(topology, name)
            or outside.is_provisioned(name, "Service")
        ):
            return
        meant, severity = min(rated, key=lambda pair: pair[1] != "error")
        is_near = may_share_namespace(meant.namespace, client.namespace)
        yield Finding(
            f"{_setting(address)} names the host `{address.host}`, which is no Service, so it will not resolve",
            f"Did you mean `{meant.name}{'' if is_near else '.' + meant.namespace}`?",
            client.workload.subject,
            (address.at, meant.source.node["metadata"]["name"].at.labelled("the Service")),
            "warning" if address.is_in_file else severity,
        )

    def _meant(
        self, client: Pods, address: Address, name: str, namespace: str
    ) -> Iterator[tuple[Submission, Severity]]:
        """A Service that has the port, and that nothing else calls, is most likely the one."""
        own = self._topology.services_of(client.workload)
        for near, service in self._names.near(name):
            ports, is_idle = ports_of(service, "port", "targetPort"), id(service) not in self._called
            if service in own or (address.port and address.port not in ports):
                continue
            if not may_share_namespace(service.namespace, namespace):
                # A namespace that the environment never mentions is another team's.
                is_known = not is_filled_in(self._topology, namespace, service.namespace)
                if service.name == name and namespace in self._namespaces and is_known:
                    yield service, "error" if is_idle or "." not in address.host else "warning"
            elif near == Likeness.SAME:
                yield service, "error"
            elif is_idle and (severity := _rated(near, name, address, service)):
                yield service, severity

    def _own_pod(self, client: Pods, address: Address) -> Iterator[Finding]:
        """Left over from a developer's machine. A sidecar, which may be injected, would make it right."""
        is_alone = len(client.containers) == 1 and not client.template["metadata"]["annotations"]
        if address.port not in _STORES or not is_alone or address.is_in_file or address.port in client.ports:
            return
        for _, service in self._names.near("") if not client.template["spec"]["hostNetwork"].value else ():
            is_idle = id(service) not in self._called and service not in self._topology.services_of(client.workload)
            if is_idle and address.port in ports_of(service, "port"):
                yield Finding(
                    f"{_setting(address)} names `{address.host}`, which is the pod itself, and nothing there listens "
                    f"on port {address.port}, so connections will be refused",
                    f"Use the Service's name, `{service.name}`.",
                    client.workload.subject,
                    (address.at, service.source.node["metadata"]["name"].at.labelled("has that port")),
                    "warning",
                )
                return

    @cached_property
    def _names(self) -> Names[Submission]:
        """A Service also goes by the name of its workload, as it would under Compose."""
        topology = self._topology
        behind = ((pods.workload.name, one) for pods in topology.pods for one in topology.services_of(pods.workload))
        return Names((*((one.name, one) for one in topology.services), *behind))

    @cached_property
    def _namespaces(self) -> set[str]:
        return {"default", *(one.namespace for one in self._topology.destination.submissions)}

    @cached_property
    def _has_unknown_names(self) -> bool:
        return is_filled_in(self._topology, [[one.name, one.namespace] for one in self._topology.services])


def _rated(near: Likeness, name: str, address: Address, service: Submission) -> Severity | None:
    """For a Service that nothing calls, and that has the address's port if it gives one."""
    is_store = not set(_STORES).isdisjoint(ports_of(service, "port"))
    if near == Likeness.ALIKE:
        return "error" if address.port or is_store else "warning"
    if is_store:
        is_akin = near == Likeness.PART and not is_plain(name)
        return "warning" if is_akin or (address.port and "." not in address.host) else None
    is_akin = near == Likeness.PART and not is_plain(service.name)
    return "warning" if is_akin and address.port not in ("", "80") else None


def _setting(address: Address) -> str:
    return f"`{address.setting}`" if address.setting else "an argument"


_CLIENT = example_pod("image: web:1, env: [{name: CACHE_URL, value: 'redis://%s:6379'}]")
_SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: redis-svc}\nspec: {ports: [{port: 6379}]}\n"

RULE = Rule(
    id="wiring/service-address",
    severity="error",
    summary="An address in a variable or a ConfigMap that nearly matches a Service",
    explanation="A pod reaches another by its Service's name and the Service's own port, and from another namespace "
    "by `name.namespace`. A host that resembles none of the environment's Services is not reported.",
    example=Example("k8s/web.yaml", _CLIENT % "redis", _CLIENT % "redis-svc", {"k8s/redis.yaml": _SERVICE}),
    check=check,
)

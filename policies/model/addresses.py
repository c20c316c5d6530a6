"""The hosts that a workload is told to call: in its variables, its arguments and the ConfigMaps that it mounts."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from policies.model.node import Node
from policies.model.source import Location, Value
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology
from policies.patterns import lazy_pattern

_HOST = r"(?P<host>[a-z][a-z0-9.-]*|127\.0\.0\.1)(?::(?P<port>\d{2,5}))?"
_URL = lazy_pattern(rf"(?<![\w+.-])(?P<scheme>[a-z][a-z0-9+]*)://(?:[^\s/@]*@)?{_HOST}(?=$|[\s/?;,\"'])")
_BARE = lazy_pattern(_HOST)
_NAMES_A_HOST = lazy_pattern(r"(?i)(?:host(?:name)?|addr(?:ess)?|servers?|brokers?|endpoint|ur[li])$")
# Such a variable holds the application's own address, or one for a browser.
_NOT_CALLED = lazy_pattern(
    r"(?i)^host(?:name)?$|^(?:app|server|http|site|virtual)_|public|external|allowed|origin|cors|redirect|callback"
    r"|issuer|audience|listen|bind|advertise|no_proxy|header|vhost"
)
# Under other schemes, such as `s3`, what stands for the host is none.
_SCHEMES = lazy_pattern(
    r"https?|wss?|grpcs?|tcp|postgres(?:ql)?|mysql|mariadb|rediss?|amqps?|mongodb|nats|kafka|smtps?|memcached"
)
_LONGEST = 20_000


class Address(NamedTuple):
    host: str
    port: str  # empty if none is given
    scheme: str
    setting: str  # the variable, or the ConfigMap's key; empty for an argument
    written: Value | Node
    port_written: Value | None = None  # if another variable gives the port
    is_in_file: bool = False  # nothing says that the program acts on this line

    @property
    def at(self) -> Location:
        if isinstance(self.written, Node) and self.is_in_file:
            text = self.written.written
            return text.locate(max(text.value.find(f"{self.host}:{self.port}".rstrip(":")), 0), len(self.host))
        return self.written.at

    @property
    def is_loopback(self) -> bool:
        return self.host in ("localhost", "127.0.0.1")

    def service_name(self, client: str) -> tuple[str, str] | None:
        """The name and the namespace that it has as a Service, for a client in that namespace."""
        name, *rest = self.host.rstrip(".").removesuffix(".cluster.local").split(".")
        if self.is_loopback or rest[1:] not in ([], ["svc"]):
            return None
        return name, rest[0] if rest else client


def addresses(topology: Topology, pods: Pods) -> Iterator[Address]:
    for process in topology.processes_of(pods.workload):
        for name, value in process.env.values.items():
            if (":" in value.text or _NAMES_A_HOST.search(name)) and not _NOT_CALLED.search(name):
                yield from _in_variable(name, value, process.env.values)
    for word in (word for container in pods.workload.source.containers() for word in container["args"]):
        if "://" in word.text and "\n" not in word.text and not _NOT_CALLED.search(word.text.partition("://")[0]):
            yield from (Address(*url, "", word) for url in _urls(word.text))
    for volume in pods.template["spec"]["volumes"]:
        mounted = topology.named("ConfigMap", volume["configMap"]["name"].text, pods.namespace)
        for key, entry in mounted.source.node["data"].items() if mounted else ():
            yield from (Address(*url, key, entry, is_in_file=True) for url in _in_file(entry.text))


def service_at(topology: Topology, address: Address, client: Pods) -> Submission | None:
    named = address.service_name(client.namespace)
    return topology.named("Service", *named) if named else None


def _in_variable(name: str, value: Value, others: Mapping[str, Value]) -> Iterator[Address]:
    if "://" in value.text:
        has_port = name.rpartition("_")[0] + "_PORT" in others  # the program may put the two together
        yield from (
            Address(host, port, "" if has_port else scheme, name, value) for host, port, scheme in _urls(value.text)
        )
    elif suffix := _NAMES_A_HOST.search(name):
        beside = others.get(name[: suffix.start()] + "PORT")
        for found in filter(None, map(_BARE.fullmatch, value.text.split(",")[:10])):
            given = beside if beside and beside.text.isdigit() and not found["port"] else None
            yield Address(found["host"], given.text if given else found["port"] or "", "", name, value, given)


def _in_file(text: str) -> Iterator[tuple[str, str, str]]:
    for line in text.splitlines() if "://" in text and len(text) < _LONGEST else ():
        if "://" in line and not _NOT_CALLED.search(before := line.partition("://")[0]) and "#" not in before:
            # The file may define the name itself, as nginx's `upstream` does.
            yield from (url for url in _urls(line) if f"upstream {url[0]}" not in text)


def _urls(text: str) -> Iterator[tuple[str, str, str]]:
    for found in _URL.finditer(text, 0, _LONGEST):
        if _SCHEMES.fullmatch(scheme := found["scheme"].partition("+")[0]) and "+srv" not in found["scheme"]:
            yield found["host"], found["port"] or "", scheme

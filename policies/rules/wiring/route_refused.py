from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from policies.model.node import Node
from policies.model.repository import Model
from policies.model.selectors import selects
from policies.model.submission import Submission
from policies.model.topology import GATEWAY_API, Backend, Topology, may_share_namespace, selector_of, texts_of
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._outside import Outside, is_filled_in

_PROTOCOLS = {"HTTPRoute": ("TCP", "UDP", "TLS"), "GRPCRoute": ("TCP", "UDP", "TLS")}  # that do not carry it


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        for route in (one for one in topology.routes if one.group == GATEWAY_API):
            for parent in route.source.node["spec"]["parentRefs"]:
                yield from _unattached(topology, route, parent)
            for backend in topology.backends(route):
                is_foreign = not may_share_namespace(backend.namespace, route.namespace)
                if is_foreign and not is_filled_in(topology, backend.namespace, route.namespace):
                    yield from _ungranted(topology, outside, backend)


def _unattached(topology: Topology, route: Submission, parent: Node) -> Iterator[Finding]:
    gateway = topology.named("Gateway", parent["name"].text, parent["namespace"].text or route.namespace, GATEWAY_API)
    if not gateway or parent["kind"].text not in ("", "Gateway") or topology.rivals(gateway):
        return
    written = gateway.source.node["spec"]["listeners"]
    hosts = route.source.node["spec"]["hostnames"]
    if is_filled_in(topology, parent.value, written.value, hosts.value, route.namespace, gateway.namespace):
        return
    listeners = list(written)
    section, port = parent["sectionName"], parent["port"]
    # A listener must pass each test: where it is asked for, what the Gateway then lacks, and the fix.
    tests: list[tuple[Callable[[Node], bool], Node, str, str]] = [
        (lambda one: section.text in ("", one["name"].text), section, f"named `{section.text}`", "Name one it has."),
        (lambda one: port.text in ("", one["port"].text), port, f"on port {port.text}", "Use a listener's port."),
        (lambda one: _carries(one, route.kind), parent, f"for a {route.kind}", "Add a listener for it."),
        (
            lambda one: _admits(topology, one["allowedRoutes"]["namespaces"], gateway, route),
            parent,
            f"that admits routes from the namespace `{route.namespace}`",
            "Allow that namespace under the listener's `allowedRoutes.namespaces`.",
        ),
        (lambda one: _serves(one["hostname"].text, hosts), hosts, "for its host names", "Make the host names agree."),
    ]
    for takes, asked, lack, fix in tests:
        if listeners and not (listeners := list(filter(takes, listeners))):
            message = f"{gateway.subject} has no listener {lack}, so {route.subject} will get no requests from it"
            yield Finding(message, fix, route.subject, (asked.at, written.key_at.labelled("the Gateway's listeners")))


def _carries(listener: Node, kind: str) -> bool:
    kinds = [one["kind"].text for one in listener["allowedRoutes"]["kinds"]]
    return kind in kinds if kinds else listener["protocol"].text not in _PROTOCOLS.get(kind, ())


def _admits(topology: Topology, allowed: Node, gateway: Submission, route: Submission) -> bool:
    if allowed["from"].text in ("", "Same"):
        return may_share_namespace(gateway.namespace, route.namespace)
    namespace = topology.named("Namespace", route.namespace, "")
    if allowed["from"].text != "Selector" or not namespace:
        return True
    labels = texts_of(namespace.source.node["metadata"]["labels"]) | {"kubernetes.io/metadata.name": namespace.name}
    return selects(selector_of(allowed["selector"]), labels)


def _serves(served: str, hosts: Node) -> bool:
    names = [host.text for host in hosts]
    return not served or not names or any(fnmatchcase(name, served) or fnmatchcase(served, name) for name in names)


def _ungranted(topology: Topology, outside: Outside, backend: Backend) -> Iterator[Finding]:
    route = backend.route
    beside = (one for _, one in outside.beside(topology, route, "ReferenceGrant"))
    grants = [*topology.of_kind("ReferenceGrant", GATEWAY_API), *beside]
    # The grant belongs with the Service: where that is deployed apart, so may the grant be.
    if backend.service and not any(_grants(topology, one, backend) for one in grants):
        yield Finding(
            f"{route.subject} sends requests to {backend.service.subject} in the namespace `{backend.namespace}`, and "
            "no ReferenceGrant there allows that, so they will get status 500",
            f"Add a ReferenceGrant in `{backend.namespace}`, from {route.kind} in `{route.namespace}` to Service.",
            route.subject,
            (backend.name.at, *(one.source.node["spec"].key_at.labelled("does not cover it") for one in grants[:1])),
        )


def _grants(topology: Topology, grant: Submission, backend: Backend) -> bool:
    spec, route = grant.source.node["spec"], backend.route
    return is_filled_in(topology, spec.value, grant.namespace) or (
        may_share_namespace(grant.namespace, backend.namespace)
        and any((one["kind"].text, one["namespace"].text) == (route.kind, route.namespace) for one in spec["from"])
        and any(one["kind"].text == "Service" and one["name"].text in ("", backend.name.text) for one in spec["to"])
    )


_GATEWAY = """\
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public}
spec:
  gatewayClassName: envoy
  listeners: [{name: http, port: 80, protocol: HTTP}]
"""
_ROUTE = """\
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: web}
spec:
  parentRefs: [{name: public, sectionName: %s}]
"""

RULE = Rule(
    id="wiring/route-refused",
    severity="error",
    summary="A route that its Gateway will not take, or that lacks a ReferenceGrant",
    explanation="A route attaches only to a listener whose name, port, protocol, namespaces and host name all fit. A "
    "backend in another namespace needs a ReferenceGrant there. The route is accepted anyway; only its status tells.",
    example=Example("k8s/route.yaml", _ROUTE % "https", _ROUTE % "http", {"k8s/gateway.yaml": _GATEWAY}),
    check=check,
)

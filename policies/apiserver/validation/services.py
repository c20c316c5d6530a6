"""Services, and the endpoints that are written by hand."""

from collections.abc import Iterator, Sequence

from policies.apiserver.nested import at
from policies.apiserver.validation.addresses import cidr, ip, parsed, reachable_ip
from policies.apiserver.validation.checks import (
    PORT,
    all_of,
    at_least_one,
    between,
    each,
    entries,
    fields,
    missing,
    needed,
    needs,
    on,
    one_of,
    only_with,
    under,
    unless_empty,
    when,
    with_gate,
)
from policies.apiserver.validation.formats import DNS_LABEL, PROTOCOL, QUALIFIED, SUBDOMAIN, port_or_name
from policies.apiserver.validation.labels import LABELS
from policies.model.submission import Object, Problem
from policies.wording import shown

_PROXIED = ("ClusterIP", "NodePort", "LoadBalancer")
_USUAL_NODE_PORTS = range(30000, 32768)
_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
_TOPOLOGY = ("service.kubernetes.io/topology-mode", "service.kubernetes.io/topology-aware-hints")


def _node_port(port: int) -> Sequence[Problem]:
    """The range is a flag of the server's, and a dry run does not look at it."""
    if port in _USUAL_NODE_PORTS:
        return ()
    message = f"is {port}, which is refused unless the cluster has a wider range than the usual 30000 to 32767"
    return [Problem((), message, "Use a port in that range, or remove it to be given one.", is_warning=True)]


def _ports_are_named(holder: Object) -> Iterator[Problem]:
    for index, port in entries(holder, "ports") if len(holder.get("ports") or ()) > 1 else ():
        if not port.get("name"):
            yield missing(("ports", index, "name"), "when there are several ports", "Give each port a `name`.")


def _type_fits(spec: Object) -> Iterator[Problem]:
    kind, is_headless = spec.get("type"), spec.get("clusterIP") == "None"
    if not spec.get("ports") and not is_headless and kind != "ExternalName":
        yield missing(("ports",), fix="List the ports, or set `clusterIP: None`.", others=(("clusterIP",), ("type",)))
    if is_headless and kind in ("NodePort", "LoadBalancer"):
        message = f"may not be `None` when `type` is `{kind}`"
        yield Problem(("clusterIP",), message, "Remove one of the two.", others=(("type",),))
    for index, port in entries(spec, "ports") if kind == "ClusterIP" else ():
        if port.get("nodePort"):
            message, fix = "may not be set when `type` is `ClusterIP`", "Remove it, or set `type: NodePort`."
            yield Problem(("ports", index, "nodePort"), message, fix, others=(("type",),))


def _external_traffic(spec: Object) -> Iterator[Problem]:
    if not (spec.get("type") == "ClusterIP" and spec.get("externalIPs")):
        yield from only_with("externalTrafficPolicy", "type", "NodePort", "LoadBalancer")(spec)


def _families(spec: Object) -> Iterator[Problem]:
    addresses = spec.get("clusterIPs") or [spec.get("clusterIP")]
    if spec.get("clusterIP") and addresses[0] != spec["clusterIP"]:
        yield Problem(("clusterIPs", 0), "must equal `clusterIP`", "Remove `clusterIPs`.", others=(("clusterIP",),))
    versions = [found.version if address and (found := parsed(address)) else None for address in addresses]
    if len(addresses) > 1 and set(versions) != {4, 6}:
        yield Problem(("clusterIPs",), "may hold one address of each family", "Remove one.")
    for index, (version, family) in enumerate(zip(versions, spec.get("ipFamilies") or (), strict=False)):
        if version and family != f"IPv{version}":
            message = f"is {shown(family)}, but the cluster IP is IPv{version}"
            yield Problem(("ipFamilies", index), message, f"Write `IPv{version}`.", others=(("clusterIP",),))
    # A headless Service with no selector is dual-stack by default.
    policy = spec.get("ipFamilyPolicy", "SingleStack" if addresses[0] != "None" or spec.get("selector") else "")
    for key in ("ipFamilies", "clusterIPs") if policy == "SingleStack" else ():
        if len(spec.get(key) or ()) == 2:
            message, fix = "has two items in a single-stack Service", "Set `ipFamilyPolicy: PreferDualStack`."
            yield Problem((key,), message, fix, others=(("ipFamilyPolicy",),))


def _annotations(service: Object) -> Iterator[Problem]:
    home, annotations = ("metadata", "annotations"), at(service, "metadata", "annotations") or {}
    if len({annotations[key] for key in _TOPOLOGY if key in annotations}) > 1:
        new, old = ((*home, key) for key in _TOPOLOGY)
        yield Problem(old, f"differs from `{_TOPOLOGY[0]}`", "Remove it.", others=(new,))
    if _SOURCE_RANGES in annotations and not at(service, "spec", "loadBalancerSourceRanges"):
        path, ranges = (*home, _SOURCE_RANGES), (annotations[_SOURCE_RANGES] or "").strip()
        if at(service, "spec", "type") != "LoadBalancer":
            yield Problem(path, "may be set only on a `LoadBalancer`", "Remove it.", others=(("spec", "type"),))
        for network in ranges.split(",") if ranges else ():
            yield from under(path, cidr(network.strip()))


def _cluster_ip(text: str) -> Sequence[Problem]:
    found = () if text == "None" else ip(text)
    return [problem._replace(fix="Write `None`.") for problem in found] if text.lower() == "none" else found


_NAMED_PORT = fields(name=unless_empty(DNS_LABEL), protocol=PROTOCOL, appProtocol=QUALIFIED)
_PORT = fields(_NAMED_PORT, port=needed(PORT), targetPort=unless_empty(port_or_name), nodePort=_node_port)
_ONLY_BALANCED = (
    "loadBalancerSourceRanges",
    "loadBalancerClass",
    "allocateLoadBalancerNodePorts",
    "healthCheckNodePort",
)
_SPEC = fields(
    _type_fits,
    _ports_are_named,
    _external_traffic,
    _families,
    needs("clusterIPs", "clusterIP"),
    only_with("healthCheckNodePort", "externalTrafficPolicy", "Local"),
    *(only_with(key, "type", "LoadBalancer") for key in _ONLY_BALANCED),
    *(only_with(key, "type", *_PROXIED) for key in ("clusterIP", "ipFamilies", "ipFamilyPolicy")),
    when("type", ("ExternalName",), fields(externalName=needed(lambda name: SUBDOMAIN(name.removesuffix("."))))),
    when(
        "sessionAffinity",
        ("ClientIP",),
        fields(sessionAffinityConfig=fields(clientIP=fields(timeoutSeconds=between(1, 86400)))),
    ),
    type=one_of("ClusterIP NodePort LoadBalancer ExternalName"),
    selector=LABELS,
    ports=all_of(each(_PORT, unique="name"), each(unique="port protocol"), each(unique="nodePort protocol")),
    clusterIP=_cluster_ip,
    clusterIPs=each(_cluster_ip, at_most=2),
    ipFamilies=each(one_of("IPv4 IPv6"), unique=""),
    ipFamilyPolicy=one_of("SingleStack PreferDualStack RequireDualStack"),
    externalIPs=each(reachable_ip),
    sessionAffinity=one_of("None ClientIP"),
    externalTrafficPolicy=one_of("Cluster Local"),
    internalTrafficPolicy=one_of("Cluster Local"),
    trafficDistribution=on(
        with_gate("ServiceTrafficDistribution"), one_of("PreferClose", PreferSameZone=34, PreferSameNode=34)
    ),
    healthCheckNodePort=all_of(PORT, _node_port),
    loadBalancerClass=QUALIFIED,
    loadBalancerSourceRanges=each(lambda network: cidr(network.strip())),
)

_ADDRESSES = each(fields(ip=needed(reachable_ip), hostname=DNS_LABEL, nodeName=SUBDOMAIN))
_SUBSET = fields(
    at_least_one("addresses notReadyAddresses"),
    _ports_are_named,
    addresses=_ADDRESSES,
    notReadyAddresses=_ADDRESSES,
    ports=each(fields(_NAMED_PORT, port=needed(PORT))),
)
_SLICE = fields(
    when("addressType", ("IPv4", "IPv6"), fields(endpoints=each(fields(addresses=each(reachable_ip))))),
    addressType=needed(one_of("IPv4 IPv6 FQDN")),
    endpoints=each(fields(addresses=needed(each(at_most=100)), hostname=DNS_LABEL, nodeName=SUBDOMAIN), at_most=1000),
    ports=each(_NAMED_PORT, unique="name"),
)

KINDS = {
    "Service": fields(_annotations, spec=needed(_SPEC)),
    "Endpoints": fields(subsets=each(_SUBSET)),
    "EndpointSlice": _SLICE,
}

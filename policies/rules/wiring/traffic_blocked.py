from collections.abc import Iterator, Sequence

from policies.model.addresses import Address, addresses, service_at
from policies.model.likeness import Likeness, likeness
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.selectors import selects
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, grouped, may_share_namespace, selector_of
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._outside import Outside, is_filled_in

_SIDES = {"ingress": "from", "egress": "to"}
_OTHER_POLICIES = (
    *("CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy", "GlobalNetworkPolicy", "AdminNetworkPolicy"),
    *("ClusterNetworkPolicy", "FQDNNetworkPolicy"),
)
_NAME = "kubernetes.io/metadata.name"
_DNS_NAMESPACES = ("kube-system", "openshift-dns")


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    if any(kind in one.standing for one in model.destinations for kind in _OTHER_POLICIES):
        return
    for topology in model.topologies:
        policies = topology.of_kind("NetworkPolicy", "networking.k8s.io")
        if not policies or is_filled_in(topology, [one.source.node.value for one in policies]):
            continue
        own = _governing(topology, policies)
        clients = [pods for pods in topology.pods if not pods.template["spec"]["hostNetwork"].value]
        clients = [pods for pods in clients if any(_of_client(topology, pods, own))]
        if clients or any(_of_routes(topology, own)):
            # Policies add up, so those that are deployed apart may allow what these do not.
            more = _governing(topology, [one for _, one in outside.beside(topology, policies[0], "NetworkPolicy")])
            governing = {key: [*found, *more.get(key, ())] for key, found in own.items()}
            yield from (finding for pods in clients for finding in _of_client(topology, pods, governing))
            yield from _of_routes(topology, governing)


def _governing(topology: Topology, policies: Sequence[Submission]) -> dict[tuple[int, str], list[Submission]]:
    """By pods and direction."""
    return grouped(
        ((id(pods), direction), policy)
        for policy in policies
        for pods in topology.picked(selector_of(policy.source.node["spec"]["podSelector"]), policy.namespace)
        for direction in _directions(policy.source.node["spec"])
    )


def _directions(spec: Node) -> list[str]:
    return [one.text.lower() for one in spec["policyTypes"]] or ["ingress", *["egress"] * bool(spec["egress"].value)]


def _of_client(topology: Topology, client: Pods, by: dict[tuple[int, str], list[Submission]]) -> Iterator[Finding]:
    leaving = by.get((id(client), "egress"), [])
    called = [one for one in addresses(topology, client) if not one.is_loopback and not one.is_in_file]
    rules = [(policy, rule) for policy in leaving for rule in policy.source.node["spec"]["egress"]]
    # A pod that may reach nothing, or only addresses, may be meant to do without names.
    needs_names = called or _has_unknown_address(topology, client) or any(_leads_to_names(rule) for _, rule in rules)
    if leaving and needs_names and not any(_allows_dns(policy, rule) for policy, rule in rules):
        policy = rules[0][0] if rules else leaving[0]
        yield Finding(
            f"{policy.subject} limits egress, and no policy allows DNS, so its pods will resolve no name",
            "Allow egress to port 53, over UDP and TCP, in the namespace `kube-system`.",
            policy.subject,
            (policy.source.node["spec"]["egress" if rules else "policyTypes"].key_at,),
        )
    for address in called:
        service = service_at(topology, address, client)
        servers = [one for one in topology.pods_of(service) if one is not client] if service else []
        if servers and rules and not any(_admits(leaving, "egress", one) for one in servers):
            yield from _dropped(topology, client, servers[0], address, leaving, "egress")
        entering = [by.get((id(one), "ingress"), []) for one in servers]
        if servers and all(one and not _admits(one, "ingress", client) for one in entering):
            yield from _dropped(topology, client, servers[0], address, entering[0], "ingress")


def _of_routes(topology: Topology, by: dict[tuple[int, str], list[Submission]]) -> Iterator[Finding]:
    """The controller's pods are not among the environment's own, or it would have a Service that faces outwards."""
    is_exposed = any(one.source.node["spec"]["type"].text in ("LoadBalancer", "NodePort") for one in topology.services)
    for backend in (one for route in topology.routes for one in topology.backends(route) if not is_exposed):
        servers = topology.pods_of(backend.service) if backend.service else []
        entering = [by.get((id(one), "ingress"), []) for one in servers]
        rules = [(one, rule) for found in entering for one in found for rule in one.source.node["spec"]["ingress"]]
        is_open = any(not rule["from"].value for _, rule in rules) or not all(
            _own_peers(topology, policy, peer) for policy, rule in rules for peer in rule["from"]
        )
        if entering and all(entering) and not is_open:
            policy = rules[0][0] if rules else entering[0][0]
            yield Finding(
                f"{policy.subject} limits ingress, and no policy lets in the controller of {backend.route.subject}, so "
                f"its requests to Service/{backend.name.text} will time out",
                "Add a peer with a `namespaceSelector` for the controller's namespace under `ingress.from`.",
                policy.subject,
                (policy.source.node["spec"]["podSelector"].key_at, backend.name.at.labelled("the route")),
            )


def _own_peers(topology: Topology, policy: Submission, peer: Node) -> list[Pods]:
    """The pods that it names within the policy's namespace. None, if it may reach further."""
    is_local = not (peer["namespaceSelector"] or peer["ipBlock"])
    return topology.picked(selector_of(peer["podSelector"]), policy.namespace) if is_local else []


def _has_unknown_address(topology: Topology, client: Pods) -> bool:
    variables = (pair for process in topology.processes_of(client.workload) for pair in process.env.values.items())
    return any(name.endswith(("_URL", "_URI", "_DSN", "_HOST")) and not value.known for name, value in variables)


def _leads_to_names(rule: Node) -> bool:
    """To pods or to the internet. The API server's address is given to every pod."""
    is_for_api_server = any(port["port"].text == "6443" for port in rule["ports"])
    ranges = [peer["ipBlock"]["cidr"].text for peer in rule["to"]]
    return not is_for_api_server and any(cidr in ("", "0.0.0.0/0") for cidr in ranges or [""])


def _dropped(
    topology: Topology, client: Pods, server: Pods, to: Address, policies: list[Submission], way: str
) -> Iterator[Finding]:
    other = client if way == "ingress" else server
    policy = next((one for one in policies if one.source.node["spec"][way].value), policies[0])
    peers = [peer for rule in policy.source.node["spec"][way] for peer in rule[_SIDES[way]]]
    idle = (one["podSelector"] for one in peers if not (one["namespaceSelector"] or _own_peers(topology, policy, one)))
    names = [name.text for one in idle for _, name in one["matchLabels"].items()]
    # wiring/idle-selector reports a peer that misspells the pods' name.
    is_misspelt = any(likeness(name, other.workload.name) >= Likeness.ALIKE for name in names)
    if not is_misspelt and not is_filled_in(topology, other.labels):
        yield Finding(
            f"{client.workload.subject} calls `{to.host}`, and {policy.subject} allows no such {way}, so its "
            "connections will time out",
            f"Add a peer with the pods' labels under `{way}.{_SIDES[way]}`.",
            policy.subject,
            ([*peers, policy.source.node["spec"]["podSelector"]][0].at, to.at.labelled("the address")),
        )


def _admits(policies: list[Submission], direction: str, other: Pods) -> bool:
    """On any port."""
    for policy, rule in ((one, rule) for one in policies for rule in one.source.node["spec"][direction]):
        peers = list(rule[_SIDES[direction]])
        is_for_dns = bool(rule["ports"].value) and all(port["port"].text == "53" for port in rule["ports"])
        if not is_for_dns and (not peers or any(_is_peer(policy, peer, other) for peer in peers)):
            return True
    return False


def _is_peer(policy: Submission, peer: Node, other: Pods) -> bool:
    in_reach = _may_reach(policy, peer, other.namespace)
    return bool(peer["ipBlock"]) or (in_reach and selects(selector_of(peer["podSelector"]), other.labels))


def _may_reach(policy: Submission, peer: Node, namespace: str) -> bool:
    """Of a namespace's labels only its name is known."""
    if not (selector := peer["namespaceSelector"]):
        return may_share_namespace(policy.namespace, namespace)
    return may_share_namespace(selector["matchLabels"][_NAME].text, namespace)


def _allows_dns(policy: Submission, rule: Node) -> bool:
    def is_dns(port: Node) -> bool:
        first, last = port["port"].value, (port["endPort"] or port["port"]).value
        in_range = not (isinstance(first, int) and isinstance(last, int)) or first <= 53 <= last or first == 5353
        return port["protocol"].text == "UDP" and in_range

    def has_resolver(peer: Node) -> bool:
        if not peer["namespaceSelector"]:
            return bool(peer["ipBlock"]) or policy.namespace in _DNS_NAMESPACES
        labels = peer["podSelector"]["matchLabels"].value
        is_resolver = not labels or "dns" in str(labels)
        return is_resolver and any(_may_reach(policy, peer, namespace) for namespace in _DNS_NAMESPACES)

    has_port = not rule["ports"].value or any(map(is_dns, rule["ports"]))
    return has_port and (not rule["to"].value or any(map(has_resolver, rule["to"])))


_POLICY = """\
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  policyTypes: [Egress]
  egress: [{ports: [{port: 443}%s]}]
"""

RULE = Rule(
    id="wiring/traffic-blocked",
    severity="warning",
    summary="NetworkPolicies that cut off DNS, a route's controller, or a Service that a pod is told to call",
    explanation="Once a policy selects a pod, only what some policy allows gets through. That includes DNS, which is "
    "UDP, while a port with no protocol is TCP. It is a warning because the cluster may hold further policies.",
    example=Example(
        "k8s/policy.yaml",
        _POLICY % "",
        _POLICY % ", {port: 53, protocol: UDP}",
        {"k8s/web.yaml": example_deployment("image: web:1")},
    ),
    check=check,
)

from collections.abc import Iterator, Sequence

from policies.model.node import Node
from policies.model.pod_ports import PodPorts, Target
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, grouped, selector_of
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import SERVICE, all_pods, finding

Opening = tuple[Submission, Node]  # a policy, and one of its rules


def check(model: Model) -> Iterator[Finding]:
    openings = grouped((id(pods), one) for topology in model.topologies for pods, one in _openings(topology))
    return joined(found for pod in all_pods(model) for found in _of_pod(pod, openings.get(id(pod.pods), [])))


def _openings(topology: Topology) -> Iterator[tuple[Pods, Opening]]:
    """Each rule, with the pods that it lets traffic go to."""
    for policy in topology.of_kind("NetworkPolicy", "networking.k8s.io"):
        spec = policy.source.node["spec"]
        for pods in topology.picked(selector_of(spec["podSelector"]), policy.namespace) if spec["ingress"] else ():
            yield from ((pods, (policy, rule)) for rule in spec["ingress"])
        for rule, peer in ((one, to) for one in spec["egress"] for to in one["to"]):
            if peer["podSelector"].value:
                namespace = "" if peer["namespaceSelector"] else policy.namespace
                yield from (
                    (pods, (policy, rule)) for pods in topology.picked(selector_of(peer["podSelector"]), namespace)
                )


def _of_pod(pod: PodPorts, openings: Sequence[Opening]) -> Iterator[Finding]:
    for policy, rule in openings:
        for written in (one["port"] for one in rule["ports"] if one["protocol"].text in ("", "TCP")):
            target = _meant(pod, written, policy, rule)
            if not target or any(_covers(other, rule) and _allows(other, target, pod) for _, other in openings):
                continue
            is_own = written.text in (target.entry["port"].text, target.entry["name"].text)
            if is_own or not any(_allows(other, one, pod) for _, other in openings for one in pod.targets):
                yield finding(
                    f"{policy.subject} allows port {written.text}, but a policy sees the pod's own port, which for "
                    f"{target.service.subject} is {target.port}, so its traffic will be dropped",
                    f"Allow port {target.port}.",
                    policy.subject,
                    (written.at, target.written.at.labelled("where the Service sends it")),
                    "warning",
                )
                if len(pod.targets) == 1:
                    break  # the rule's other ports have the same cure


def _meant(pod: PodPorts, written: Node, policy: Submission, rule: Node) -> Target | None:
    """For a port that the pod lacks: the Service's port that it is, or any, if the policy is for these pods alone."""
    real = {*pod.pods.ports, *(str(one.port) for one in pod.targets), *(str(one.port) for one in pod.listeners)}
    targets = [one for one in pod.targets if one.port] if written.text and written.text not in real else []
    if found := next(
        (one for one in targets if written.text in (one.entry["port"].text, one.entry["name"].text)), None
    ):
        return found
    if not targets or rule.path[-2] != "ingress" or type(written.value) is not int or not pod.deadness(written.value):
        return None
    picked = pod.topology.picked(selector_of(policy.source.node["spec"]["podSelector"]), policy.namespace)
    return targets[0] if len(picked) == 1 else None


def _covers(other: Node, rule: Node) -> bool:
    """Whether a rule may let the same peers through."""
    if other.path[-2] != rule.path[-2]:
        return False
    peers = "from" if rule.path[-2] == "ingress" else "to"
    return not other[peers].value or any(peer.value in (other[peers].value or ()) for peer in rule[peers])


def _allows(rule: Node, target: Target, pod: PodPorts) -> bool:
    names = {one["name"].text for one in pod.declared if one["containerPort"].value == target.port}
    for one in rule["ports"]:
        first, last = one["port"].value, one["endPort"].value or one["port"].value
        in_range = type(first) is type(last) is int and target.port in range(first, last + 1)
        if first is None or in_range or one["port"].text in names:
            return True
    return not rule["ports"].value


_POLICY = """\
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{ports: [{port: %d}]}]
"""

RULE = Rule(
    id="wiring/policy-port",
    severity="warning",
    summary="A NetworkPolicy that allows a Service's port, and not the pod's",
    explanation="A policy is applied after the Service has rewritten the port, for ingress and for egress alike. It is "
    "a warning because some clusters do not enforce policies.",
    example=Example(
        "k8s/policy.yaml",
        _POLICY % 80,
        _POLICY % 8000,
        {
            "k8s/web.yaml": example_deployment("image: web:1"),
            "k8s/service.yaml": SERVICE % "port: 80, targetPort: 8000",
        },
    ),
    check=check,
)

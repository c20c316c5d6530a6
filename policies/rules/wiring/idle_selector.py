from collections.abc import Iterator

from policies.model.likeness import Likeness
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology, texts_of
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._outside import Outside, is_closed
from policies.rules.wiring._selection import Selections, spelt


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        selections = Selections(topology, outside)
        for user, selector, effect, is_peer in _selectors(topology) if topology.pods else ():
            labels, namespace = selector["matchLabels"], user.namespace
            wanted = texts_of(labels)
            if not wanted or topology.picked({"matchLabels": wanted}, namespace):
                continue
            if selections.may_be_met(user, wanted, namespace) or selections.is_of_another_release(wanted):
                continue
            misses = [one for one in selections.misses(user, wanted, namespace) if one.likeness >= Likeness.ALIKE]
            if selections.may_change(wanted, misses):
                continue
            message = f"{user.subject} selects {spelt(wanted)}, which no pod has, so {effect}"
            # A policy may well admit clients that are deployed apart, or that have a label of their own for it.
            if miss := next((one for one in misses if not is_peer or one.is_misnamed(wanted)), None):
                yield Finding(message, miss.fix(namespace), user.subject, miss.sides(labels))
            elif is_closed(topology) and not is_peer:
                yield Finding(message, "Use the labels of the pods that it is for.", user.subject, (labels.key_at,))


def _selectors(topology: Topology) -> Iterator[tuple[Submission, Node, str, bool]]:
    for budget in topology.of_kind("PodDisruptionBudget", "policy"):
        yield budget, budget.source.node["spec"]["selector"], "it will protect nothing", False
    for monitor in topology.of_kind("PodMonitor", "monitoring.coreos.com"):
        if not (spec := monitor.source.node["spec"])["namespaceSelector"].value:
            yield monitor, spec["selector"], "nothing will be scraped", False
    for policy in topology.of_kind("NetworkPolicy", "networking.k8s.io"):
        spec = policy.source.node["spec"]
        yield policy, spec["podSelector"], "it will apply to nothing", False
        for direction, side in (("ingress", "from"), ("egress", "to")):
            for peer in (peer for rule in spec[direction] for peer in rule[side] if not peer["namespaceSelector"]):
                yield policy, peer["podSelector"], "the traffic that it should allow will be dropped", True


_BUDGET = """\
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {%s: web}}}
"""

RULE = Rule(
    id="wiring/idle-selector",
    severity="warning",
    summary="A PodDisruptionBudget, a NetworkPolicy or a PodMonitor whose selector picks no pod",
    explanation="Nothing reports a selector that matches nothing. It shows here when a workload's labels nearly "
    "match, or when `existing` says that nothing else is there.",
    example=Example(
        "k8s/budget.yaml", _BUDGET % "name", _BUDGET % "app", {"k8s/web.yaml": example_deployment("image: web:1")}
    ),
    check=check,
)

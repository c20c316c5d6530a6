from collections.abc import Iterator
from typing import TYPE_CHECKING

from policies.model.likeness import Likeness, gist, likeness
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology, service_selector, target_ports
from policies.rule import Example, Finding, Rule, Severity, example_deployment
from policies.rules.wiring._outside import Outside, is_closed, is_filled_in

if TYPE_CHECKING:
    from policies.rules.wiring._selection import Miss


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        if idle := [one for one in topology.services if service_selector(one) and not topology.pods_of(one)]:
            yield from _explained(topology, outside, idle)
        yield from _copied(topology)


def _copied(topology: Topology) -> Iterator[Finding]:
    """A copy of another's Service that kept its selector, so that nothing leads to the workload of its own name."""
    unserved = (pods for pods in topology.pods if pods.ports and not topology.services_of(pods.workload))
    by_name = {(pods.namespace, gist(pods.workload.name)): pods for pods in unserved if not pods.runs_to_completion}
    for service in topology.services if by_name else ():
        own, picked = by_name.get((service.namespace, gist(service.name))), topology.pods_of(service)
        if not own or len(picked) != 1 or own.workload.source.node["spec"]["replicas"].value == 0:
            continue
        other, labels = picked[0].workload, own.template["metadata"]["labels"]
        has_its_own = any(gist(one.name) == gist(other.name) for one in topology.services_of(other))
        is_unrelated = likeness(service.name, other.name) < Likeness.ALIKE and not is_filled_in(topology, labels.value)
        if has_its_own and is_unrelated and own.ports & target_ports(service) and not topology.rivals(service):
            yield Finding(
                f"{service.subject} selects the pods of {other.subject}, which have a Service of their own, so its "
                f"connections will go there, and none to {own.workload.subject}",
                f"Select the labels of {own.workload.subject}.",
                service.subject,
                (service.source.node["spec"]["selector"].key_at, labels.key_at.labelled("the pods of its name")),
                "warning" if likeness(service.name, other.name) else "error",
            )


def _explained(topology: Topology, outside: Outside, idle: list[Submission]) -> Iterator[Finding]:
    from policies.rules.wiring._selection import Selections, spelt

    selections, inhabited = Selections(topology, outside), {pods.namespace for pods in topology.pods}
    for service in idle if inhabited else ():
        wanted, selector = service_selector(service), service.source.node["spec"]["selector"]
        if selections.may_be_met(service, wanted, service.namespace):
            continue
        misses = selections.misses(service, wanted, service.namespace)
        if selections.may_change(wanted, misses):
            continue
        is_foreign = selections.is_of_another_release(wanted)
        is_alone = is_closed(topology) and service.namespace in inhabited and not is_foreign
        message = f"{service.subject} selects {spelt(wanted)}, which no pod has, so every connection to it will fail"
        rated = [(miss, severity) for miss in misses if (severity := _severity(topology, service, miss, is_foreign))]
        if rated:
            miss, severity = min(rated, key=lambda pair: pair[1] != "error")
            fix, sides = miss.fix(service.namespace), miss.sides(selector)
            severity = "warning" if miss.may_be_switched(wanted) else "error" if is_alone else severity
            yield Finding(message, fix, service.subject, sides, severity)
        elif is_alone:
            fix = "Use the labels of the pods that it is for. If they are made elsewhere, list their workload under "
            yield Finding(message, fix + "`existing`.", service.subject, (selector.key_at,))


def _severity(topology: Topology, service: Submission, miss: "Miss", is_foreign: bool) -> Severity | None:
    """Pods that no Service leads to, and that have its port, are most likely the ones."""
    if miss.likeness == Likeness.NONE and topology.services[1:2]:
        return None
    pods = miss.pods
    is_unserved = not topology.services_of(pods.workload)
    has_port = bool(pods.ports & target_ports(service))
    is_namesake = likeness(service.name, pods.workload.name) >= Likeness.ALIKE
    if pods.runs_to_completion or (pods.ports and not has_port and not (is_namesake and is_unserved)):
        return None
    if miss.likeness == Likeness.SAME:
        is_plain = is_unserved or is_namesake or miss.is_misnamed(service_selector(service))
        return "error" if is_plain else None if is_foreign else "warning"
    if not is_unserved:
        return None
    if miss.likeness == Likeness.ALIKE or (miss.likeness == Likeness.PART and has_port):
        return "error" if has_port or is_namesake else "warning"
    is_only_pair = len(topology.services) == sum(not one.runs_to_completion for one in topology.pods[:50]) == 1
    return "warning" if has_port and is_only_pair else None


_SERVICE = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: %s}, ports: [{port: 80}]}\n"

RULE = Rule(
    id="wiring/service-selector",
    severity="error",
    summary="A Service whose selector picks no pod, or only those of another application",
    explanation="The Service is accepted, has no endpoints, and refuses every connection. It is reported when a "
    "workload's labels nearly match or match in another namespace, or when `existing` says that nothing else is there. "
    "It is not when an operator, another release or a blue/green switch may supply the pods.",
    example=Example(
        "k8s/service.yaml", _SERVICE % "web-api", _SERVICE % "web", {"k8s/web.yaml": example_deployment("image: web:1")}
    ),
    check=check,
)

from collections.abc import Iterator

from policies.model.likeness import Likeness, likeness
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.selectors import selects
from policies.model.submission import Submission
from policies.model.topology import Topology, grouped, may_share_namespace, ports_of, selector_of, texts_of
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._outside import Outside, is_filled_in
from policies.rules.wiring._selection import spelt
from policies.wording import listed

_GROUP = "monitoring.coreos.com"


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        labelled = grouped((label, one) for one in topology.services for label in _labels(one).items())
        for monitor in topology.of_kind("ServiceMonitor", _GROUP):
            selector = selector_of(monitor.source.node["spec"]["selector"])
            if (wanted := selector["matchLabels"]) and not is_filled_in(topology, selector):
                alike = min((labelled.get(label, []) for label in wanted.items()), key=len)
                alike = [one for one in alike if selects(selector, _labels(one))]
                if picked := [one for one in alike if _watches(monitor, one.namespace)]:
                    names = {name for one in picked for name in ports_of(one, "name")}
                    yield from _ports(topology, monitor, "endpoints", names, picked[0].source.node["spec"]["ports"])
                else:
                    yield from _idle(topology, outside, monitor, alike)
        for monitor in topology.of_kind("PodMonitor", _GROUP):
            selector = selector_of(monitor.source.node["spec"]["selector"])
            pods = [one for one in topology.picked(selector, "") if _watches(monitor, one.namespace)]
            # A mesh adds a container with ports of its own.
            if pods and selector["matchLabels"] and not pods[0].template["metadata"]["annotations"]:
                names = {name for one in pods for name in one.ports if not name.isdigit()}
                yield from _ports(
                    topology, monitor, "podMetricsEndpoints", names, pods[0].template["spec"]["containers"]
                )


def _ports(topology: Topology, monitor: Submission, field: str, names: set[str], theirs: Node) -> Iterator[Finding]:
    """One that lists spare ports beside a right one still works."""
    ports = [one["port"] for one in monitor.source.node["spec"][field]]
    asked = [port.text for port in ports]
    if ports and all(asked) and names.isdisjoint(asked) and not is_filled_in(topology, asked, list(names)):
        yield Finding(
            f"{monitor.subject} scrapes the port named `{asked[0]}`, which nothing that it selects has, so it will "
            "collect no metrics",
            f"Use {listed(sorted(names))}." if names else "Give the port that name.",
            monitor.subject,
            (ports[0].at, theirs.key_at.labelled("what it selects")),
        )


def _idle(topology: Topology, outside: Outside, monitor: Submission, alike: list[Submission]) -> Iterator[Finding]:
    labels = monitor.source.node["spec"]["selector"]["matchLabels"]
    wanted = texts_of(labels)
    # It is often given the pods' labels, which the Service has in its selector and not on itself.
    behind = (
        one for pods in topology.picked({"matchLabels": wanted}, "") for one in topology.services_of(pods.workload)
    )
    namesakes = (one for one in topology.services[:300] if likeness(one.name, monitor.name) >= Likeness.ALIKE)
    meant = next(iter((*alike, *behind, *namesakes)), None)
    if not meant or is_filled_in(
        topology, _labels(meant), meant.namespace, monitor.namespace, monitor.source.node["spec"].value
    ):
        return
    if any(outside.is_operated(topology, name) for name in wanted.values()) or any(
        wanted.items() <= _labels(one).items() for _, one in outside.beside(topology, monitor, "Service")
    ):
        return
    yield Finding(
        f"{monitor.subject} selects {spelt(wanted)}, which no Service in its reach has, so it will collect no metrics",
        f"Name the namespace `{meant.namespace}` in its `namespaceSelector`."
        if alike
        else f"It selects by a Service's own `metadata.labels`, and {meant.subject} has {spelt(_labels(meant))}.",
        monitor.subject,
        (labels.key_at, meant.source.node["metadata"]["name"].at.labelled("the Service")),
    )


def _labels(service: Submission) -> dict[str, str]:
    return texts_of(service.source.node["metadata"]["labels"])


def _watches(monitor: Submission, namespace: str) -> bool:
    reach = monitor.source.node["spec"]["namespaceSelector"]
    names = [one.text for one in reach["matchNames"]] or [monitor.namespace]
    return reach["any"].value is True or any(may_share_namespace(name, namespace) for name in names)


_MONITOR = """\
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  endpoints: [{port: %s}]
"""
_SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: web, labels: {app: web}}
spec: {ports: [{name: http, port: 80}]}
"""

RULE = Rule(
    id="wiring/monitor-target",
    severity="warning",
    summary="A ServiceMonitor that selects no Service, or a monitor whose port name nothing has",
    explanation="A ServiceMonitor selects Services by their own labels, in its own namespace unless it names others, "
    "and takes a port by its name. With no target there are no metrics, and no alert that rests on them will fire.",
    example=Example("k8s/monitor.yaml", _MONITOR % "metrics", _MONITOR % "http", {"k8s/service.yaml": _SERVICE}),
    check=check,
)

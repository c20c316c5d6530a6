from collections.abc import Iterator

from assertions.names import nearest
from policies.model.pod_ports import PodPorts
from policies.model.repository import Model
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import APPLICATION, all_pods, dead_probes, finding, offered, places_of, probed


def check(model: Model) -> Iterator[Finding]:
    return joined(found for pod in all_pods(model) if pod.probes for found in (*_closed(pod), *_unnamed(pod)))


def _closed(pod: PodPorts) -> Iterator[Finding]:
    subject = pod.pods.workload.subject
    for port, certainty in dead_probes(pod).items():
        probes = [one for one in pod.probes if one.port == port]
        targets = [one for one in pod.targets if one.port == port]
        instead, places = offered(pod)
        others = "".join(f" and {name}" for name in dict.fromkeys(one.service.subject for one in targets))
        fix = f"Point the probes{others} at the port that it listens on, or make it listen on {port}."
        yield finding(
            f"{subject} is probed on port {port}, but {instead}, so {probes[0].effect}",
            fix if pod.listeners or (certainty != "error" and pod.declared) else "Remove the probe, or use `exec`.",
            subject,
            (*places_of([*probes, *targets]), *places),
            certainty,
        )


def _unnamed(pod: PodPorts) -> Iterator[Finding]:
    """The kubelet looks for the name in the probe's own container, and ignores a liveness probe that it cannot make."""
    by_name = grouped(((id(one.container), one.written.text), one) for one in pod.probes if one.port is None)
    for (_, name), probes in by_name.items():
        ports, subject = list(probes[0].container["ports"]), pod.pods.workload.subject
        names = [one["name"].text for one in ports if one["name"].text]
        near = nearest(name, names) or (names[0] if len(names) == 1 else None)
        blocks = any(one.kind != "livenessProbe" for one in probes)
        targets = [one for one in pod.targets if one.port is None and one.written.text == name]
        yield finding(
            f"{subject} is probed on the port `{name}`, and the container `{probes[0].container['name'].text}` has no "
            f"port of that name, so {'the pods will never be Ready' if blocks else 'the probe will never be made'}",
            f"Did you mean `{near}`?" if near else f"Name one of its `ports` `{name}`, or give the number.",
            subject,
            (*places_of([*probes, *targets]), *(one.at.labelled("the container's port") for one in ports[:3])),
            "error" if blocks else "warning",
        )


RULE = Rule(
    id="wiring/probe-port",
    severity="error",
    summary="A probe of a port that nothing listens on, or of a name that its container lacks",
    explanation="The port is worked out from the container's command, its variables and its code; `containerPort` and "
    "`EXPOSE` open nothing. It is a warning when some container of the pod may listen on more than the gate can see. "
    "A Service on the same wrong port is part of this finding.",
    example=Example(
        "k8s/web.yaml", probed("path: /healthz, port: 8080"), probed("path: /healthz, port: 8000"), APPLICATION
    ),
    check=check,
)

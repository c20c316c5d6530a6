from collections.abc import Iterator

from assertions.names import nearest
from policies.model.pod_ports import Certainty, PodPorts, Target
from policies.model.repository import Model
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._containers import joined
from policies.rules.wiring._ports import APPLICATION, SERVICE, all_pods, finding, offered, places_of


def check(model: Model) -> Iterator[Finding]:
    return joined(_findings(model))


def _findings(model: Model) -> Iterator[Finding]:
    pairs = ((pod, target) for pod in all_pods(model) for target in pod.targets)
    by_entry = grouped(((id(target.service), target.entry.path), (pod, target)) for pod, target in pairs)
    for alike in by_entry.values():
        pod, target = alike[0]
        verdicts = [_deadness(*one) for one in alike]
        # A Service may pick several workloads, each for another of its ports.
        if all(verdicts) and len(alike) == len(pod.topology.pods_of(target.service)):
            yield from _finding(pod, target, "warning" if "warning" in verdicts else "error")


def _deadness(pod: PodPorts, target: Target) -> Certainty | None:
    """A port that is probed too is either alive, or the finding of `probe-port`."""
    if target.port is None:
        is_probed = any(one.port is None and one.written.text == target.written.text for one in pod.probes)
        return None if is_probed or pod.has_injected_sidecar or target.written.text in pod.pods.ports else "error"
    return None if any(one.port == target.port for one in pod.probes) else pod.deadness(target.port)


def _finding(pod: PodPorts, target: Target, certainty: Certainty) -> Iterator[Finding]:
    siblings = [one for one in pod.targets if one.service is target.service]
    known = [one.port for one in pod.listeners if one.port and not one.loopback]
    offers = known or [one["containerPort"].value for one in pod.declared]
    unreached = [port for port in offers if all(one.port != port for one in pod.targets)]
    if not unreached and any(one.port in offers for one in siblings):
        return  # a spare port beside those that work, as for metrics that are switched off
    service, workload = target.service.subject, pod.pods.workload.subject
    if target.port is None:
        yield _unnamed(pod, target, certainty)
        return
    instead, places = offered(pod)
    default = "" if target.entry["targetPort"].value else ", as it has no `targetPort`"
    right = next(iter(unreached or offers), "the port that it listens on")
    yield finding(
        f"{service} sends requests to port {target.port} of {workload}{default}, but {instead}, "
        "so they will be refused",
        f"Set {'`containerPort`' if target.declared else '`targetPort`'} to {right}.",
        service,
        (*places_of([one for one in pod.targets if one.port == target.port]), *places),
        certainty,
    )


def _unnamed(pod: PodPorts, target: Target, certainty: Certainty) -> Finding:
    name, names = target.written.text, [one["name"].text for one in pod.declared if one["name"].text]
    near = nearest(name, names) or (names[0] if len(names) == 1 else None)
    return finding(
        f"{target.service.subject} sends requests to the port `{name}`, and no container of "
        f"{pod.pods.workload.subject} has a port of that name, so they will find no endpoint",
        f"Did you mean `{near}`?" if near else f"Name one of the container's `ports` `{name}`, or give the number.",
        target.service.subject,
        (target.written.at, *(one.at.labelled("a container's port") for one in pod.declared[:3])),
        certainty,
    )


RULE = Rule(
    id="wiring/target-port",
    severity="error",
    summary="A Service that sends requests to a port that its pods do not listen on",
    explanation="Without a `targetPort`, a Service uses its own `port`. A name stands for the `containerPort` that has "
    "it. Where the process is not known, a port that the pod neither declares, probes nor mentions is a warning. A "
    "spare port is let be when the Service's others reach all that the pods offer.",
    example=Example(
        "k8s/service.yaml",
        SERVICE % "port: 80",
        SERVICE % "port: 80, targetPort: 8000",
        {**APPLICATION, "k8s/web.yaml": example_deployment("image: web:1")},
    ),
    check=check,
)

from collections.abc import Iterator

from policies.model.image_name import ImageName
from policies.model.likeness import Likeness, likeness
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, target_ports
from policies.patterns import lazy_pattern
from policies.rule import Example, Finding, Rule, Severity, example_deployment

_SERVES_NOTHING = lazy_pattern(r"\b(?:celery|sidekiq|rq|dramatiq|huey|arq|worker|beat|consumer|scheduler|cron)\b(?!-)")


def check(model: Model) -> Iterator[Finding]:
    for topology in model.topologies:
        for service in topology.services:
            picked = topology.pods_of(service)
            # A headless Service is often meant to find the members of a cluster, whatever they run.
            if picked[1:] and service.source.node["spec"]["clusterIP"].text != "None" and not topology.rivals(service):
                yield from _strays(model, topology, service, picked)


def _strays(model: Model, topology: Topology, service: Submission, picked: list[Pods]) -> Iterator[Finding]:
    ports = target_ports(service)
    lasting = [pods for pods in picked if not pods.runs_to_completion]
    serving = [pods for pods in lasting if pods.ports & ports]
    serving = serving or [pods for pods in lasting if likeness(pods.workload.name, service.name) >= Likeness.ALIKE]
    # A pod that lacks a named port is no endpoint.
    if not serving or not any(port.isdigit() for port in ports):
        return
    meant = next((pods for pods in serving if pods.workload.name == service.name), serving[0])
    for pods in picked:
        is_another = pods is not meant and not topology.rivals(pods.workload)
        if is_another and (severity := _severity(model, topology, pods, meant, ports)):
            when = "while they run, " if pods.runs_to_completion else ""
            yield Finding(
                f"{service.subject} is for {meant.workload.subject}, and also selects the pods of "
                f"{pods.workload.subject}, so {when}a share of its connections will go to those and fail",
                f"Give the two different labels, and select one that only {meant.workload.subject} has.",
                service.subject,
                (
                    pods.template["metadata"]["labels"].key_at,
                    service.source.node["spec"]["selector"].key_at.labelled("selects both"),
                    meant.template["metadata"]["labels"].key_at.labelled("the pods that serve it"),
                ),
                severity,
            )


def _severity(model: Model, topology: Topology, pods: Pods, meant: Pods, ports: set[str]) -> Severity | None:
    node = pods.workload.source.node
    is_test = "test" in node["metadata"]["annotations"]["helm.sh/hook"].text
    if is_test or node["spec"]["replicas"].value == 0 or _launch(pods) == _launch(meant):
        return None
    if pods.runs_to_completion:
        return None if any(one["readinessProbe"] for one in pods.containers) else "warning"
    if pods.ports & ports or _may_listen(model, topology, pods, ports):
        return None
    words = " ".join((pods.workload.name, *(word for _, *words in _launch(pods) for word in words)))
    is_another_program = bool(pods.ports) and _launch(pods)[0][0] != _launch(meant)[0][0]
    return "error" if is_another_program or _SERVES_NOTHING.search(words) else "warning"


def _launch(pods: Pods) -> list[tuple[str, ...]]:
    """A canary differs from its original in no more than the image's tag."""
    return [
        (ImageName.parse(one["image"].text).repository, *(word.text for word in (*one["command"], *one["args"])))
        for one in pods.containers
    ] or [("",)]


def _may_listen(model: Model, topology: Topology, pods: Pods, ports: set[str]) -> bool:
    own = set(map(id, topology.processes_of(pods.workload)))
    heard = {str(one.port) for serving in model.servings if id(serving.process) in own for one in serving.listeners}
    probes = (one[key] for one in pods.containers for key in ("readinessProbe", "livenessProbe"))
    probed = {probe[how]["port"].text for probe in probes for how in ("httpGet", "tcpSocket", "grpc")}
    return not ports.isdisjoint(heard | probed)


_WORKER = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %s}}
    spec:
      containers: [{name: worker, image: "web:1", command: [celery, worker]}]
"""
_SERVED = example_deployment("image: web:1, ports: [{containerPort: 80}]") + (
    "---\napiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}, ports: [{port: 80}]}\n"
)

RULE = Rule(
    id="wiring/stray-endpoints",
    severity="error",
    summary="A Service that also selects the pods of a Job, a worker or another application",
    explanation="Every ready pod with the labels is an endpoint, whether or not it listens, so some connections are "
    "refused. A canary of the same program is not reported, nor a pod that a named `targetPort` leaves out.",
    example=Example("k8s/worker.yaml", _WORKER % ("web", "web"), _WORKER % ("jobs", "jobs"), {"k8s/web.yaml": _SERVED}),
    check=check,
)

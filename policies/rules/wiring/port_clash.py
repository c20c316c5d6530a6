from collections.abc import Iterator

from policies.model.node import Node
from policies.model.pod_ports import PodPorts, container_of
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.topology import grouped
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._ports import APPLICATION, all_pods, finding


def check(model: Model) -> Iterator[Finding]:
    return (found for pod in all_pods(model) if pod.containers[1:] for found in _of_pod(pod))


def _of_pod(pod: PodPorts) -> Iterator[Finding]:
    """A process that is not known is taken at its `containerPort`."""
    claims: list[tuple[int | None, tuple[Node, Node | Value, bool]]] = []
    for serving in pod.servings:
        container = container_of(serving.process)
        for one in (one for one in serving.listeners if one.port and one.is_sure and not one.loopback):
            claims.append((one.port, (container, one.source, not (one.is_presumed or serving.process.inferred))))
        # With several ports, it may be declaring its neighbour's too, so that a Service can name them in one place.
        if not serving.listeners and serving.has_other_listeners and not container["ports"][1]:
            own = (one["containerPort"] for one in container["ports"] if one["protocol"].text in ("", "TCP"))
            claims += ((one.value, (container, one, False)) for one in own if type(one.value) is int)
    for port, alike in grouped(claims).items():
        by_name = {container["name"].text: (container, source, is_sure) for container, source, is_sure in alike}
        if len(by_name) > 1:
            first, second, *_ = by_name
            yield finding(
                f"the containers `{first}` and `{second}` of {pod.pods.workload.subject} both take port {port}, and a "
                "pod has one network, so the later one will fail with `address already in use`",
                "Make one of them listen on another port.",
                pod.pods.workload.subject,
                (at for container, source, _ in reversed(by_name.values()) for at in (container["name"].at, source.at)),
                "error" if sum(is_sure for _, _, is_sure in by_name.values()) > 1 else "warning",
            )


_TWO = example_deployment("image: web:1}, {name: admin, image: web:1, env: [{name: UVICORN_PORT, value: '%d'}]")

RULE = Rule(
    id="wiring/port-clash",
    severity="error",
    summary="Two containers of one pod that listen on the same port",
    explanation="It is a warning when a process is not known, and only its `containerPort` says so.",
    example=Example("k8s/web.yaml", _TWO % 8000, _TWO % 8001, APPLICATION),
    check=check,
)

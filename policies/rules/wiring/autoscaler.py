from collections.abc import Iterator

from policies.apiserver.nested import at
from policies.model.node import Node
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Topology, may_share_namespace, pods_made_by
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._outside import Outside, is_filled_in


def check(model: Model) -> Iterator[Finding]:
    outside = Outside(model)
    for topology in model.topologies:
        is_deployed = topology.destination.environment.is_deployed
        for scaler, target, _ in topology.scalers:
            if not target or topology.rivals(target):
                continue
            named, first = scaler.source.node["spec"]["scaleTargetRef"], topology.scalers_of(target)[0].source
            if target.kind == "DaemonSet":
                message = f"{scaler.subject} targets {target.subject}, which has no replicas, so it will scale nothing"
                yield Finding(message, "Remove it, or target a Deployment.", scaler.subject, (named["kind"].at,))
            elif first.subject != scaler.subject and is_deployed and not _is_handed_over(first, scaler):
                yield Finding(
                    f"{scaler.subject} and {first.subject} both target {target.subject}, so neither will scale it",
                    "Put all the metrics in one of them, and remove the other.",
                    scaler.subject,
                    (named["name"].at, first.source.node["spec"]["scaleTargetRef"]["name"].at.labelled("the other")),
                )
            elif finding := next(_unmeasured(topology, scaler, target), None):
                yield from () if _may_get_requests(topology, outside, target) else (finding,)


def _unmeasured(topology: Topology, scaler: Submission, target: Submission) -> Iterator[Finding]:
    pods = pods_made_by(target)
    if not pods or pods.template["spec"]["resources"]:
        return
    for resource, only, written in _utilisations(scaler):
        for container in (one for one in pods.containers if only in ("", one["name"].text)):
            resources = container["resources"]
            is_given = resources["requests"][resource] or resources["limits"][resource]  # a limit is its default
            if not is_given and not is_filled_in(topology, resources.value, resource):
                yield Finding(
                    f"{scaler.subject} scales on a percentage of requested {resource}, and the container "
                    f"`{container['name'].text}` of {target.subject} requests none, so it cannot scale on that",
                    f"Set `resources.requests.{resource}` on every container of the pod.",
                    scaler.subject,
                    (container["name"].at, written.at.labelled("the metric")),
                    "error" if topology.destination.environment.is_deployed else "warning",
                )


def _utilisations(scaler: Submission) -> Iterator[tuple[str, str, Node]]:
    """Each resource that is measured against requests, with the one container that counts, if it is not all."""
    spec = scaler.source.node["spec"]
    if scaler.kind == "HorizontalPodAutoscaler" and not spec["metrics"].value:
        yield "cpu", "", spec["targetCPUUtilizationPercentage"] or spec["scaleTargetRef"]["name"]
    for metric in (one["resource"] or one["containerResource"] for one in spec["metrics"]):
        if metric["target"]["averageUtilization"] and not metric["target"]["averageValue"]:
            yield metric["name"].text, metric["container"].text, metric["name"]
    for trigger in (one for one in spec["triggers"] if one["type"].text in ("cpu", "memory")):
        if (trigger["metricType"] or trigger["metadata"]["type"]).text == "Utilization":
            yield trigger["type"].text, trigger["metadata"]["containerName"].text, trigger["type"]


def _may_get_requests(topology: Topology, outside: Outside, target: Submission) -> bool:
    beside = (one.source for _, one in outside.beside(topology, target, "LimitRange"))
    held = (one for one in topology.destination.standing.get("LimitRange", ()))
    ranges = (one for one in (*held, *beside) if may_share_namespace(one.namespace, target.namespace))
    limits = (limit for one in ranges for limit in one.node["spec"]["limits"] if limit["type"].text == "Container")
    return any(limit[key] for limit in limits for key in ("default", "defaultRequest", "max", "min")) or any(
        at(one.source.node.value, "spec", "targetRef", "name") == target.name
        for one in topology.of_kind("VerticalPodAutoscaler", "autoscaling.k8s.io")
    )


def _is_handed_over(*scalers: Submission) -> bool:
    annotations = (one.source.node["metadata"]["annotations"] for one in scalers)
    return any("scaledobject.keda.sh/transfer-hpa-ownership" in one for one in annotations)


_SCALER = """\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]
"""

RULE = Rule(
    id="wiring/autoscaler",
    severity="error",
    summary="An autoscaler that cannot measure or scale its target",
    explanation="Utilisation is a share of what the containers request, so one container with no request leaves the "
    "metric unknown. A limit or a LimitRange supplies a request. Two autoscalers on one workload stop each other, and "
    "a DaemonSet cannot be scaled.",
    example=Example(
        "k8s/web.yaml",
        example_deployment("image: web:1"),
        example_deployment("image: web:1, resources: {requests: {cpu: 100m}}"),
        {"k8s/scaler.yaml": _SCALER, "gate.yaml": "environments:\n  production: {manifests: [k8s]}\n"},
    ),
    check=check,
)

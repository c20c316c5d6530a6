from collections.abc import Iterator

from policies.model.node import Node
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.model.topology import Pods, Topology, selector_of
from policies.rule import Example, Finding, Rule, example_deployment
from policies.rules.wiring._outside import is_filled_in
from policies.wording import counted

_HANGS = "so no pod can be evicted, and every drain of their nodes will hang"


def check(model: Model) -> Iterator[Finding]:
    for topology in model.topologies:
        covering: dict[int, Submission] = {}
        for budget in topology.of_kind("PodDisruptionBudget", "policy"):
            selector = budget.source.node["spec"]["selector"]
            if not selector or is_filled_in(topology, selector.value):
                continue
            picked = topology.picked(selector_of(selector), budget.namespace)
            picked = [pods for pods in picked if not pods.runs_to_completion]
            for pods in picked if topology.destination.environment.is_deployed else ():
                if (other := covering.setdefault(id(pods), budget)).name != budget.name:
                    yield Finding(
                        f"{budget.subject} and {other.subject} both cover {pods.workload.subject}, {_HANGS}",
                        "Narrow the selectors, so that each pod has one budget.",
                        budget.subject,
                        (selector.key_at, other.source.node["spec"]["selector"].key_at.labelled("the other")),
                    )
            if picked:
                yield from _too_strict(topology, budget, picked)


def _too_strict(topology: Topology, budget: Submission, picked: list[Pods]) -> Iterator[Finding]:
    spec = budget.source.node["spec"]
    counts = [topology.fewest_replicas(pods.workload) for pods in picked]
    total = None if any(count is None for count, _ in counts) else sum(count or 0 for count, _ in counts)
    if total == 0:
        return
    if (limit := spec["maxUnavailable"]).text in ("0", "0%") or (limit := spec["minAvailable"]).text == "100%":
        message = f"{budget.subject} has `{limit.path[-1]}: {limit.text}`, {_HANGS}"
        yield Finding(message, "Use `maxUnavailable: 1`.", budget.subject, (limit.at,))
    elif total and (needed := _needed(limit, total)) >= total:
        yield Finding(
            f"{budget.subject} keeps {counted(needed, 'pod')} available, and as few as {total} will run, {_HANGS}",
            "Run more replicas, or use `maxUnavailable: 1`.",
            budget.subject,
            (limit.at, counts[0][1].at.labelled("the number of pods")),
        )


def _needed(least: Node, total: int) -> int:
    """A percentage is rounded up."""
    number = least.text.removesuffix("%")
    if not number.isdecimal() or len(number) > 9:
        return 0
    return -(-int(number) * total // 100) if least.text.endswith("%") else int(number)


_BUDGET = """\
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: %d, selector: {matchLabels: {app: web}}}
"""

RULE = Rule(
    id="wiring/drain-blocked",
    severity="warning",
    summary="A PodDisruptionBudget that forbids every eviction",
    explanation="The deploy works, and the next node upgrade or scale-down hangs. The number of pods is `replicas`, or "
    "an autoscaler's minimum. A pod under two budgets cannot be evicted either.",
    example=Example(
        "k8s/budget.yaml", _BUDGET % 2, _BUDGET % 1, {"k8s/web.yaml": example_deployment("image: web:1", 2)}
    ),
    check=check,
)

"""What an object asks of its namespace: for good, and for a while during a rollout or a run."""

from collections import Counter
from typing import Literal, NamedTuple

from policies.apiserver.nested import as_mapping, at
from policies.apiserver.pods import HOOK_ANNOTATIONS
from policies.apiserver.usage import Amounts, claim_usage, counted, pod_usage, service_usage, times
from policies.model.submission import Destination, Object, Submission


class Demand(NamedTuple):
    submission: Submission
    objects: Amounts  # for all but its Pods
    pod: Submission | None = None  # as admitted
    replicas: int = 0  # the least that run all the time
    extra: int = 0  # Pods that come on top for a while
    occasion: Literal["rollout", "run"] = "run"
    needed: int = 1  # of those, how many must fit at once; none, if a rollout may stop an old Pod first

    @property
    def pod_spec(self) -> Object:
        return self.pod.value["spec"] if self.pod else {}

    def of_pods(self, count: int) -> Amounts:
        return times(pod_usage(self.pod_spec), count) if self.pod else Counter()


def demand_of(destination: Destination, submission: Submission, autoscaled: dict[tuple[str, str], int]) -> Demand:
    """`autoscaled` holds each HPA's least replicas, by its target's kind and name."""
    value, kind = submission.value, submission.kind
    spec = as_mapping(value.get("spec"))
    resource = destination.resources.get((submission.api_version, kind))
    is_hook = any(key in as_mapping(at(value, "metadata", "annotations")) for key in HOOK_ANNOTATIONS)
    is_pod = (submission.api_version, kind) == ("v1", "Pod")
    objects = counted(resource[0], submission.group) if resource and not is_pod and not is_hook else Counter()
    if submission.api_version == "v1" and kind in ("Service", "PersistentVolumeClaim"):
        objects += service_usage(value) if kind == "Service" else claim_usage(value)
    made = submission if is_pod else submission.pod or _referenced_pod(destination, submission, spec)
    if not made or not made.is_decoded or "spec" not in made.value:
        return Demand(submission, objects)
    pod = destination.admitted(made)
    if kind in ("Job", "CronJob") or (is_pod and (is_hook or spec.get("restartPolicy") != "Always")):
        return Demand(submission, objects, pod, extra=0 if spec.get("suspend") else 1)
    # A DaemonSet has a Pod on each node, and there is at least one node.
    replicas = _count(spec.get("replicas", 1), 1, rounds_up=True)
    replicas = max(replicas, autoscaled.get((kind, submission.name), 0)) if replicas else 0
    for claim in spec.get("volumeClaimTemplates", ()) if kind == "StatefulSet" else ():
        objects += times(counted("persistentvolumeclaims", "") + claim_usage(claim), replicas)
    surge, unavailable = _pace(kind, spec, replicas)
    surge = min(surge, replicas)
    needed = surge if "blueGreen" in as_mapping(spec.get("strategy")) else int(not unavailable)
    return Demand(submission, objects, pod, replicas, surge, "rollout", needed)


def _referenced_pod(destination: Destination, rollout: Submission, spec: Object) -> Submission | None:
    named = as_mapping(spec.get("workloadRef"))
    found = destination.standing_named(str(named.get("kind")), rollout.namespace, str(named.get("name")))
    return destination.server.take(found).pod if found else None


def autoscaled_in(submissions: list[Submission]) -> dict[tuple[str, str], int]:
    specs = (one.value.get("spec", {}) for one in submissions if one.kind == "HorizontalPodAutoscaler")
    targets = ((spec.get("scaleTargetRef", {}), spec.get("minReplicas", 1)) for spec in specs)
    return {(target.get("kind", ""), target.get("name", "")): least for target, least in targets}


def _pace(kind: str, spec: Object, replicas: int) -> tuple[int, int]:
    """How many Pods a rollout adds, and how many it may take away first."""
    strategy = as_mapping(spec.get("updateStrategy" if kind == "DaemonSet" else "strategy"))
    if "blueGreen" in strategy:
        return replicas, 0
    if kind not in ("Deployment", "DaemonSet", "Rollout") or not strategy.keys() & {"rollingUpdate", "canary"}:
        return 0, 0
    pace = as_mapping(strategy.get("rollingUpdate") or strategy.get("canary"))
    surge = _count(pace.get("maxSurge", "25%"), replicas, rounds_up=True)
    return surge, _count(pace.get("maxUnavailable", "25%"), replicas, rounds_up=kind == "DaemonSet")


def _count(value: object, whole: int, rounds_up: bool) -> int:
    if isinstance(value, str) and value.removesuffix("%").isdecimal() and value.endswith("%"):
        return (int(value[:-1]) * whole + 99 * rounds_up) // 100
    return max(value, 0) if isinstance(value, int) else 1

from collections import Counter
from collections.abc import Iterator

from policies.apiserver.demand import Demand, autoscaled_in, demand_of
from policies.apiserver.pods import containers_of
from policies.apiserver.quantity import spelt_like
from policies.apiserver.usage import MUST_BE_STATED, Amounts, amounts, is_in_scope
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.source import Location
from policies.model.submission import Destination, Submission
from policies.rule import Example, Finding, Gap, Rule, example_deployment
from policies.rules.policy._refusals import apart, predicted, refused, undecided, unplaced

_MOST_SHOWN = 5


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from apart(model, "ResourceQuota")
    for destination in (one for one in model.destinations if "ResourceQuota" in one.standing):
        by_namespace: dict[str, list[Submission]] = {}
        for submission in destination.submissions:
            if submission.is_decoded and not submission.is_fragment:
                by_namespace.setdefault(submission.namespace, []).append(submission)
        yield from unplaced(destination, "ResourceQuota")
        for namespace, submissions in by_namespace.items():
            if quotas := list(destination.standing_in("ResourceQuota", namespace)):
                autoscaled = autoscaled_in(submissions)
                distinct = {(one.group, one.subject): one for one in submissions}.values()
                demands = [demand_of(destination, one, autoscaled) for one in distinct]
                for quota in quotas:
                    yield from _Quota(destination, quota).judge(demands)


class _Quota:
    def __init__(self, destination: Destination, quota: KubeObject) -> None:
        self._destination, self._quota = destination, quota
        self._spec = destination.stored(quota).get("spec", {})
        self._hard = amounts(self._spec.get("hard", {}))

    def judge(self, demands: list[Demand]) -> Iterator[Finding | Gap]:
        counted = [one for one in demands if one.pod and is_in_scope(self._spec, one.pod_spec)]
        for demand in counted:
            unknown = [path for path in demand.submission.unknown if {"resources", "replicas"}.intersection(path)]
            yield from [undecided(demand.submission, self._quota.subject)] if unknown else self._unstated(demand)
        shares = [(demand, self._share(demand)) for demand in demands]
        others = self._used_by_others()
        total: Amounts = Counter(others)
        for _, share in shares:
            total.update(share)
        if over := [name for name in self._hard if total[name] > max(self._hard[name], others[name])]:
            yield self._exceeded(over, total, shares, others)
            return
        for demand in (one for one in counted if one.extra):
            yield from self._no_room(demand, total)

    def _share(self, demand: Demand) -> Amounts:
        pods = demand.of_pods(demand.replicas) if is_in_scope(self._spec, demand.pod_spec) else Counter()
        return pods + (demand.objects if is_in_scope(self._spec, None) else Counter())

    def _used_by_others(self) -> Amounts:
        """Only a live cluster says: what is in use, less what this environment's present objects hold."""
        destination, namespace = self._destination, self._quota.namespace
        if destination.cluster.origin != "live":  # an exported quota's `used` holds this environment's own Pods too
            return Counter()
        held = (one for one in destination.cluster.own if one.subject == self._quota.subject)
        used = amounts(next((one.node["status"]["used"].value or {} for one in held if one.namespace == namespace), {}))
        for present in (one for one in destination.cluster.current if used and one.namespace == namespace):
            demand = demand_of(destination, destination.server.take(present), {})
            running = (present.node["status"][key].value for key in ("replicas", "currentNumberScheduled", "active"))
            count = max([demand.replicas, *(number for number in running if isinstance(number, int))])
            used -= self._share(demand._replace(replicas=count))
        # Objects that are only counted cannot be told from this environment's own.
        return Counter({name: amount for name, amount in used.items() if _is_measured(name)})

    def _unstated(self, demand: Demand) -> Iterator[Finding]:
        pod, wanted = demand.pod, dict.fromkeys(MUST_BE_STATED[name] for name in self._hard if name in MUST_BE_STATED)
        if not pod or demand.pod_spec.get("resources"):  # resources for the Pod as a whole will do
            return
        for at, container in containers_of(demand.pod_spec):
            resources = container.get("resources", {})
            if lacking := [f"`{side}.{name}`" for side, name in wanted if name not in resources.get(side, {})]:
                yield Finding(
                    f"{refused(pod)} {self._quota.subject}: the container `{container.get('name')}` does not state "
                    + ", ".join(lacking),
                    "Add that under the container's `resources`, or give the namespace a LimitRange with defaults.",
                    pod.subject,
                    (pod.written((*at, "resources")).at, self._quota.node["spec"]["hard"].at.labelled("the quota")),
                    about=predicted(pod),
                )

    def _exceeded(
        self, over: list[str], total: Amounts, shares: list[tuple[Demand, Amounts]], others: Amounts
    ) -> Finding:
        name = over[0]
        largest = sorted((one for one in shares if one[1][name]), key=lambda one: -one[1][name])[:_MOST_SHOWN]
        places = (_place(one).labelled(f"{one.submission.subject}: {self._shown(name, s)}") for one, s in largest)
        needs = "; ".join(f"`{one}` comes to {self._against(one, total)}" for one in over)
        note = f", with {self._shown(name, others)} in use by others" if others[name] else ""
        return Finding(
            f"the environment does not fit {self._quota.subject}, so some of it will be refused: {needs}{note}",
            f"{'Lower the replicas or what each asks for' if largest[0][0].pod else 'Ask for less'}, "
            "or have the quota raised.",
            self._quota.subject,
            (*places, *map(self._limit_at, over)),
        )

    def _no_room(self, demand: Demand, total: Amounts) -> Iterator[Finding]:
        for count in dict.fromkeys((demand.needed, demand.extra)):
            added = demand.of_pods(count)
            peak = total + added
            if not (over := [name for name in self._hard if added[name] and peak[name] > self._hard[name]]):
                continue
            subject, is_stuck = demand.submission.subject, count == demand.needed
            if demand.occasion == "rollout":
                outcome = "hang" if is_stuck else "have Pods refused until old ones stop"
                effect = f"a rollout of {subject} will {outcome}"
                fix = "Have the quota raised, or let it stop a Pod first: `maxSurge: 0, maxUnavailable: 1`."
            else:
                effect = f"{subject} cannot start beside the other workloads"
                fix = "Have the quota raised, or ask for less."
            yield Finding(
                f"{effect}: with {count} more Pod{'s' * (count > 1)}, `{over[0]}` comes to "
                f"{self._against(over[0], peak)} in {self._quota.subject}",
                fix,
                subject,
                (_place(demand), self._limit_at(over[0])),
                "error" if is_stuck else "warning",
            )
            return

    def _against(self, name: str, usage: Amounts) -> str:
        return f"{self._shown(name, usage)} of {self._spec['hard'][name]}"

    def _shown(self, name: str, usage: Amounts) -> str:
        return spelt_like(usage[name], self._spec["hard"][name])

    def _limit_at(self, name: str) -> Location:
        return self._quota.node["spec"]["hard"][name].at.labelled("the quota")


def _is_measured(name: str) -> bool:
    return name in ("pods", "count/pods") or not (name.startswith("count/") or name in ("secrets", "configmaps"))


def _place(demand: Demand) -> Location:
    node = demand.submission.source.node
    return (node["spec"]["replicas"] or node["metadata"]["name"]).at


_CONTAINER = "image: web:1, resources: {requests: {cpu: 1}}"
_QUOTA = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: compute}\nspec:\n  hard: {requests.cpu: 3}\n"

RULE = Rule(
    id="policy/quota",
    severity="error",
    summary="An environment, a rollout or a Job that does not fit a ResourceQuota",
    explanation="The workload is accepted, and Pods past the quota are refused later. A rollout needs room for its "
    "surge: with three replicas or fewer the default strategy stops no old Pod first, so a full quota makes it hang.",
    example=Example(
        "k8s/web.yaml", example_deployment(_CONTAINER, 3), example_deployment(_CONTAINER, 2), {"k8s/quota.yaml": _QUOTA}
    ),
    check=check,
)

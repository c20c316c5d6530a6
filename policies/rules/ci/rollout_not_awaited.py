from collections.abc import Iterator

from policies.model.delivery import Deliveries, Rollout, Workload
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.symbols import changes_each_run, spelled
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared
from policies.rules.ci._deliveries import covers, may_be, parts, precedes
from policies.rules.ci._targets import misses
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    deliveries = model.deliveries
    forward = (one for one in deliveries.rollouts if not shared.is_rollback(one.when))
    left = [(one, own) for one in forward if not one.waits and (own := _left_alone(deliveries, one))]
    reported = {miss.when.job.at for miss in misses(model)} if left else set()
    for rollout, workloads in reversed(left):
        if rollout.job.at in reported or rollout.at in reported:
            continue
        reported |= {rollout.job.at, rollout.at}
        first, others = workloads[0], [one for one in deliveries.waits if precedes(rollout.when, one.when)]
        subjects = some_of((one.subject if one.name != UNKNOWN else "the rollout" for one in workloads), 3)
        wait = f"kubectl rollout status {first.kind.lower()}/{first.name} --timeout=5m"
        yield Finding(
            spelled(
                f"nothing waits for {subjects} after {shared.called(rollout.when)}"
                ", so the job passes even if the new pods never start"
            ),
            "Add `--wait`, or `--atomic`." if rollout.verb == "helm" else spelled(f"Follow it with `{wait}`."),
            f"job {rollout.job.id}",
            (*rollout.when.places, *(one.when.at.labelled("waits for something else") for one in others[:1])),
        )


def _left_alone(deliveries: Deliveries, rollout: Rollout) -> list[Workload]:
    """Where the job waits at all, one workload stands for all that share its image, and others' images do not count."""
    rolling = [one for one in rollout.workloads if one.kind in shared.ROLLING]
    command = rollout.when.command
    if rollout.verb == "helm" and not rollout.workloads and command and any(map(changes_each_run, command.args)):
        rolling = [Workload("Deployment", UNKNOWN, UNKNOWN)]  # a chart out of sight, which is given the new image
    later = [
        one
        for one in deliveries.waits
        if precedes(rollout.when, one.when)
        and (one.when.job is rollout.job or not shared.is_other_stage(rollout.when, one.when))
    ]
    waiting = (
        one for one in deliveries.rollouts if one.waits and one.job is rollout.job and precedes(rollout.when, one.when)
    )
    if any(one.verb == "other" or any(may_be(a, b) for a in one.workloads for b in rolling) for one in waiting):
        return []
    left = [one for one in rolling if not any(covers(wait, one) for wait in later)]
    is_watched = any(one.when.job is rollout.job and one.target.kind != "Job" for one in deliveries.waits) or later
    if rollout.verb not in ("apply", "helm") or not is_watched:
        return left
    left_ids = set(map(id, left))
    built = [one for one in rollout.images if one.dockerfile or shared.is_new_each_run(one.image)]
    seen = {
        parts(one.image)[0] for one in built if one.workload.kind in shared.ROLLING and id(one.workload) not in left_ids
    }
    unseen = [one.workload for one in built if id(one.workload) in left_ids and parts(one.image)[0] not in seen]
    return unseen if built or any(one.target.kind != "Job" for one in later) else left


_APPLY = "kubectl apply -f k8s"

RULE = Rule(
    "ci/rollout-not-awaited",
    "warning",
    "A job changes a workload and does not wait for its pods",
    "`kubectl apply`, `set image` and `helm upgrade` succeed once the API server has taken the objects. `kubectl "
    "rollout status`, `kubectl wait`, Helm's `--wait` or `--atomic`, `gate verify` and a loop that polls all count, "
    "also in a later job. A `sleep` does not.",
    Example(
        ".github/workflows/deploy.yml",
        shared.script(_APPLY),
        shared.script(_APPLY, "kubectl rollout status deployment/web"),
        shared.WEB,
    ),
    check,
)

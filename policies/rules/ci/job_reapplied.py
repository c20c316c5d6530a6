from collections.abc import Iterator

from policies.model.delivery import Deliveries, Rollout, Workload
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.symbols import changes_each_run
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared


def check(model: Model) -> Iterator[Finding]:
    deliveries = model.deliveries
    for rollout in (one for one in deliveries.rollouts if one.verb == "apply" and one.is_complete):
        for one in rollout.images:
            job = one.workload
            if job.kind != "Job" or not job.source or not _is_still_there(deliveries, rollout, job):
                continue
            is_new = shared.is_new_each_run(one.image)
            is_migration = any(migration.workload is job for migration in deliveries.migrations)
            if is_new or (is_migration and shared.is_floating(shared.parts(one.image)[1])):
                outcome = (
                    "its new image is refused, since a Job's template is immutable" if is_new else "it never runs again"
                )
                yield Finding(
                    f"{job.subject} is still there from the last deploy, so {outcome}",
                    f"Run `kubectl delete job {job.name} --ignore-not-found` first, or put the commit in its name.",
                    job.subject,
                    (*rollout.when.places, job.source.node["metadata"]["name"].at.labelled("the same name each time")),
                    "error" if is_new else "warning",
                )


def _is_still_there(deliveries: Deliveries, rollout: Rollout, job: Workload) -> bool:
    assert job.source
    node = job.source.node
    if UNKNOWN in job.name or changes_each_run(job.namespace) or not node["metadata"]["name"]:
        return False
    deleted = (one.target for one in deliveries.deletions if one.when.pipeline is rollout.when.pipeline)
    is_deleted = any(one.kind in ("Namespace", "all") or shared.may_be(one, job) for one in deleted)
    return not is_deleted and not node["spec"]["ttlSecondsAfterFinished"] and not shared.placeholder_of(job.name)


_JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: seed}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: seed, image: "example.com/web:$GITHUB_SHA"}]}}}
"""
_APPLY = "envsubst < k8s/seed.yaml | kubectl apply -f -"

RULE = Rule(
    "ci/job-reapplied",
    "error",
    "Each deploy applies a Job under the same name, and nothing removes the last one",
    "The first deploy works. The second fails if the image is new, and does nothing if it is the same. A deletion in "
    "the pipeline, `--force`, `generateName` and `ttlSecondsAfterFinished` all make room.",
    Example(
        ".github/workflows/deploy.yml",
        shared.script(_APPLY),
        shared.script("kubectl delete job seed --ignore-not-found", _APPLY),
        {"k8s/seed.yaml": _JOB},
    ),
    check,
)

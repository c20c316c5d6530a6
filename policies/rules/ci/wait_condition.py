from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.ci._deliveries import script

_STATUS = "Use `kubectl rollout status`."
# The conditions that each kind's controller sets, and what to do instead.
_CONDITIONS = {
    "Deployment": ("available progressing replicafailure", _STATUS),
    "StatefulSet": ("", _STATUS),
    "DaemonSet": ("", _STATUS),
    "Job": ("complete failed suspended failuretarget successcriteriamet", "Use `--for=condition=complete`."),
    "Service": ("loadbalancerportserror", "Wait for its workload with `kubectl rollout status`."),
}


def check(model: Model) -> Iterator[Finding]:
    for wait in model.deliveries.waits:
        conditions, fix = _CONDITIONS.get(wait.target.kind, ("", ""))
        if fix and wait.condition and wait.condition not in conditions.split():
            yield Finding(
                f"a {wait.target.kind} never has the condition `{wait.condition}`, so `kubectl wait` times out",
                fix,
                f"job {wait.when.job.id}",
                wait.when.places,
            )


_WAIT = "kubectl wait deployment/web --for=condition="

RULE = Rule(
    "ci/wait-condition",
    "error",
    "`kubectl wait` asks for a condition that the kind never has",
    "`Ready` is a Pod's condition. A Deployment has `Available`, a Job has `Complete`, and a StatefulSet has none.",
    Example(".github/workflows/deploy.yml", script(_WAIT + "ready"), script(_WAIT + "available")),
    check,
)

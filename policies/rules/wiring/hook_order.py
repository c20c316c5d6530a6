from collections.abc import Iterator

from policies.model.references import references
from policies.model.repository import Model
from policies.model.submission import Submission
from policies.rule import Example, Finding, Rule

_NEEDED_TO_START = ("ServiceAccount", "Secret", "ConfigMap", "PersistentVolumeClaim")


def check(model: Model) -> Iterator[Finding]:
    for topology in model.topologies:
        destination = topology.destination
        sources, spec = destination.environment.sources, destination.environment.spec
        is_one_chart = sources and len(sources.charts) == 1 and sources._replace(charts=()).is_empty
        for hook in (pods.workload for pods in topology.pods if is_one_chart and _turn(pods.workload) is not None):
            for reference in (one for one in references(hook) if one.is_fatal and one.kind in _NEEDED_TO_START):
                needed = topology.named(reference.kind, reference.name.text, hook.namespace)
                if not needed or topology.rivals(needed) or destination.holds(needed):
                    continue
                is_late = (turn := _turn(needed)) is None or turn > (_turn(hook) or 0)
                if is_late and needed.subject not in ((spec and spec.existing) or ()):
                    yield Finding(
                        f"{hook.subject} is a pre-install hook, and needs {needed.subject}, which Helm makes only "
                        "after the hook has finished, so a first install will hang until it times out",
                        f"Make {needed.subject} a pre-install hook of a lower `helm.sh/hook-weight`, or run "
                        f"{hook.subject} as `post-install,pre-upgrade`.",
                        hook.subject,
                        (reference.name.at, needed.source.node["metadata"]["name"].at.labelled("made later")),
                    )


def _turn(one: Submission) -> int | None:
    """Its weight among the pre-install hooks, if it is one."""
    annotations = one.source.node["metadata"]["annotations"]
    if "pre-install" not in annotations["helm.sh/hook"].text:
        return None
    weight = annotations["helm.sh/hook-weight"].text
    return int(weight) if weight.removeprefix("-").isdecimal() and len(weight) < 19 else 0


_JOB = """\
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "%s,pre-upgrade"}
spec:
  template:
    spec:
      serviceAccountName: web
      restartPolicy: Never
      containers: [{name: migrate, image: "web:1"}]
"""
_CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/templates/account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: web}\n",
    "gate.yaml": "environments:\n  production:\n    helm: {chart: chart, release: web}\n",
}

RULE = Rule(
    id="wiring/hook-order",
    severity="error",
    summary="A Helm pre-install hook that needs an object which its chart makes later",
    explanation="Helm waits for pre-install hooks before it makes anything else. Upgrades work, since the object is "
    "there by then, so this shows only in a new namespace or cluster.",
    example=Example("chart/templates/migrate.yaml", _JOB % "pre-install", _JOB % "post-install", _CHART),
    check=check,
)

from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.admission._problems import findings


def check(model: Model) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        for workload in (one for one in destination.submissions if one.pod or one.kind == "StatefulSet"):
            from policies.apiserver.validation.offspring import offspring_problems  # only once there is a workload

            yield from findings(destination, workload, offspring_problems(workload, destination.cluster.minors))


_STATEFUL_SET = """\
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: db, image: "postgres:16", volumeMounts: [{name: %s, mountPath: /data}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
"""

RULE = Rule(
    id="wiring/pod-refused",
    severity="error",
    summary="A workload whose Pods, Jobs or claims the API server will refuse",
    explanation="The server checks a template less strictly than what is made of it. `kubectl apply` succeeds, even "
    "as a server-side dry run, and then nothing starts. The reason shows only in the controller's events.",
    example=Example("k8s/db.yaml", _STATEFUL_SET % "pgdata", _STATEFUL_SET % "data"),
    check=check,
)

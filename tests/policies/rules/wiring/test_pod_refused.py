import pytest

from policies.rules.wiring.pod_refused import RULE
from tests.support import checked, places

GOOD = RULE.example.good
CRON_JOB = """
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "@daily"
  jobTemplate:
    metadata: {labels: {team: shop}}
    spec:
      template:
        spec: {restartPolicy: Never, containers: [{name: report, image: "report:1"}]}
"""
ROLLOUT = """
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: orders}
spec:
  template:
    spec:
      containers:
        - {name: app, image: "orders:1", ports: [{containerPort: 8080}]}
"""


def found(text, version=None):
    pin = {"gate.yaml": f'versions: {{kubernetes: "{version}"}}'} if version else {}
    return checked({"k8s/a.yaml": text, **pin}, select=["admission", RULE.id]).findings


@pytest.mark.parametrize(("version", "rule"), [(None, RULE.id), ("1.33", RULE.id), ("1.34", "admission/invalid-value")])
@pytest.mark.parametrize("text", [RULE.example.bad, GOOD.replace("ReadWriteOnce", "RWO")])
def test_a_stateful_sets_template_is_one_error_whoever_refuses_it(text, version, rule):
    assert [(one.rule, one.severity) for one in found(text, version)] == [(rule, "error")]


def test_a_mount_is_shown_beside_the_claim_that_it_misses():
    [finding] = found(RULE.example.bad)
    assert places(finding) == ["k8s/a.yaml:10", "k8s/a.yaml:12"]
    assert finding.message.endswith("there is only `data`, so the server will refuse its Pods")


@pytest.mark.parametrize(("length", "severities"), [(52, []), (53, ["warning"]), (54, ["error"]), (64, ["error"])])
def test_a_stateful_sets_name_must_leave_room_for_the_hash(length, severities):
    text = GOOD.replace("metadata: {name: db}", f"metadata: {{name: {'d' * length}}}")
    assert [one.severity for one in found(text)] == severities


@pytest.mark.parametrize(
    ("good", "old", "new", "made"),
    [
        (CRON_JOB, "team: shop", "team: the shop", "Jobs"),
        (CRON_JOB, '"report:1"', '"report:1 "', "Pods"),
        (ROLLOUT, "8080", "80800", "Pods"),
        (GOOD, "{name: data}", "{name: data, labels: {a: b c}}", "claims"),
        (GOOD, "spec:\n  selector", "spec:\n  serviceName: db.shop\n  selector", "Pods"),
    ],
)
def test_what_is_made_is_refused(good, old, new, made):
    assert found(good) == []
    [finding] = found(good.replace(old, new))
    assert (finding.rule, finding.severity) == (RULE.id, "error")
    assert finding.message.endswith(f"refuse its {made}")

import pytest

from tests.objects import as_yaml, plain, repository, workload
from tests.support import checked


@pytest.mark.parametrize(
    ("resources", "reasons"),
    [
        (["replicasets"], ["it has a say on ReplicaSets, which no dry run makes"]),
        (["replicasets", "deployments"], ["only `--live` can run it; it has a say on Deployment/web"]),
        (["daemonsets"], []),
    ],
)
def test_a_webhook_that_was_not_run_is_listed(resources, reasons):
    rule = {"apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": resources}
    hooks = [{"name": "own.example.com", "rules": [rule]}]
    held = plain("ValidatingWebhookConfiguration", "own", "admissionregistration.k8s.io/v1", webhooks=hooks)
    files = {**repository(workload(), policy={"admission": ["policy"]}), "policy/hook.yaml": as_yaml(held)}
    assert [gap.why for gap in checked(files, select=["policy/refused"]).skipped] == reasons

import pytest

from tests.objects import as_yaml, plain, repository
from tests.support import checked

SERVICE = {"name": "hooks", "namespace": "system", "containerPort": 9443}
HOOKS = plain(
    "MutatingWebhookConfiguration",
    "hooks",
    "admissionregistration.k8s.io/v1",
    webhooks=[{"name": "a.example.com", "clientConfig": {"service": SERVICE}}],
)
OPERATOR = plain("ClusterServiceVersion", "shop.v1", "operators.coreos.com/v1alpha1")


@pytest.mark.parametrize(
    ("files", "severity"),
    [
        ({"config/all.yaml": as_yaml(HOOKS, OPERATOR)}, "warning"),
        ({"config/all.yaml": as_yaml(HOOKS)}, "error"),
        ({"config/all.yaml": as_yaml(plain("ConfigMap", "settings", date={}), OPERATOR)}, "error"),
        (repository(HOOKS, OPERATOR), "error"),
    ],
)
def test_webhooks_that_only_feed_an_olm_bundle_do_not_block(files, severity):
    assert [one.severity for one in checked(files, select=["admission/unknown-field"]).findings] == [severity]

import pytest

from gate.report.excerpts import with_excerpts
from tests.objects import as_yaml, container, plain, pod
from tests.support import checked

VALUE = "hunter2Zq9x"
HEADER = {"httpGet": {"port": 80, "httpHeaders": [{"name": f"Authorization: Bearer {VALUE}123", "value": "x"}]}}


@pytest.mark.parametrize(
    "mistaken",
    [
        plain("Secret", "db", stringData={f"conn={VALUE}": "x"}),
        plain("Secret", "db", stringData={f"db.conn={VALUE}": "x"}),
        plain("ConfigMap", "db", data={f"postgres://app:{VALUE}@db.example.com/shop": "x"}),
        plain("Secret", "db", stringdata={"conn": VALUE}),
        plain("Secret", "db", conn=VALUE),
        plain("ConfigMap", "db", data={f"postgres://app:{VALUE}@db/shop": "x"}),
        plain("ConfigMap", "db", metadata={"labels": {"api-token": f"{VALUE}=="}}),
        pod(containers=[container(livenessProbe=HEADER)]),
        pod(containers=[container(env=[{"name": "DB_PASSWORD", "valeu": VALUE}])]),
        pod(containers=[container(env=[{"name": "PW", "value": VALUE, "valueFrom": {"secretKeyRef": {"key": "a"}}}])]),
    ],
)
def test_a_secret_in_the_wrong_place_is_in_no_message_and_no_excerpt(mistaken):
    report = checked({"k8s/all.yaml": as_yaml(mistaken)}, select=["admission"])
    assert report.findings and VALUE not in with_excerpts(report)


def test_the_object_after_a_secret_is_quoted_in_full():
    text = as_yaml(plain("Secret", "db"), plain("ConfigMap", "settings", data={"workers": 1234}))
    assert "workers: 1234" in with_excerpts(checked({"k8s/all.yaml": text}))

import pytest

from tests.objects import as_yaml, claim, container, plain, repository, workload
from tests.support import checked, places, workflow

RULE = "wiring/missing-reference"


def reading(key, name="db", **reference):
    entry = {"name": "DSN", "valueFrom": {"secretKeyRef": {"name": name, "key": key, **reference}}}
    return workload(pod_spec={"containers": [container(env=[entry])]})


def mounting(kind="Deployment", is_used=True, spec=None, **source):
    mounts = [{"name": "data", "mountPath": "/data"}] if is_used else []
    pod_spec = {"containers": [container(volumeMounts=mounts)], "volumes": [{"name": "data", **source}]}
    return workload(kind, pod_spec=pod_spec, **(spec or {}))


def ingress(port, **annotations):
    spec = {"defaultBackend": {"service": {"name": "web", "port": port}}, "tls": [{"secretName": "web-tls"}]}
    return plain("Ingress", "web", "networking.k8s.io/v1", metadata={"annotations": annotations}, spec=spec)


def external(**spec):
    return plain("ExternalSecret", "db", "external-secrets.io/v1", spec=spec)


def found(*objects, beside=None, **environment):
    return checked({**repository(*objects, **environment), **(beside or {})}, select=[RULE]).findings


def test_an_absent_object_shows_only_when_all_that_exists_is_known():
    assert found(reading("dsn")) == found(reading("dsn"), existing={"Secret/db": []}) == []
    [finding] = found(reading("dsn"), existing={"Secret/dbs": []})
    assert "needs Secret/db," in finding.message and finding.fix.startswith("Did you mean `dbs`?")
    assert places(finding) == ["k8s/all.yaml:21", "gate.yaml:6"]


def test_a_missing_key_names_the_near_one():
    [finding] = found(reading("PG_DSN"), existing={"Secret/db": ["pg-dsn", "user"]})
    assert finding.fix == "Did you mean `pg-dsn`?"
    assert found(reading("PG_DSN", optional=True), existing={"Secret/db": ["pg-dsn"]}) == []


FETCHED, TEMPLATE = [{"secretKey": "user"}], {"data": {"url": "x"}}


@pytest.mark.parametrize(
    ("provider", "has", "lacks"),
    [
        (plain("Secret", "db", stringData={"user": "a"}), "user", "dsn"),
        (plain("Secret", "db"), "anything", None),
        (external(data=FETCHED), "user", "dsn"),
        (external(data=FETCHED, dataFrom=[{"extract": {"key": "db"}}]), "anything", None),
        (external(data=FETCHED, target={"template": TEMPLATE}), "url", "user"),
        (external(data=FETCHED, target={"template": TEMPLATE | {"mergePolicy": "Merge"}}), "user", "dsn"),
        (external(data=FETCHED, target={"name": "db"}) | {"metadata": {"name": "other"}}, "user", "dsn"),
        (plain("SealedSecret", "db", "bitnami.com/v1alpha1", spec={"encryptedData": {"user": "Ag"}}), "user", "dsn"),
        (plain("Certificate", "cert", "cert-manager.io/v1", spec={"secretName": "db"}), "tls.key", "key.pem"),
    ],
)
def test_what_provides_a_secret_gives_its_keys(provider, has, lacks):
    assert found(provider, reading(has), existing={}) == []
    assert len(found(provider, reading(lacks or "other"), existing={})) == bool(lacks)


def test_a_command_provides_what_it_creates():
    steps = workflow(
        "kubectl create secret generic db --from-literal=dsn=$DSN --dry-run=client -o yaml | kubectl apply -f -"
    )
    assert found(reading("dsn"), existing={}, beside=steps) == []


def test_a_job_with_an_account_may_make_the_secret_that_it_is_told_of():
    containers = [container(args=["create", "--secret-name=db"])]
    for account, count in (("default", 0), (None, 1)):
        job = workload("Job", "certgen", {"containers": containers, "serviceAccountName": account})
        assert len(found(job, reading("dsn"), existing={})) == count


def test_an_object_in_another_namespace_is_shown():
    secret = plain("Secret", "db", metadata={"namespace": "data"}, stringData={"dsn": "a"})
    [finding] = found(secret, reading("dsn"), existing={})
    assert finding.fix == "It is made in the namespace `data`, and is needed in `shop`."


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        (workload(pod_spec={"serviceAccountName": "app"}), ["error"]),
        (workload(pod_spec={"serviceAccountName": "default", "priorityClassName": "high"}), []),
        (workload(pod_spec={"imagePullSecrets": [{"name": "pull"}]}), ["warning"]),
        (mounting(configMap={"name": "settings"}), ["error"]),
        (mounting(configMap={"name": "settings"}, is_used=False), []),
        (mounting(secret={"secretName": "tls", "optional": True}), []),
        (mounting("CronJob", projected={"sources": [{"secret": {"name": "tls"}}]}), ["error"]),
        (mounting(persistentVolumeClaim={"claimName": "data"}), ["error"]),
        (
            mounting("StatefulSet", spec={"volumeClaimTemplates": [claim()]}, persistentVolumeClaim={"claimName": "x"}),
            [],
        ),
        (ingress({"number": 80}), ["error", "warning"]),
        (ingress({"name": "use-annotation"}, **{"cert-manager.io/issuer": "acme"}), []),
        (reading("dsn", name="db-${STAGE}"), []),
    ],
)
def test_each_way_to_name_an_object(user, expected):
    assert [finding.severity for finding in found(user, existing={})] == expected


SECRET = as_yaml(plain("Secret", "db", stringData={"dsn": "x"}))


@pytest.mark.parametrize(
    "beside",
    [
        workflow(f"kubectl apply -f - <<EOF\n{SECRET}EOF"),
        {"config/db.yaml": SECRET, **workflow("kubectl apply -n shop -f config/db.yaml -f k8s")},
    ],
)
def test_what_the_deploy_applies_besides_provides_an_object(beside):
    assert found(reading("dsn"), beside=beside, existing={}) == []
    assert len(found(reading("dsn", name="other"), beside=beside, existing={})) == 1


def test_so_does_a_policy_file_and_no_other_file():
    beside = {"policy/db.yaml": SECRET}
    assert found(reading("dsn"), beside=beside, existing={}, policy={"admission": ["policy"]}) == []
    assert len(found(reading("dsn"), beside=beside, existing={})) == 1

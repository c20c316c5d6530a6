"""An object that exists is tried as the deploy would change it."""

import pytest

from tests.objects import as_yaml, claim, container, plain, workload
from tests.support import after_checkout, program, write_files

FROM_FIELD = {"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}
BEFORE = workload(
    pod_spec={
        "containers": [container(env=[{"name": "A", "value": "1"}], readinessProbe={"httpGet": {"port": 80}})],
        "volumes": [{"name": "data", "emptyDir": {}}],
    }
)
AFTER = workload(
    pod_spec={
        "containers": [container(env=[FROM_FIELD], readinessProbe={"tcpSocket": {"port": 80}})],
        "volumes": [{"name": "data", "downwardAPI": {}}],
    }
)


@pytest.mark.parametrize("deployed_by", ["apply", "apply --server-side", "create --field-manager=helm"])
def test_fields_that_the_change_removes_are_gone_whoever_deployed_it(stage, deployed_by):
    assert not stage.kubectl(*deployed_by.split(), "-f", "-", stdin=as_yaml(BEFORE)).returncode
    stage.repository(AFTER)
    done = stage.live()
    assert (done.code, done.findings) == (0, [])


def test_it_agrees_with_kubectl_apply(stage):
    dns = [{"name": "udp", "port": 53, "protocol": "UDP"}, {"name": "tcp", "port": 53}]
    service = plain("Service", "web", spec={"type": "NodePort", "ports": dns})
    job = workload("Job", "migrate")
    stage.apply(workload(), workload(name="other"), workload(name="third"), service, job, claim())
    moved = workload(name="other", selector={"matchExpressions": [{"key": "app", "operator": "Exists"}]})
    changes = [
        workload(strategy={"type": "Recreate"}),
        moved,
        workload(name="third", replica=1),
        service,
        job,
        claim(storage="2Gi"),
    ]
    stage.repository(*changes)
    done = stage.kubectl("apply", "--dry-run=server", "-f", "-", "-o", "name", stdin=as_yaml(*changes))
    accepted = {name.partition("/")[2] for name in done.stdout.split()}
    refused = [finding["subject"] for finding in stage.live().findings]
    assert refused == ["Deployment/other", "Deployment/third", "PersistentVolumeClaim/data"]
    assert accepted == {"web", "migrate"}


def test_another_manager_of_a_field_is_no_block(stage):
    stage.apply(workload(replicas=1), flags=["--server-side"])
    stage.kubectl("patch", "deployment/web", "--field-manager=autoscaler", "-p", '{"spec": {"replicas": 4}}')
    assert (
        "conflict"
        in stage.kubectl(
            "apply", "--server-side", "--dry-run=server", "-f", "-", stdin=as_yaml(workload(replicas=2))
        ).stderr
    )
    stage.repository(workload(replicas=2))
    assert stage.live().code == 0


def test_a_job_is_immutable_unless_the_deploy_makes_it_anew(stage):
    stage.apply(workload("Job", "migrate"))
    job = workload("Job", "migrate", {"containers": [container(image="app:2")]})
    stage.repository(job)
    done = stage.live()
    assert done.rules == [("admission/refused", "error")]
    assert done.findings[0]["message"].endswith("spec.template: Invalid value: field is immutable")
    assert "delete it first" in done.findings[0]["fix"]
    stage.repository({**job, "metadata": {"name": "migrate", "annotations": {"helm.sh/hook": "pre-upgrade"}}})
    assert stage.live().code == 0
    stage.repository({**job, "metadata": {"generateName": "migrate"}})
    assert stage.live().report["checked"]["dry runs"] == 2
    stage.repository(job, files=after_checkout("kubectl delete job migrate --ignore-not-found\nkubectl apply -f k8s"))
    assert stage.live().findings == []


@pytest.mark.parametrize(
    ("first", "code"),
    [("delete -k k8s", 0), ("delete all --all", 0), ("delete -k k8s --dry-run=client", 1), ("delete job other", 1)],
)
def test_what_the_deploy_deletes_first_may_change(stage, first, code):
    stage.apply(workload())
    moved = workload(selector={"matchExpressions": [{"key": "app", "operator": "Exists"}]})
    files = after_checkout(f"kubectl {first}\nkubectl apply -f k8s/all.yaml")
    stage.repository(moved, files=files, manifests=["k8s/all.yaml"])
    assert stage.live("--select", "admission").code == code


def test_a_job_that_is_named_for_the_releases_revision_is_new_each_time(stage):
    program("helm")
    stage.apply(workload("Job", "migrate-1"))
    job = as_yaml(workload("Job", "migrate-1", {"containers": [container(image="app:2")]}))
    environment = {"namespace": stage.namespace, "helm": {"chart": "chart", "release": "web"}}
    files = {
        "gate.yaml": as_yaml({"environments": {"production": environment}}),
        "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
        "chart/templates/job.yaml": job.replace("migrate-1", "migrate-{{ .Release.Revision }}"),
    }
    write_files(stage.folder, files)
    assert stage.live().code == 0


def test_a_helm_test_is_no_part_of_the_deploy(stage):
    test = plain(
        "Service",
        "probe",
        metadata={"annotations": {"helm.sh/hook": "test"}},
        spec={"clusterIP": "192.0.2.1", "ports": [{"port": 1}]},
    )
    stage.repository(test, plain("ConfigMap", "settings"))
    done = stage.live()
    assert (done.code, done.report["checked"]["dry runs"]) == (0, 1)


def test_a_chart_is_rendered_for_the_cluster_and_its_refusal_is_placed_in_the_template(stage):
    program("helm")
    template = """
        {{- if and (.Capabilities.APIVersions.Has "apps/v1") (eq .Capabilities.KubeVersion.Minor "34") }}
        apiVersion: v1
        kind: Service
        metadata: {name: web}
        spec:
          ports: [{port: 80}]
          clusterIPs: [192.0.2.1]
          clusterIP: 192.0.2.1
        {{- end }}
        """
    environment = {"namespace": stage.namespace, "helm": {"chart": "chart", "release": "web"}}
    files = {"gate.yaml": as_yaml({"environments": {"production": environment}}), "chart/templates/web.yaml": template}
    write_files(stage.folder, files | {"chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n"})
    [finding] = stage.live().findings
    assert (finding["rule"], stage.line(finding)) == ("admission/refused", "clusterIPs: [192.0.2.1]")

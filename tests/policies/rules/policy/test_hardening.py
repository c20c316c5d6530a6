import pytest
import yaml

from gate.cli.main import run
from gate.readers.hardening import NAMES, policy_text
from tests.admission import verdict
from tests.objects import container, plain, pod, repository, workload
from tests.support import checked, places

RULE = "policy/hardening"
PROBE = {"tcpSocket": {"port": 80}}
SOUND = {
    "resources": {"limits": {"cpu": "1", "memory": "1Gi"}},
    "readinessProbe": PROBE,
    "livenessProbe": PROBE,
    "securityContext": {"runAsNonRoot": True},
}
UNPROBED = {"readinessProbe": None, "livenessProbe": None}


def app(name="app", **fields):
    return {key: value for key, value in container(name, **SOUND | fields).items() if value is not None}


def running(kind, *containers, **spec):
    spec["containers"] = list(containers)
    return pod(**spec) if kind == "Pod" else workload(kind, pod_spec=spec)


def in_system(one):
    return {**one, "metadata": {**one["metadata"], "namespace": "kube-system"}}


# The policy that refuses each, if one does.
CASES = [
    *(("", running(kind, app())) for kind in ("Pod", "Deployment", "StatefulSet", "DaemonSet", "Job", "CronJob")),
    ("pinned-images", running("Deployment", app(image="nginx"))),
    ("pinned-images", running("CronJob", app(image="nginx:latest"))),
    ("pinned-images", running("Pod", app(image="localhost:5000/nginx"))),
    ("pinned-images", running("Job", app(), initContainers=[app("init", image="busybox", **UNPROBED)])),
    ("", running("Pod", app(image="localhost:5000/nginx:1"))),
    ("", running("Pod", app(image="nginx:latest@sha256:" + "0" * 64))),
    ("limits", running("Pod", app(resources=None))),
    ("limits", running("Pod", app(resources={"limits": {"cpu": "1"}}))),
    ("limits", running("Pod", app(), initContainers=[app("init", resources=None, **UNPROBED)])),
    ("", running("Pod", app(resources=None), resources=SOUND["resources"])),
    ("probes", running("Deployment", app(readinessProbe=None))),
    ("probes", running("Pod", app(), app("side", livenessProbe=None))),
    ("", running("Job", app(**UNPROBED))),
    ("", running("CronJob", app(**UNPROBED))),
    ("", running("Pod", app(**UNPROBED), restartPolicy="OnFailure")),
    ("", running("Deployment", app(), initContainers=[app("init", **UNPROBED)])),
    ("non-root", running("StatefulSet", app(securityContext=None))),
    ("non-root", running("Pod", app(securityContext={"runAsUser": 0}), securityContext={"runAsUser": 1000})),
    ("non-root", running("Pod", app(securityContext={"runAsNonRoot": False}), securityContext={"runAsNonRoot": True})),
    ("", running("Pod", app(securityContext=None), securityContext={"runAsUser": 1000})),
    ("", running("Job", app(securityContext=None), securityContext={"runAsNonRoot": True})),
    ("", in_system(running("Pod", container(image="nginx")))),
    ("", in_system(running("DaemonSet", container(image="nginx")))),
]


def hardened(*objects, names=NAMES, **environment):
    return repository(*objects, policy={"hardening": list(names)}, **environment)


@pytest.fixture(scope="module")
def server(policed):
    accounts = [plain("ServiceAccount", "default", namespace=namespace) for namespace in ("default", "kube-system")]
    policed.install(*accounts, *(one for name in NAMES for one in yaml.safe_load_all(policy_text(name))))
    return policed


@pytest.mark.parametrize(("name", "one"), CASES)
def test_the_gate(name, one):
    report = checked(hardened(one), select=[RULE])
    assert [found.message.split("`")[1] for found in report.findings] == [name] * bool(name)
    assert report.skipped == report.unverified == []


@pytest.mark.parametrize(("name", "one"), CASES)
def test_a_cluster_with_the_same_files_says_the_same(server, name, one):
    found, words = server.dry_run(one)
    assert found == ("deny" if name else "pass"), words
    for finding in checked(hardened(one), select=[RULE]).findings:
        assert f"'infragate-{name}' denied request: {finding.message.partition('`: ')[2]}" in words


def test_a_finding_names_the_container_and_the_line_that_asks():
    files = hardened(running("Deployment", app(), app("side", resources={"limits": {"cpu": "1"}})), names=["limits"])
    (found,) = checked(files, select=[RULE]).findings
    assert found.message == "Deployment/web breaks `limits`: container side has no memory limit"
    assert [place.partition(":")[0] for place in places(found)] == ["k8s/all.yaml", "gate.yaml"]
    assert found.locations[0].label == "resources.limits"


def test_only_what_is_asked_for_applies():
    bare = workload()
    assert verdict(repository(bare), RULE) == verdict(hardened(bare, names=["pinned-images"]), RULE) == "pass"


def test_a_cluster_that_has_the_pack_gives_no_second_finding():
    files = repository(workload(), policy={"hardening": ["probes"], "admission": ["policy"]})
    report = checked(files | {"policy/probes.yaml": policy_text("probes")}, select=["policy"])
    assert [found.rule for found in report.findings] == ["policy/admission-policy"]


def test_a_limit_range_gives_the_limits():
    defaults = plain(
        "LimitRange", "defaults", spec={"limits": [{"type": "Container", "max": {"cpu": 1, "memory": "1Gi"}}]}
    )
    assert verdict(hardened(workload(), defaults, names=["limits"]), RULE) == "pass"


def test_it_applies_where_no_namespace_is_named():
    files = {"gate.yaml": "policy: {hardening: [probes]}", "k8s/all.yaml": repository(workload())["k8s/all.yaml"]}
    assert verdict(files, RULE) == "deny"


def test_an_image_that_the_deploy_fills_in_is_skipped():
    assert verdict(hardened(running("Deployment", app(image="app:${TAG}"))), RULE) == "skipped"


def test_the_command_prints_the_files(capsys):
    assert run(["hardening", "probes", "limits"]) == 0
    names = [one["metadata"]["name"] for one in yaml.safe_load_all(capsys.readouterr().out)]
    assert names == ["infragate-probes"] * 2 + ["infragate-limits"] * 2
    assert run(["hardening", "probe"]) == 2

import copy
import json
import random

import pytest

from tests.objects import as_yaml, container, namespace, plain, pod, repository, workload
from tests.support import checked, places, workflow

RULE = "policy/pod-security"
LOCKED = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "runAsNonRoot": True,
    "seccompProfile": {"type": "RuntimeDefault"},
}
HOST = {"hostPID": True}


def found(*objects, **settings):
    return checked(repository(*objects, **settings), select=[RULE]).findings


def severities(*objects, **settings):
    return [finding.severity for finding in found(*objects, **settings)]


def test_all_that_is_lacking_is_one_finding_with_the_block_to_add():
    [finding] = found(workload(), pod_security="restricted")
    assert finding.message.startswith("Deployment/web will be accepted, and its Pods refused by Pod Security")
    assert places(finding) == ["k8s/all.yaml:15", "gate.yaml:6"]
    added = finding.fix.split("`")[1]
    mended = as_yaml(workload()) + f"        {added}\n"
    assert checked({**repository(pod_security="restricted"), "k8s/all.yaml": mended}).verdict == "pass"


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job", "CronJob", "Rollout"])
def test_each_kind_of_workload_is_judged_as_its_pod(kind):
    assert severities(workload(kind, pod_spec=HOST), pod_security="baseline") == ["error"]
    assert severities(workload(kind), pod_security="baseline") == []


def test_another_vendors_job_is_no_workload():
    job = {**workload("Job", pod_spec=HOST), "apiVersion": "batch.volcano.sh/v1alpha1"}
    assert severities(job, pod_security="baseline") == []


@pytest.mark.parametrize(
    ("labels", "level", "expected"),
    [
        ({"enforce": "baseline"}, None, ["error"]),
        ({"warn": "baseline"}, None, ["warning"]),
        ({"audit": "baseline"}, None, []),
        ({"enforce": "baseline", "warn": "baseline"}, "baseline", ["error"]),
        ({"enforce": "privileged"}, "baseline", ["error"]),
        ({"enforce": "baseline"}, "privileged", ["error"]),
    ],
)
def test_the_level_comes_from_the_label_and_from_the_spec(labels, level, expected):
    settings = {"pod_security": level} if level else {}
    assert severities(namespace(**labels), workload(pod_spec=HOST), **settings) == expected


def test_another_namespace_may_have_a_level_of_its_own():
    agent = workload("DaemonSet", pod_spec=HOST)
    agent["metadata"]["namespace"] = "agents"
    assert severities(agent, pod_security="baseline") == ["error"]
    assert severities(agent, namespace("agents", enforce="privileged"), pod_security="baseline") == []


@pytest.mark.parametrize(
    ("kubernetes", "version", "expected"),
    [("1.33", "latest", []), ("1.34", "latest", ["error"]), ("1.34", "v1.33", []), (None, "latest", ["warning"])],
)
def test_a_control_binds_from_its_version(kubernetes, version, expected):
    probed = pod(containers=[container(livenessProbe={"tcpSocket": {"port": 80, "host": "db"}})])
    space = namespace(enforce="baseline", enforce_version=version)
    assert severities(space, probed, kubernetes=kubernetes) == expected


@pytest.mark.parametrize(("kubernetes", "expected"), [("1.29", ["error"]), ("1.34", ["error"]), ("1.35", [])])
def test_an_unmasked_proc_is_judged_whether_or_not_its_feature_gate_is_on(kubernetes, expected):
    pod_spec = {"hostUsers": False, "containers": [container(securityContext={"procMount": "Unmasked"})]}
    assert severities(workload(pod_spec=pod_spec), pod_security="baseline", kubernetes=kubernetes) == expected


def test_a_setting_that_the_deploy_fills_in_is_skipped():
    unknown = pod(containers=[container(securityContext=LOCKED | {"runAsNonRoot": "${NON_ROOT}"})])
    report = checked(repository(unknown, pod_security="restricted"), select=[RULE])
    assert (report.findings, [gap.what for gap in report.skipped]) == ([], ["Pod/web against Pod Security"])


_SHARED = {
    "runAsNonRoot": [True, False, None],
    "runAsUser": [0, 1000],
    "seccompProfile": [{"type": "Unconfined"}, {"type": "RuntimeDefault"}, None],
    "appArmorProfile": [{"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "own"}],
    "seLinuxOptions": [{"type": "spc_t"}, {"type": "container_engine_t"}, {"role": "r"}, {"level": "s0"}],
}
_SETTINGS = {
    "pod": _SHARED | {"sysctls": [[{"name": name, "value": "1"}] for name in ("net.ipv4.tcp_rmem", "kernel.sem")]},
    "context": _SHARED
    | {
        "allowPrivilegeEscalation": [True, None],
        "capabilities": [
            {"drop": ["all"]},
            *({"drop": ["ALL"], "add": [a]} for a in ("KILL", "NET_RAW", "NET_BIND_SERVICE")),
        ],
    },
    "container": {
        "ports": [[{"containerPort": 80, "hostPort": port}] for port in (0, 80)],
        "readinessProbe": [{"httpGet": {"port": 80, "host": host}} for host in ("", "db")],
    },
    "spec": {
        **{key: [True, False] for key in ("hostNetwork", "hostIPC", "hostUsers")},
        "volumes": [
            [{"name": "v", **s}] for s in ({}, {"hostPath": {"path": "/"}}, {"nfs": {"server": "nas", "path": "/"}})
        ],
    },
}


def varied_pod(name, chance):
    made = pod(name, securityContext={}, containers=[container(securityContext=copy.deepcopy(LOCKED))])
    spec, own = made["spec"], made["spec"]["containers"][0]
    holders = {"pod": spec["securityContext"], "context": own["securityContext"], "container": own, "spec": spec}
    for place in chance.choices(list(holders), k=chance.randint(1, 3)):
        key = chance.choice(list(_SETTINGS[place]))
        holders[place][key] = chance.choice(_SETTINGS[place][key])
    return made


def test_it_refuses_the_pods_that_the_real_server_refuses(shared_server):
    chance = random.Random(3)
    for index, (level, version) in enumerate(
        (level, version) for level in ("baseline", "restricted") for version in ("latest", "v1.30", "v1.21")
    ):
        space = namespace(f"space-{index}", enforce=level, enforce_version=version)
        apply = ("create", "-n", f"space-{index}", "--validate=false", "-f", "-")
        shared_server.kubectl(*apply, stdin=as_yaml(space, plain("ServiceAccount", "default")))
        pods = [varied_pod(f"pod-{number}", chance) for number in range(100)]
        answer = shared_server.kubectl(*apply, "--dry-run=server", stdin="".join(map(json.dumps, pods)))
        names = {one["metadata"]["name"] for one in pods}
        refused = {name for name in names if f'"{name}" is forbidden: violates PodSecurity' in answer.stderr}
        accepted = {name for name in names if f"pod/{name} created" in answer.stdout}
        blocked = {one.subject.removeprefix("Pod/") for one in found(space, *pods, namespace=f"space-{index}")}
        assert len(refused) > 10 and len(accepted) > 10
        assert [one for one in pods if one["metadata"]["name"] in (refused - blocked) | (accepted & blocked)] == []


@pytest.mark.parametrize(
    "level",
    [
        {"cluster/shop.yaml": as_yaml(namespace(enforce="baseline"))},
        workflow("kubectl label --overwrite ns shop pod-security.kubernetes.io/enforce=baseline"),
    ],
)
def test_a_level_that_is_set_elsewhere_gives_a_warning(level):
    def findings(landing, **spec):
        web = {**pod(**spec), "metadata": {"name": "web", "namespace": landing}}
        return checked({**level, "app/web.yaml": as_yaml(web)}, select=[RULE]).findings

    assert [one.severity for one in findings("shop", **HOST)] == ["warning"]
    assert findings("shop") == findings("other", **HOST) == []


def test_a_pod_that_a_level_may_bind_is_skipped_only_if_it_breaks_it():
    def skipped(**spec):
        return checked({"k8s/all.yaml": as_yaml(namespace(enforce="baseline"), pod(**spec))}).skipped

    assert [gap.what for gap in skipped(**HOST)] == ["Pod/web against Pod Security `baseline`"]
    assert skipped() == []

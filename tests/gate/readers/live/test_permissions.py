"""Identities that may do only some things."""

import pytest

from tests.loopback import denial, webhook
from tests.objects import container, plain, pod, workload
from tests.support import workflow

DEPLOYING = "get,create,patch apps/deployments"
ENFORCE = "pod-security.kubernetes.io/enforce"


def test_without_the_right_to_create_pods_they_are_judged_offline_by_the_snapshot(bare, tmp_path):
    bare.prepare(**{ENFORCE: "baseline"})
    with webhook(tmp_path, lambda sent: denial("no")) as client:
        bare.install(bare.hook(client, "pods"), until_refused=pod())
    bare.repository(workload(), snapshot="cluster.json")
    bare.gate("snapshot")
    bare.become(DEPLOYING)
    done = bare.live()
    assert (done.code, done.findings) == (0, [])
    assert done.gaps("skipped").splitlines() == [
        "the dry run of the Pods of Deployment/web in production: "
        "judged offline, since this identity may not create Pods",
        "webhook guard.example.com in production: no dry run reached it; it has a say on the Pods of Deployment/web",
    ]
    bare.repository(workload(pod_spec={"hostPID": True}), snapshot="cluster.json")
    assert bare.live().rules == [("policy/pod-security", "error")]


def test_what_may_not_be_listed_is_not_known_and_never_empty(bare):
    bare.prepare(**{ENFORCE: "baseline"})
    bare.become(DEPLOYING, "get namespaces", "list configmaps")
    sources = [{"secretRef": {"name": "keys"}}, {"configMapRef": {"name": "settings"}}]
    bare.repository(
        workload(pod_spec={"containers": [container(envFrom=sources)], "hostPID": True}), snapshot="cluster.json"
    )
    taken = bare.gate("snapshot")
    assert taken.code == 0 and "Secret" in taken.err
    for done in (bare.live(), bare.check()):
        assert sorted(rule for rule, _ in done.rules) == ["policy/pod-security", "wiring/missing-reference"]
        assert "ConfigMap/settings" in done.out and "Secret/keys" not in done.out
        assert "Secret, Service, ServiceAccount" in done.gaps("skipped")


def test_objects_that_it_may_not_write_are_one_finding_for_each_resource(stage):
    stage.apply(workload())
    stage.become("get,create apps/deployments")
    stage.repository(workload(replicas=2), workload(name="new"), plain("ConfigMap", "a"), plain("ConfigMap", "b"))
    done = stage.live()
    assert [finding["message"] for finding in done.findings] == [
        f"this identity may not patch `deployments.apps` in `{stage.namespace}`, so Deployment/web will fail",
        f"this identity may not create, get, patch `configmaps` in `{stage.namespace}`, "
        "so ConfigMap/a, ConfigMap/b will fail",
    ]
    assert stage.live("--select", "admission").code == 3


# Each command, and all that it needs. kubectl itself must succeed with these, and fail without the last.
NEEDS = {
    "scale deployment/web --replicas=2": ["get apps/deployments", "patch apps/deployments/scale"],
    "set image deploy/web app=app:2": ["get apps/deployments", "patch apps/deployments"],
    "rollout restart deployment web": ["patch apps/deployments", "get apps/deployments"],
    "rollout history deployment/web": ["get apps/deployments", "list apps/replicasets"],
    "delete deployment/web --wait=false": ["delete apps/deployments"],
    "create configmap settings": ["create configmaps"],
    "get deployments": ["list apps/deployments"],
}


@pytest.mark.parametrize("command", NEEDS)
def test_a_command_needs_what_kubectl_needs(stage, command):
    stage.apply(workload())
    for rules, is_allowed in ((["get events", *NEEDS[command][:-1]], False), (NEEDS[command], True)):
        kubeconfig = stage.become(*rules)
        done = stage.live("--select", "policy", "-c", f"kubectl -n {stage.namespace} {command}")
        assert done.rules == ([] if is_allowed else [("policy/permission", "error")])
        assert (stage.kubectl(*command.split(), kubeconfig=kubeconfig).returncode == 0) == is_allowed


def test_the_commands_of_the_job_that_deploys_it_are_reviewed(stage):
    stage.become(DEPLOYING, "list pods")
    files = workflow(
        """
        kubectl apply -f k8s
        kubectl rollout status deployment/web
        kubectl exec deploy/web -- migrate
        if [ -n "$DEBUG" ]; then kubectl logs deploy/web; fi
        kubectl --context elsewhere delete deployment/web
        """
    )
    files["cleanup.sh"] = "kubectl delete pods --all\n"
    stage.repository(workload(), files=files, context="test")
    done = stage.live("--select", "policy/permission")
    assert [(finding["message"].split(" in ")[0], finding["severity"]) for finding in done.findings] == [
        ("this identity may not list, watch `deployments.apps`", "error"),
        ("this identity may not create `pods/exec`", "error"),
        ("this identity may not get `pods/log`", "warning"),
    ]
    assert stage.line(done.findings[0]) == "kubectl rollout status deployment/web"


def test_a_pod_security_warning_that_nothing_can_settle_is_unverified(bare):
    bare.prepare(**{ENFORCE: "baseline"})
    bare.become(DEPLOYING)
    bare.repository(workload())
    assert bare.live().code == 0
    bare.repository(workload(pod_spec={"hostPID": True}))
    done = bare.live()
    assert done.code == 3 and "Pod Security may refuse them" in done.gaps("unverified")
    bare.become(DEPLOYING, "get namespaces")
    assert bare.live().rules == [("policy/pod-security", "error")]

"""Dry runs of objects and their Pods, and what becomes of the server's answers."""

import json
import time
from base64 import b64encode

from tests.gate.cli.test_main import gate
from tests.live import watched
from tests.loopback import denial, webhook
from tests.objects import as_yaml, asking, container, plain, pod, workload

ENFORCE = "pod-security.kubernetes.io/enforce"
PRIVILEGED = workload(pod_spec={"containers": [container(securityContext={"privileged": True})]})
SERVICE = plain("Service", "web", spec={"ports": [{"port": 80}]})


def test_kubectl_accepts_a_deployment_whose_pods_are_refused_and_the_gate_blocks_it(bare):
    bare.prepare(**{ENFORCE: "baseline"})
    assert bare.dry_run(PRIVILEGED).returncode == 0

    def blocked(*words):
        done = gate(bare.folder, "check", "--format", "json", *words)
        [finding] = json.loads(done.stdout)["findings"]
        assert (done.returncode, finding["rule"], bare.line(finding)) == (1, "policy/pod-security", "privileged: true")
        return finding

    bare.repository(PRIVILEGED)
    assert gate(bare.folder, "check").returncode == 0
    assert blocked("--live")["message"].endswith("(confirmed by the cluster)")
    bare.repository(PRIVILEGED, pod_security="baseline")
    assert blocked()["locations"][1]["path"] == "gate.yaml"
    bare.repository(PRIVILEGED, snapshot="cluster.json")
    assert gate(bare.folder, "snapshot").returncode == 0
    (bare.folder.parent / "kubeconfig").unlink()
    level = blocked()["locations"][1]
    assert f'"{ENFORCE}": "baseline"' in (bare.folder / level["path"]).read_text().splitlines()[level["line"] - 1]


def test_kubectl_accepts_a_deployment_whose_pods_a_webhook_refuses_and_the_gate_blocks_it(stage, tmp_path):
    def review(sent):
        is_bad = sent["spec"]["containers"][-1]["image"].endswith(":latest")
        return denial("rule no-latest failed at path /spec/containers/1/image/") if is_bad else {}

    bad = workload(pod_spec={"containers": [container(), container("proxy", image="proxy:latest")]})
    with webhook(tmp_path, review) as client:
        stage.install(stage.hook(client, "pods"), until_refused=pod(containers=[container(image="a:latest")]))
        assert stage.dry_run(bad).returncode == 0
        stage.repository(bad, snapshot="cluster.json")
        assert stage.gate("snapshot").code == 0
        done = stage.live()
        assert (done.code, done.rules, done.gaps("skipped")) == (1, [("policy/refused", "error")], "")
        assert stage.line(done.findings[0]) == "image: proxy:latest"
        assert "refuses the Pods of Deployment/web: admission webhook" in done.findings[0]["message"]
        offline = stage.check()
        assert offline.code == 0
        assert offline.gaps("skipped") == (
            "webhook guard.example.com in production: only `--live` can run it; "
            "it has a say on the Pods of Deployment/web"
        )
        stage.repository(workload())
        assert stage.live().code == 0


def test_nothing_changes_in_the_cluster(stage):
    stage.apply(workload(), SERVICE)
    kinds = "deployments,services,pods,jobs,secrets,configmaps,serviceaccounts"
    before = stage.kubectl("get", kinds, "-o", "json", "--show-managed-fields").stdout
    others = (workload(kind, kind.lower()) for kind in ("Job", "CronJob", "DaemonSet", "StatefulSet"))
    stage.repository(workload(replicas=5), SERVICE, plain("Secret", "keys"), *others, snapshot="cluster.json")
    with watched(stage) as log:
        assert stage.gate("snapshot").code == 0
        done = stage.live()
    assert (done.code, done.findings, done.report["checked"]["dry runs"]) == (0, [], 13)
    writes = [asked for asked in log if asked.method != "GET"]
    assert len(writes) == 13 and all("dryRun=All" in asked.path for asked in writes)
    assert stage.kubectl("get", kinds, "-o", "json", "--show-managed-fields").stdout == before


def test_a_refusal_that_a_rule_foresaw_is_one_finding_with_its_places(stage):
    typo = workload(name="typo", replica=2)
    wrong = workload(name="wrong", replicas="two")
    port = plain("Service", "web", spec={"ports": [{"port": 70000, "targetPort": 80}]})
    stage.repository(typo, wrong, port, workload(pod_spec={"serviceAccountName": "nobody"}))
    offline, done = stage.check(), stage.live()
    assert [rule for rule, _ in done.rules] == [
        *("admission/unknown-field", "admission/wrong-type", "admission/invalid-value", "wiring/missing-reference")
    ]
    assert all(finding["message"].endswith("(confirmed by the cluster)") for finding in done.findings)
    assert [one["locations"][0] for one in done.findings] == [one["locations"][0] for one in offline.findings]


def test_a_refusal_that_only_the_server_makes_is_placed_at_its_field(stage):
    outside = plain(
        "Service", "web", spec={"ports": [{"port": 80}], "clusterIPs": ["192.0.2.1"], "clusterIP": "192.0.2.1"}
    )
    stage.repository(outside)
    assert stage.check().findings == []
    assert [stage.line(finding) for finding in stage.live().findings] == ["clusterIPs:"]
    stage.repository(workload(pod_spec={"containers": [container(), container("Bad")]}), workload(name="b", replica=2))
    done = stage.live("--select", "admission/refused")
    assert [stage.line(finding) for finding in done.findings] == ["- name: Bad", "replica: 2"]


def test_what_follows_from_a_foreseen_fault_is_no_second_finding(stage):
    nested = workload(name="nested", pod_spec={"containers": [container(), container("b", image={"tag": "1"})]})
    elsewhere = plain("ConfigMap", "settings", metadata={"namespace": "SHOP"})
    stage.repository(workload(selector=None), nested, elsewhere)
    assert len(stage.live().findings) == len(stage.check().findings) == 3
    # This one has a cause of its own.
    stage.repository(
        workload(replicas=-1) | {"metadata": {"name": "web", "finalizers": ["orphan", "foregroundDeletion"]}}
    )
    assert len(stage.live("--select", "admission").findings) == 2


def test_a_warning_of_the_server_is_a_warning_once(stage, tmp_path):
    with webhook(
        tmp_path, lambda sent: {"warnings": ['"web" has no owner, café']} if "spec" in sent else denial("no")
    ) as client:
        stage.install(stage.hook(client, "*"), until_refused=plain("ConfigMap", "probe"))
        stage.repository(workload())
        done = stage.live()
    assert (done.code, done.rules) == (0, [("admission/refused", "warning")])
    assert done.findings[0]["message"].endswith('"web" has no owner, café')


def test_what_the_server_takes_is_not_blocked_by_a_prediction(bare, tmp_path):
    """A mutating webhook mends the Pod. A snapshot cannot know that, and gate.yaml's own level still holds."""
    hardened = {"runAsNonRoot": True, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    hardened["seccompProfile"] = {"type": "RuntimeDefault"}
    patch = [{"op": "add", "path": "/spec/containers/0/securityContext", "value": hardened}]
    mend = {"patchType": "JSONPatch", "patch": b64encode(json.dumps(patch).encode()).decode()}
    bare.prepare(**{ENFORCE: "restricted", "pod-security.kubernetes.io/warn": "privileged"})
    with webhook(tmp_path, lambda sent: denial("no") if sent["metadata"]["name"] == "probe" else mend) as client:
        bare.install(
            bare.hook(client, "pods", "Mutating"),
            until_refused=pod("probe", containers=[container(securityContext=hardened)]),
        )
        bare.repository(workload(), snapshot="cluster.json")
        assert bare.gate("snapshot").code == 0
        assert bare.live().rules == []
        offline = bare.check()
        assert offline.rules == [("policy/pod-security", "warning")]
        assert offline.findings[0]["message"].endswith("(unless webhook guard.example.com mends it first)")
        bare.repository(workload(pod_spec={"hostPID": True}), snapshot="cluster.json")
        assert sorted(bare.check().rules) == [("policy/pod-security", "error"), ("policy/pod-security", "warning")]
        bare.repository(workload(), snapshot="cluster.json", pod_security="restricted")
        assert bare.live().rules == bare.check().rules == [("policy/pod-security", "error")]


def test_a_policy_that_is_not_in_the_cluster_yet_still_blocks(stage):
    policy = stage.policy("services", "has(object.metadata.labels)")
    stage.repository(SERVICE, *policy)
    assert stage.live().rules == [("policy/admission-policy", "error")]
    stage.repository(SERVICE, spec={"policy": {"admission": ["policy"]}}, files={"policy/all.yaml": as_yaml(*policy)})
    assert stage.live().rules == [("policy/admission-policy", "error")]


def test_a_policy_that_only_the_server_can_evaluate_is_verified_by_it(stage):
    expression = "object.metadata.name != 'probe' && request.userInfo.username == 'admin'"
    stage.install(*stage.policy("services", expression), until_refused={**SERVICE, "metadata": {"name": "probe"}})
    stage.repository(SERVICE, snapshot="cluster.json")
    stage.gate("snapshot")
    assert (stage.check().code, stage.live().code) == (3, 0)


def test_what_the_server_quotes_holds_no_value(stage, tmp_path):
    stage.apply(
        plain("Secret", "keys", stringData={"old": "the-former-value"}),
        pod(containers=[container(env=[{"name": "A", "value": "former-setting"}])]),
    )
    secret = plain("Secret", "keys", stringData={"key": "correct horse battery"})
    variables = [{"name": "A", "value": "staple-of-the-day"}, {"name": "B", "value": "x9"}]
    values = (
        "former",
        "horse",
        "staple",
        "x9",
        *(b64encode(text).decode()[:12] for text in (b"correct horse", b"the-former-value")),
    )

    def assert_hidden(count):
        done = stage.live("--select", "admission/refused,policy/refused")
        assert len(done.findings) == count
        assert [value for value in values if value in done.out] == []

    stage.repository({**secret, "typo": 1}, pod(containers=[container(env=variables)]))
    assert_hidden(2)
    with webhook(tmp_path, lambda sent: denial(json.dumps(sent.get("data") or sent.get("spec")))) as client:
        stage.install(stage.hook(client, "*"), until_refused=plain("ConfigMap", "probe"))
        stage.repository(secret, workload(pod_spec={"containers": [container(env=variables)]}))
        assert_hidden(2)


def test_a_webhook_that_times_out_leaves_it_unverified(stage, tmp_path):
    with webhook(tmp_path, lambda sent: denial("no") if "spec" not in sent else time.sleep(2) or {}) as client:
        stage.install(stage.hook(client, "*", timeoutSeconds=1), until_refused=plain("ConfigMap", "probe"))
        stage.repository(SERVICE)
        done = stage.live()
    assert (done.code, done.findings) == (3, [])
    assert 'failed calling webhook "guard.example.com"' in done.gaps("unverified")
    assert "token-in-the-path" not in done.out and done.gaps("skipped") == ""


def test_a_webhook_that_does_not_support_dry_runs_leaves_it_unverified(stage):
    """Only configurations from before Kubernetes 1.22 can say so, and no server takes a new one."""
    message = 'admission webhook "old.example.com" does not support dry run'
    reply = 400, [], json.dumps({"kind": "Status", "reason": "BadRequest", "message": message}).encode()
    stage.repository(SERVICE)
    with watched(stage, lambda asked: asked.method == "POST" and reply):
        done = stage.live()
    assert (done.code, done.findings) == (3, [])
    assert message in done.gaps("unverified")


def test_a_full_quota_does_not_refuse_the_probe_but_one_that_is_too_small_does(stage):
    hard = {"requests.cpu": "2"}
    stage.apply(plain("ResourceQuota", "compute", spec={"hard": hard}))
    status = json.dumps({"status": {"hard": hard, "used": hard}})
    assert not stage.kubectl("patch", "quota/compute", "--subresource=status", "--type=merge", "-p", status).returncode

    def sized(cpu):
        return workload(replicas=2, strategy={"type": "Recreate"}, pod_spec={"containers": [asking({"cpu": cpu})]})

    stage.apply(sized("1"))
    stage.repository(sized("1"))
    done = stage.live()
    assert (done.code, done.findings, done.gaps("skipped")) == (0, [], "")
    stage.repository(sized("3"))
    assert stage.live().rules == [("policy/quota", "error")]
    assert stage.live("--select", "policy/refused").rules == [("policy/refused", "error")]


def test_references_are_resolved_against_what_exists(stage):
    stage.apply(plain("Secret", "keys", stringData={"dsn": "x"}))

    def using(name, key):
        variable = {"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}
        stage.repository(workload(pod_spec={"containers": [container(env=[variable])]}))
        return stage.live().rules

    assert using("keys", "dsn") == []
    assert using("keys", "url") == using("other", "dsn") == [("wiring/missing-reference", "error")]


def test_unknown_values_get_stand_ins_or_the_object_is_skipped(bare):
    bare.prepare(**{ENFORCE: "baseline"})
    tagged = container(image="registry.example.com/app:${TAG}")
    secret = plain("Secret", "tls", type="kubernetes.io/dockerconfigjson", data={".dockerconfigjson": "${AUTH}"})
    bare.repository(workload(pod_spec={"containers": [tagged]}), workload(name="many", replicas="${COUNT}"), secret)
    with watched(bare) as log:
        done = bare.live()
    assert (done.code, done.findings) == (0, [])
    assert not any(b"${" in asked.body for asked in log)
    assert "Deployment/many in production: judged offline, since the deploy fills in" in done.gaps("skipped")
    bare.kubeconfig()
    bare.repository(workload(pod_spec={"containers": [tagged], "hostPID": True}))
    assert bare.live("--select", "policy/refused").rules == [("policy/refused", "error")]

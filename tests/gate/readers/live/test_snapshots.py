"""`gate snapshot`, the checks that read its file, and `--base`."""

import json
from base64 import b64encode

import pytest

from tests.gate.cli.test_main import commit
from tests.live import definition, watched
from tests.loopback import denial, webhook
from tests.objects import as_yaml, container, namespace, plain, pod, workload

ENFORCE = "pod-security.kubernetes.io/enforce"
SETTINGS = plain("ConfigMap", "settings")
PASSWORD = "tr0ub4dor-and-3"


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=2))


def test_it_holds_policy_and_names_and_nothing_secret(stage, tmp_path):
    group = f"{stage.namespace}.example.com"
    with webhook(tmp_path, lambda sent: {}) as client:
        stage.install(
            stage.hook(client, "pods"), definition(group, description={"type": "string", "description": "prose"})
        )
    stage.apply(
        plain("Secret", "keys", stringData={"password": PASSWORD}), plain("ConfigMap", "app", data={"mode": PASSWORD})
    )
    stage.apply(plain("ResourceQuota", "pods", spec={"hard": {"pods": "5"}}), workload())
    stage.repository(SETTINGS, snapshot="k8s/cluster.yaml")
    assert stage.gate("snapshot").out == "Wrote k8s/cluster.yaml.\n"
    text = (stage.folder / "k8s/cluster.yaml").read_text()
    unwanted = (
        PASSWORD,
        b64encode(PASSWORD.encode()).decode(),
        "last-applied",
        "caBundle",
        "token-in-the-path",
        "prose",
    )
    assert [word for word in (*unwanted, "Timestamp", "resourceVersion", "managedFields") if word in text] == []
    snapshot = json.loads(text)
    existing = snapshot["existing"][stage.namespace]
    assert (snapshot["kubernetes"], existing["Secret"], existing["Deployment"]) == (
        "1.34",
        {"keys": ["password"]},
        {"web": []},
    )
    assert "admin" in snapshot["existing"][""]["ClusterRole"] and "Deployment" in snapshot["served"]["apps/v1"]
    assert snapshot["objects"][f"ResourceQuota/{stage.namespace}/pods"]["spec"] == {"hard": {"pods": "5"}}
    # It lies among the manifests, and is not read as one.
    done = stage.check()
    assert (done.code, done.findings, done.report["checked"]["manifests"]) == (0, [], 1)
    stage.repository(SETTINGS)
    assert stage.check().findings == []
    stage.repository(plain("Widget", "one", f"{group}/v1", spec={"description": 5}), snapshot="k8s/cluster.yaml")
    assert stage.check().rules == [("admission/wrong-type", "error")]


def test_the_same_cluster_gives_the_same_bytes(stage):
    stage.apply(
        plain("ResourceQuota", "pods", spec={"hard": {"pods": "5"}}), plain("Secret", "keys", stringData={"a": "1"})
    )
    stage.repository(SETTINGS)
    before = stage.gate("snapshot", "-o", "-").out
    owner = {"ownerReferences": [{"apiVersion": "batch/v1", "kind": "CronJob", "name": "nightly", "uid": "1"}]}
    release = plain("Secret", "sh.helm.release.v1.web.v2", type="helm.sh/release.v1")
    job = workload("Job") | {"metadata": {"name": "nightly-1", **owner}}
    stage.apply(pod(), release, job, plain("Secret", "keys", stringData={"a": "2"}))
    stage.kubectl(
        "patch", "quota/pods", "--subresource=status", "--type=merge", "-p", '{"status":{"used":{"pods":"1"}}}'
    )
    assert stage.gate("snapshot", "-o", "-").out == before


def test_a_policy_with_params_judges_a_change_with_no_credentials(stage):
    policy, bound = stage.policy("pods", "object.spec.containers.all(c, c.image.startsWith(params.data.prefix))")
    policy["spec"]["paramKind"] = {"apiVersion": "v1", "kind": "ConfigMap"}
    bound["spec"]["paramRef"] = {"name": "images", "parameterNotFoundAction": "Deny"}
    stage.install(plain("ConfigMap", "images", data={"prefix": "registry.example.com/"}), policy, bound)
    stage.repository(workload(), snapshot="cluster.json")
    stage.gate("snapshot")
    assert stage.check().code == 0
    stage.repository(workload(pod_spec={"containers": [container(image="nginx:1")]}), snapshot="cluster.json")
    assert stage.check().rules == [("policy/admission-policy", "error")]


def test_params_that_are_a_secret_are_never_recorded(stage):
    policy, bound = stage.policy("pods", "'a' in params.data")
    policy["spec"]["paramKind"] = {"apiVersion": "v1", "kind": "Secret"}
    bound["spec"]["paramRef"] = {"name": "keys", "parameterNotFoundAction": "Deny"}
    stage.install(plain("Secret", "keys", stringData={"a": PASSWORD}), policy, bound)
    stage.repository(workload(), snapshot="cluster.json")
    stage.gate("snapshot")
    assert b64encode(PASSWORD.encode()).decode() not in (stage.folder / "cluster.json").read_text()
    done = stage.check()
    assert done.code == 0 and f"the params of {stage.namespace}" in done.gaps("skipped")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (None, "there is no such file; write it with `gate snapshot --env production`"),
        ('{"gate-snapshot": 1,\n<<<<<<< ours\n"apiVersion": "v1", "kind": [', "it is damaged"),
        ('{"gate-snapshot": 1, "kubernetes": 34}', "it is damaged"),
        ('{"gate-snapshot": 2}', "it is in format 2, which a newer gate wrote"),
        ("[]", "it is not a snapshot"),
    ],
)
def test_one_that_cannot_be_read_is_unverified(bare, text, why):
    bare.repository(SETTINGS, snapshot="cluster.json", files={"cluster.json": text} if text else {})
    done = bare.check()
    assert (done.code, done.findings) == (3, [])
    assert done.gaps("unverified").startswith(f"the snapshot cluster.json: {why}")


def test_a_failure_leaves_the_old_file_and_no_other(stage):
    stage.repository(SETTINGS, snapshot="cluster.json", files={"cluster.json": "old"})
    with watched(stage, lambda asked: "/secrets" in asked.path and (500, [], b"{}")):
        assert stage.gate("snapshot").code == 3
    assert {path.name: path.read_text() for path in stage.folder.glob("*.json")} == {"cluster.json": "old"}
    assert not list(stage.folder.glob(".*"))


def test_which_files_are_written(stage):
    assert stage.gate("snapshot").out == "Wrote cluster.snapshot.json.\n"
    shared = {"context": "test", "snapshot": "clusters/one.json"}
    environments = {"a": {"namespace": "default", **shared}, "b": {"namespace": stage.namespace, **shared}, "c": {}}
    (stage.folder / "gate.yaml").write_text(as_yaml({"environments": environments}))
    for words in ((), ("--env", "a")):
        assert stage.gate("snapshot", *words).out == "Wrote clusters/one.json.\n"
        assert json.loads((stage.folder / "clusters/one.json").read_text())["namespaces"] == [
            "default",
            stage.namespace,
        ]
    assert stage.gate("snapshot", "--env", "c").code == 3  # the current context is that of `a`
    assert stage.gate("snapshot", "--env", "c", "--context", "test").out == "Wrote c.snapshot.json.\n"
    assert stage.gate("snapshot", "--env", "d").code == stage.gate("snapshot", "--env", "a", "-o", ".").code == 2


def test_a_pin_that_disagrees_is_reported(stage):
    stage.repository(SETTINGS, snapshot="cluster.json", spec={"versions": {"kubernetes": "1.31"}})
    stage.gate("snapshot")
    assert stage.check().rules == stage.live().rules == [("version/cluster-drift", "error")]
    stage.repository(SETTINGS, snapshot="cluster.json", spec={"versions": {"kubernetes": ">=1.31"}})
    assert stage.check().rules == []


def test_live_says_in_what_it_is_stale(stage):
    stage.apply(plain("Secret", "keys", stringData={"a": "1"}))
    stage.repository(SETTINGS, snapshot="cluster.json")
    stage.gate("snapshot")
    stage.apply(SETTINGS, namespace(f"{stage.namespace}-preview"))
    assert stage.live().findings == []
    stage.apply(namespace(stage.namespace, enforce="baseline"), plain("Secret", "keys", stringData={"b": "1"}))
    done = stage.live()
    assert (done.code, done.rules) == (0, [("policy/stale-snapshot", "warning")])
    assert done.findings[0]["message"].endswith(
        f"Namespace/{stage.namespace} is changed; Secret/{stage.namespace}/keys has other keys"
    )


def test_a_change_may_move_or_refresh_it_but_not_take_policy_out(bare):
    def loosened():
        return [one["message"].partition(": ")[2] for one in bare.check("--base", "main").findings]

    bare.prepare(**{ENFORCE: "baseline"})
    bare.repository(SETTINGS, snapshot="old.json")
    bare.gate("snapshot")
    commit(bare.folder, {})
    bare.apply(plain("Secret", "new"), plain("ResourceQuota", "pods", spec={"hard": {"pods": "5"}}))
    bare.repository(SETTINGS, snapshot="new.json")
    assert loosened() == ["the snapshot of `production` is gone or cannot be read"]
    bare.gate("snapshot")
    assert loosened() == []
    key = f"Namespace/{bare.namespace}"
    edit(bare.folder / "new.json", lambda snapshot: snapshot["objects"][key]["metadata"]["labels"].pop(ENFORCE))
    assert loosened() == [f"in the snapshot of `production`, {key} is changed"]
    assert bare.check("--base", "main", "--accept-spec-change").code == 0
    bare.repository(SETTINGS)
    assert loosened() == ["`environments.production.snapshot` is gone"]
    commit(bare.folder, {})
    bare.repository(SETTINGS, snapshot="old.json")
    assert loosened() == []
    bare.repository(SETTINGS, existing={})
    commit(bare.folder, {})
    bare.repository(SETTINGS, existing={}, snapshot="old.json")
    assert loosened() == ["the snapshot of `production` is new, and allows references that `existing` does not"]


def test_only_the_refusal_of_an_unchanged_object_is_preexisting_and_the_base_is_never_sent(bare, tmp_path):
    bare.prepare(**{ENFORCE: "baseline"})

    def objects(image):
        return workload(pod_spec={"hostPID": True, "containers": [container(image=image)]}), plain(
            "ConfigMap", "bad", data={"a": image}
        )

    with webhook(tmp_path, lambda sent: denial("no") if sent["metadata"]["name"] == "bad" else {}) as client:
        bare.install(bare.hook(client, "configmaps"), until_refused=plain("ConfigMap", "bad"))
        bare.repository(*objects("app:1"))
        commit(bare.folder, {})
        with watched(bare) as log:
            bare.repository(*objects("app:1"), SETTINGS)
            done = bare.live("--base", "main")
            assert (done.code, done.findings, len(done.report["preexisting"])) == (0, [], 2)
            bare.repository(*objects("app:2"))
            log.clear()
            assert bare.live("--base", "main").rules == [("policy/pod-security", "error"), ("policy/refused", "error")]
    asked = [(one.method, one.path, one.body) for one in log]
    assert len(asked) == len(set(asked)) and not any(b"app:1" in body for *_, body in asked)


def test_a_file_that_is_no_snapshot_is_not_written_over(stage):
    stage.repository(SETTINGS, snapshot="k8s/all.yaml")
    assert stage.gate("snapshot").code == stage.gate("snapshot", "-o", "gate.yaml").code == 2
    assert (stage.folder / "k8s/all.yaml").read_text() == as_yaml(SETTINGS)
    for held in (b"", '<<<<<<< ours\n{"gate-snapshot": 1,'.encode("utf-16")):
        (stage.folder / "cluster.json").write_bytes(held)
        assert stage.gate("snapshot", "-o", "cluster.json").code == 0


def test_a_namespace_that_its_cluster_lacks_is_not_passed_in_silence(bare):
    bare.repository(SETTINGS, snapshot="cluster.json")
    bare.gate("snapshot")
    assert f"has no namespace {bare.namespace}, and no manifest creates it" in bare.check().gaps("skipped")
    bare.repository(namespace(bare.namespace), SETTINGS, snapshot="cluster.json")
    assert bare.check().gaps("skipped") == ""

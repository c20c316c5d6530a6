"""Credentials, paging, a busy server, and the bounds on time."""

import json
import socket
import sys
import tempfile
import threading
import time
from base64 import b64encode
from urllib.parse import urlsplit

import pytest
from kubernetes.config import incluster_config

from gate.clients.cluster import connection
from tests.gate.cli.test_main import gate
from tests.live import watched
from tests.loopback import self_signed, serving
from tests.objects import container, plain, workload

SETTINGS = plain("ConfigMap", "settings")


def plugin(script):
    version = "client.authentication.k8s.io/v1"
    return {
        "exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", script], "interactiveMode": "Never"}
    }


def test_the_first_kubeconfig_chooses_the_context_and_the_flag_stands_over_all(stage, monkeypatch):
    stage.repository(SETTINGS)
    good, bad = (
        stage.kubeconfig(contexts=["good"], name="a"),
        stage.kubeconfig({"token": "old"}, contexts=["bad"], name="b"),
    )
    monkeypatch.setenv("KUBECONFIG", f"{good}:{stage.folder}/absent:{bad}")
    assert stage.live().code == 0
    done = stage.live("--kubeconfig", str(bad))
    assert (done.code, done.findings) == (3, [])
    assert done.gaps("unverified").endswith("refuses the credentials of the context `bad`; they may have expired")


@pytest.mark.parametrize(
    "text", ["users: [{user: {token: hunter2-token}", "- hunter2-token", "", "contexts: [hunter2-token]"]
)
def test_a_broken_kubeconfig_is_unverified_and_not_quoted(bare, text):
    bare.repository(SETTINGS)
    (bare.folder.parent / "kubeconfig").write_text(text)
    done = bare.live()
    assert done.code == 3 and "kubeconfig" in done.gaps("unverified") and "hunter2" not in done.out


def test_a_credential_plugin(stage):
    stage.repository(SETTINGS)
    stage.kubeconfig(plugin(f"print({json.dumps({'status': {'token': stage.token}})!r})"))
    assert stage.live().code == 0
    for script, why in (("exit('the session has ended')", "failed: the session has ended"), ("print(1)", "printed no")):
        stage.kubeconfig(plugin(script))
        assert why in stage.live().gaps("unverified")
    stage.kubeconfig(plugin("import time; time.sleep(30)"))
    assert "did not finish within `--timeout`" in stage.live("--timeout", "0.5").gaps("unverified")


def test_no_key_is_left_on_disk(stage, tmp_path, monkeypatch):
    pair = b64encode(self_signed()).decode()
    stage.kubeconfig({"token": stage.token, "client-certificate-data": pair, "client-key-data": pair})
    stage.repository(SETTINGS)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert stage.live().code == 0
    assert list(scratch.iterdir()) == []


def test_in_a_pod_its_service_account_is_used(stage, tmp_path, monkeypatch):
    cluster = stage.config["clusters"][0]["cluster"]
    (tmp_path / "token").write_text(stage.token)
    (tmp_path / "namespace").write_text(stage.namespace)
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", cluster["certificate-authority"])
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(urlsplit(cluster["server"]).port))
    monkeypatch.delenv("KUBECONFIG")
    stage.repository(SETTINGS)
    assert stage.live().code == 0
    stage.repository(SETTINGS, context="shop-prod")
    assert stage.live().code == 3
    assert stage.live("--env", "production", "--context", "in-cluster").code == 0


def test_what_is_no_reachable_cluster_is_unverified_and_the_offline_check_still_runs(bare):
    def why(server):
        bare.kubeconfig(cluster={"server": server})
        done = bare.live()
        assert done.code == 3
        return done.gaps("unverified")

    bare.repository(SETTINGS)
    assert "TLS failed" in why(bare.config["clusters"][0]["cluster"]["server"])
    with serving(lambda asked: (200, [], b"<html>")) as url:
        assert "not a Kubernetes API server" in why(url)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert why(f"https://me:hunter2@127.0.0.1:{closed.getsockname()[1]}").endswith("reached: connection refused")
        assert bare.gate("snapshot").code == 3 and not list(bare.folder.glob("*.json"))
        bare.repository(workload(replica=1))
        assert bare.live().rules == [("admission/unknown-field", "error")]


def test_a_server_that_never_ends_its_reply_is_given_up_on_time(bare):
    def drip(listener, is_done):
        with listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n")
            while not is_done.wait(0.1) and client.send(b" "):
                pass

    bare.repository(SETTINGS)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener, is_done := threading.Event()), daemon=True).start()
        bare.kubeconfig(cluster={"server": f"http://127.0.0.1:{listener.getsockname()[1]}"})
        start, done = time.monotonic(), bare.live("--timeout", "1s")
        is_done.set()
    assert time.monotonic() - start < 4
    assert done.gaps("unverified").endswith("did not answer within 1 seconds; `--timeout` allows more")


def test_requests_run_side_by_side_and_those_past_the_deadline_are_unverified(stage):
    stage.repository(*(plain("ConfigMap", f"c{number}") for number in range(6)))
    together = threading.Barrier(6, timeout=20)
    with watched(stage, lambda asked: asked.method == "POST" and together.wait() < 0):
        assert stage.live().code == 0
    with watched(stage, lambda asked: b'"c3"' in asked.body and time.sleep(4)):
        done = stage.live("--timeout", "2")
    assert done.report["checked"]["dry runs"] == 5
    assert done.gaps("unverified").startswith("the dry run of ConfigMap/c3 in production: the cluster did not answer")


def test_every_page_is_read_and_an_expired_list_is_started_again(stage, monkeypatch):
    monkeypatch.setattr(connection, "PAGE_SIZE", 20)
    stage.apply(*(plain("Secret", f"s{number:02}") for number in range(45)))
    stage.repository(workload(pod_spec={"containers": [container(envFrom=[{"secretRef": {"name": "s44"}}])]}))
    expired = [(410, [], b"{}")]
    with watched(
        stage, lambda asked: "/secrets" in asked.path and "continue" in asked.path and expired and expired.pop()
    ) as log:
        assert stage.live().code == 0
    assert sum("/secrets?" in asked.path for asked in log) == 5


def test_a_busy_server_is_asked_again_when_it_says(stage):
    stage.repository(SETTINGS)
    times = []

    def busy_once(asked):
        times.extend([time.monotonic()] * (asked.method == "POST"))
        return asked.method == "POST" and len(times) == 1 and (429, [("Retry-After", "1")], b"Too many requests")

    with watched(stage, busy_once):
        assert stage.live().code == 0
    assert times[1] - times[0] >= 1
    with watched(stage, lambda asked: (429, [("Retry-After", "600")], b"")):
        assert "too busy" in stage.live().gaps("unverified")


def test_a_server_without_aggregated_discovery_gives_the_same_snapshot(stage):
    stage.repository(SETTINGS)
    expected = stage.gate("snapshot", "-o", "-").out
    with watched(stage, lambda asked: "apidiscovery" in asked.headers["Accept"] and not asked.headers.pop("Accept")):
        assert stage.gate("snapshot", "-o", "-").out == expected


def test_a_name_cannot_lead_a_request_elsewhere(stage):
    stage.repository(plain("ConfigMap", "../secrets"), plain("ConfigMap", "a", metadata={"namespace": "b/pods/c"}))
    with watched(stage) as log:
        assert stage.live().code == 1
    assert [asked.path for asked in log if "pods" in asked.path or ".." in asked.path] == []


def test_the_client_is_imported_only_when_it_is_used_and_never_its_generated_apis(stage):
    stage.repository(SETTINGS, snapshot="cluster.json")
    imported = gate(stage.folder, "snapshot", flags=["-X", "importtime"]).stderr
    assert "kubernetes.config" in imported and "core_v1_api" not in imported
    assert " kubernetes" not in gate(stage.folder, "check", flags=["-X", "importtime"]).stderr

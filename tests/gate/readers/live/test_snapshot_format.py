"""A snapshot that a release wrote must open in every later one. Never edit a sample: add one for a new format."""

import json
from pathlib import Path

import pytest

from gate.readers.clusters.snapshots import FORMAT, Snapshot, snapshot_text
from policies.model.source import Location, Text
from tests.gate.cli.test_main import gate
from tests.objects import as_yaml, asking, container, plain, workload
from tests.support import write_files

SAMPLES = Path(__file__).with_name("snapshots")
SPEC = "environments:\n  production: {manifests: [k8s], snapshot: cluster.json}\n"
KEYS = ("dsn", "url")
VARIABLES = [{"name": key, "valueFrom": {"secretKeyRef": {"name": "keys", "key": key}}} for key in KEYS]
# Each is refused by another part of the snapshot.
OBJECTS = [
    workload(name="host", pod_spec={"hostPID": True}),
    workload(name="many", replicas=4),
    workload(name="large", pod_spec={"containers": [asking({"cpu": "3"}, {"cpu": "3"})]}),
    workload(name="keyed", pod_spec={"containers": [container(env=VARIABLES)]}),
    plain("Widget", "typed", "example.com/v1", spec={"size": "big"}),
    plain("Gadget", "unserved", "example.com/v1"),
]


@pytest.mark.parametrize("save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["as is", "Windows"])
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_each_format_still_judges_a_change(tmp_path, number, save):
    write_files(tmp_path, {"gate.yaml": SPEC, "k8s/all.yaml": as_yaml(*OBJECTS)})
    (tmp_path / "cluster.json").write_bytes(save((SAMPLES / f"format-{number}.json").read_text()).encode())
    report = json.loads(gate(tmp_path, "check", "--format", "json").stdout)
    assert {finding["subject"]: finding["rule"] for finding in report["findings"]} == {
        "Deployment/host": "policy/pod-security",
        "Deployment/many": "policy/admission-policy",
        "Deployment/large": "policy/limit-range",
        "Deployment/keyed": "wiring/missing-reference",
        "Widget/typed": "admission/wrong-type",
        "Gadget/unserved": "admission/api-version",
        "ResourceQuota/pods": "policy/quota",
    }
    assert report["unverified"] == []
    assert "webhook guard.example.com in production" in [gap["what"] for gap in report["skipped"]]


def test_the_newest_format_is_written_as_its_sample_is():
    text = (SAMPLES / f"format-{FORMAT}.json").read_text()
    assert snapshot_text(Snapshot(Text(text, Location("cluster.json"))).facts) == text

"""`python -m benchmarks.pod_security CHECKOUT`: agreement with kubernetes/pod-security-admission's test data."""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from policies.model.cluster import SUPPORTED

GATE = str(Path(sys.executable).with_name("gate"))


def disagreements(folder: Path, level: str, minor: int) -> tuple[int, list[str]]:
    """A version older than any supported cluster is pinned by the Namespace's label, as it would be in one."""
    pods = {f"{path.parent.name}/{path.name}": path for path in sorted(folder.glob("*/*.yaml"))}
    labels = {"pod-security.kubernetes.io/enforce": level, "pod-security.kubernetes.io/enforce-version": f"v1.{minor}"}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "test", "labels": labels}}
    environment = {"namespace": "test", "manifests": ["pass", "fail", "namespace.json"]}
    cluster = minor if minor in SUPPORTED else SUPPORTED[-1]
    spec = {"versions": {"kubernetes": f"1.{cluster}"}, "environments": {"test": environment}}
    with TemporaryDirectory() as scratch:
        for name, path in pods.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_bytes(path.read_bytes())
        Path(scratch, "namespace.json").write_text(json.dumps(namespace))
        Path(scratch, "gate.yaml").write_text(json.dumps(spec))
        words = [GATE, "check", "--select", "policy/pod-security", "--format", "json"]
        report = json.loads(subprocess.run(words, cwd=scratch, capture_output=True).stdout)
    if report["unverified"]:
        sys.exit(f"{folder}: {report['unverified']}")
    refused = {found["locations"][0]["path"] for found in report["findings"] if found["severity"] == "error"}
    return len(pods), [name for name in pods if (name in refused) != name.startswith("fail/")]


def main(checkout: str) -> None:
    totals = {"supported versions": [0, 0], "older versions": [0, 0]}
    for folder in sorted(Path(checkout, "test/testdata").glob("*/v1.*")):
        minor = int(folder.suffix[1:])
        if minor <= SUPPORTED[-1]:
            count, wrong = disagreements(folder, folder.parent.name, minor)
            total = totals["supported versions" if minor in SUPPORTED else "older versions"]
            total[:] = total[0] + count - len(wrong), total[1] + count
            sys.stdout.writelines(f"disagrees: {folder.parent.name}/{folder.name}/{name}\n" for name in wrong)
    for name, (agreed, count) in totals.items():
        print(f"{name}: {agreed:,} of {count:,}")


main(*sys.argv[1:])

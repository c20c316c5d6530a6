"""`python -m benchmarks.live`: times `--live` and `gate snapshot` beside kubectl, against a real API server."""

import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inputs import ROOT

RUNS = 5
_SERVICE = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME}
spec:
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
        - {name: app, image: "app:1", envFrom: [{configMapRef: {name: NAME}}, {secretRef: {name: NAME}}]}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {selector: {app: NAME}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {MODE: fast}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
"""


def best_seconds(words: list[str], folder: Path) -> float:
    times: list[float] = []
    while len(times) < RUNS and sum(times) < 20:
        start = time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def measure(folder: Path, objects: int) -> str:
    """The objects are in the cluster already, as on every deploy but the first."""
    namespace = f"shop-{objects}"
    (folder / "k8s").mkdir(parents=True)
    (folder / "gate.yaml").write_text(f"environments:\n  production: {{namespace: {namespace}, manifests: [k8s]}}\n")
    for number in range(objects // 5):
        (folder / f"k8s/web-{number}.yaml").write_text(_SERVICE.replace("NAME", f"web-{number}"))
    apply = ["kubectl", f"--cache-dir={folder.parent}/cache", "--namespace", namespace, "apply", "-f", "k8s"]
    for words in ([*apply[:2], "create", "namespace", namespace], apply):
        subprocess.run(words, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    # kubectl sends nothing for an object that has not changed.
    for path in (folder / "k8s").iterdir():
        path.write_text(path.read_text().replace("metadata: {name:", "metadata: {labels: {release: two}, name:"))
    gate = [str(Path(sys.executable).with_name("gate"))]
    peers = ([*apply, "--dry-run=server"], [*apply, "--dry-run=server", "--server-side", "--force-conflicts"])
    commands = (*peers, [*gate, "check"], [*gate, "check", "--live"], [*gate, "snapshot"])
    return f"| {objects} | " + " | ".join(f"{best_seconds(words, folder):.2f} s" for words in commands) + " |"


def main() -> None:
    os.environ["PATH"] = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    api_server = import_module("tests.servers").api_server  # by name, since the tests have no types
    with TemporaryDirectory() as folder, api_server(Path(folder)) as server:
        os.environ["KUBECONFIG"] = str(server.kubeconfig)
        print(f"The best of up to {RUNS} runs, on loopback.\n")
        print("| Objects | kubectl's dry run | with `--server-side` | `gate check` | with `--live` | `gate snapshot` |")
        print("|---|---|---|---|---|---|")
        for objects in (5, 500):
            print(measure(Path(folder) / str(objects), objects))


if __name__ == "__main__":
    main()

"""`python -m benchmarks.admission`: how many of a real server's refusals are foreseen, on a fresh seed."""

import argparse
import os
import secrets
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.admission.judges import SchemaValidator, gate_errors
from benchmarks.admission.oracle import Oracle
from benchmarks.admission.variants import Mutator, own_seeds
from benchmarks.inputs import ROOT


def measure(oracle: Oracle, count: int, seed: int, lists: bool) -> None:
    variants = Mutator(own_seeds(), oracle, seed).variants(count)
    manifests = [variant.manifest for variant in variants]
    verdicts = [oracle.verdict(manifest) for manifest in manifests]
    refused = {index for index, verdict in enumerate(verdicts) if verdict.outcome == "refused"}
    accepted = {index for index, verdict in enumerate(verdicts) if verdict.outcome == "accepted"}
    left_out = count - len(refused) - len(accepted)
    errors, validator = gate_errors(manifests, oracle.version), SchemaValidator(oracle)
    by_schema = {index for index, manifest in enumerate(manifests) if validator.refuses(manifest)}
    print(f"Kubernetes {oracle.version}, seed {seed}, {count} variants: {len(refused)} refused,")
    print(f"{len(accepted)} accepted, and {left_out} left out since the cluster or the client decides.\n")
    print("| Judge | Refusals caught | Accepted, yet refused |\n|---|---|---|")
    for name, own in (("gate check --select syntax,admission", set(errors)), ("strict JSON Schema", by_schema)):
        print(f"| {name} | {len(own & refused)} ({len(own & refused) / len(refused):.2%}) | {len(own & accepted)} |")
    for index in sorted((refused - errors.keys()) | (accepted & errors.keys())) if lists else ():
        print(f"{verdicts[index].outcome}: {variants[index].mistake}: {errors.get(index, verdicts[index].message)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    parser.add_argument("--server", default="kube-apiserver", help="the API server's program")
    parser.add_argument("--list", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(ROOT / ".tools/bin"), os.environ["PATH"]])
    api_server = import_module("tests.servers").api_server  # by name, since the tests have no types
    with TemporaryDirectory() as folder, api_server(Path(folder), options.server) as server:
        measure(Oracle(server.kubeconfig), options.count, options.seed, options.list)


if __name__ == "__main__":
    main()

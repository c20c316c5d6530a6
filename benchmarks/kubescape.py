"""Holds the gate against the test cases of kubescape/cel-admission-library.

Usage: python -m benchmarks.kubescape PATH_OF_A_CHECKOUT

Each case becomes a repository of its own, with the control's policy, a binding and params, and goes through the whole
of `gate check`. The expected verdicts are the library's.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from gate.readers.files import Files
from gate.workflows.check import check_files
from gate.workflows.request import Request, Target

RULE = "policy/admission-policy"
SPEC = """\
environments:
  test: {namespace: default, manifests: [k8s]}
policy:
  admission: [policy]
"""


def changed(path: Path, changes: list[str]) -> str:
    """A change is `a.b.[0].c=value`, and makes whatever is missing on its way."""
    document = yaml.load(path.read_text(), yaml.CSafeLoader)
    for change in changes:
        field, _, text = change.partition("=")
        value: Any = text
        with suppress(ValueError):
            value = json.loads(text)
        steps: list[Any] = [int(step[1:-1]) if step.startswith("[") else step for step in field.split(".")]
        parent = document
        for step, following in pairwise([*steps, None]):
            if isinstance(step, int):
                parent += [None] * (step + 1 - len(parent))
            if following is None:
                parent[step] = value
            elif (parent[step] if isinstance(step, int) else parent.get(step)) is None:
                parent[step] = [] if isinstance(following, int) else {}
            parent = parent[step]
    return yaml.dump(document, Dumper=yaml.CSafeDumper)


def cases(checkout: Path) -> Iterator[tuple[str, str, dict[str, str]]]:
    """Each with its name, its expected verdict and its files."""
    resources = checkout / "test-resources"
    definition = (checkout / "configuration/policy-configuration-definition.yaml").read_text()
    for listing in sorted(checkout.glob("controls/*/tests.json")):
        policy = (listing.parent / "policy.yaml").read_text()
        name = yaml.load(policy, yaml.CSafeLoader)["metadata"]["name"]
        binding = [f"metadata.name={name}-binding", f"spec.policyName={name}", f"spec.paramRef.name={name}-params"]
        for case in json.loads(listing.read_text()):
            params = resources / case.get("param_template", "default-control-configuration.yaml")
            files = {
                "gate.yaml": SPEC,
                "policy/definition.yaml": definition,
                "policy/policy.yaml": policy,
                "policy/binding.yaml": changed(
                    resources / case.get("binding_template", "policy-binding.yaml"), binding
                ),
                "policy/params.yaml": changed(params, [f"metadata.name={name}-params"]),
                "k8s/object.yaml": changed(resources / case["template"], case.get("field_change_list", [])),
            }
            yield f"{listing.parent.name}: {case['name']}", case["expected"], files


def verdict(files: dict[str, str]) -> str:
    """In the library's words, or else what kept the gate from one."""
    contents = {path: text.encode() for path, text in files.items()}
    target = Target("", Files(contents, contents.__getitem__), "", [], [], None)
    report = check_files(Request(select=["syntax", "admission", RULE]), target)
    if others := {found.rule for found in report.findings if found.rule != RULE and found.severity == "error"}:
        return f"refused by {', '.join(sorted(others))}"
    severities = {found.severity for found in report.findings if found.rule == RULE}
    if "error" in severities:
        return "fail"
    if gaps := [*report.unverified, *report.skipped]:
        return f"not judged, since {gaps[0].why}"
    return "warn" if severities else "pass"


def main(checkout: Path) -> int:
    started, totals, agreed = time.perf_counter(), Counter[str](), Counter[str]()
    for name, expected, files in cases(checkout):
        totals[expected] += 1
        if (found := verdict(files)) == expected:
            agreed[expected] += 1
        else:
            print(f"{name}: expected {expected}, got {found}")
    parts = ", ".join(f"{expected} {agreed[expected]} of {total}" for expected, total in sorted(totals.items()))
    print(f"agrees on {agreed.total()} of {totals.total()} cases ({parts}) in {time.perf_counter() - started:.1f} s")
    return 0 if totals and agreed == totals else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)

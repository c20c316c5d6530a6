"""Each line of expressions.txt, as a policy: in the whole gate, and in a real API server."""

import re
from pathlib import Path

import pytest

from tests.admission import binding, policy, repository, rule
from tests.objects import ANYTHING, definition, plain
from tests.support import checked

LINES = Path(__file__).with_name("expressions.txt").read_text(encoding="utf-8").splitlines()
CASES = [tuple(line.split(None, 1)) for line in LINES if line and not line.startswith("#")]
SPEC = {
    "text": "héllo",
    "number": 3,
    "ratio": 1.5,
    "yes": True,
    "nulls": [None],
    "none": [],
    "numbers": [3, 1, 2],
    "labels": {"team": "shop", "app.kubernetes.io/name": "web"},
    "items": [{"name": "a"}, {"name": "b", "port": 80}],
    "spaced": " 1",
    "bracket": "(",
    "day": "1d",
    "moment": "2024-03-10T12:30:00.25Z",
}
PROBE = definition("Probe", ANYTHING)


def objects(index):
    """A policy that takes only its own probe, its binding, and that probe."""
    name, expression = f"case-{index}", CASES[index][1]
    rules = [rule("probes", "example.com", ["CREATE"], resourceNames=[name])]
    validation = {"expression": re.sub(r"\bd\.", "object.spec.", expression), "message": "is false"}
    return policy(name, rules, validation), binding(name), plain("Probe", name, "example.com/v1", spec=SPEC)


@pytest.mark.parametrize("index", range(len(CASES)), ids=[text for _, text in CASES])
def test_the_gate(index):
    own, bound, probe = objects(index)
    files = repository([PROBE, plain("Namespace", "default")], own, bound, probe)
    files["gate.yaml"] += "versions: {kubernetes: '1.34'}\n"
    report = checked(files, select=["policy/admission-policy", "admission/invalid-expression"])
    if any(found.rule == "admission/invalid-expression" for found in report.findings):
        outcome = "invalid"
    else:
        assert report.unverified == report.skipped == []
        outcome = "true" if not report.findings else "false" if "is false" in report.findings[0].message else "error"
    assert outcome == CASES[index][0]


def test_the_server(policed):
    policed.create(PROBE)
    outcomes = {}
    for index in range(len(CASES)):
        own, bound, _ = objects(index)
        if policed.dry_run(own)[0] == "deny":
            outcomes[index] = "invalid"
        else:
            policed.create(own, bound)
    policed.install()
    for index in range(len(CASES)):
        verdict, words = policed.dry_run(objects(index)[2])
        outcomes.setdefault(index, "true" if verdict == "pass" else "false" if "is false" in words else "error")
    assert [
        (outcomes[index], text) for index, (expected, text) in enumerate(CASES) if outcomes[index] != expected
    ] == []

import json
from xml.etree.ElementTree import fromstring

import pytest

from gate.report.formats import FORMATS, formatted
from gate.report.report import Report
from policies.model.source import Location
from policies.rule import Finding, Gap
from tests.support import checked, workflow

PLACES = Location("a b,c.sh", 2, 5, 3), Location("gate.yaml", 7, 1, 0, "pinned [here]")
FINDING = Finding("100% <wrong>\n::error::\x1b[2J", "Mend it.", "job a", PLACES, "error", "kubectl/unknown-flag")
REPORT = Report([FINDING, FINDING._replace(severity="warning")], [Gap("chart", "no helm", "chart")], [Gap("x", "y")])
DRIFT = {"gate.yaml": "versions:\n  python: '3.11'\n", "Dockerfile": "FROM python:3.10\n"}


def test_json_keeps_the_contract():
    report = json.loads(formatted(REPORT, "json"))
    assert (report["schema"], report["verdict"], report["checked"]) == (1, "blocked", {})
    assert (report["unverified"], report["skipped"]) == (
        [{"what": "chart", "why": "no helm"}],
        [{"what": "x", "why": "y"}],
    )
    assert list(report["findings"][0]) == ["rule", "severity", "message", "fix", "subject", "locations"]
    assert report["findings"][0]["locations"][1] == {
        "path": "gate.yaml",
        "line": 7,
        "column": 1,
        "label": "pinned [here]",
    }


def test_text_gives_every_side_and_keeps_users_text_on_its_line():
    assert formatted(REPORT, "text").splitlines()[:3] == [
        r"a b,c.sh:2:5: error: 100% <wrong>\n::error::\x1b[2J [kubectl/unknown-flag]",
        "  gate.yaml:7:1: pinned [here]",
        "  fix: Mend it.",
    ]


def test_excerpts_show_both_sides(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    lines = formatted(checked(DRIFT), "excerpts").splitlines()
    assert lines[1:3] == [" --> Dockerfile:1:13", "1 | FROM python:3.10"]
    assert lines[3].startswith("  |             ^^^^ ")
    assert lines[4:6] == [" --> gate.yaml:2:11", "2 |   python: '3.11'"]


def test_github_annotations_are_escaped():
    first, _, unverified, *_ = formatted(REPORT, "github").splitlines()
    assert first == (
        r"::error file=a b%2Cc.sh,line=2,col=5,title=kubectl/unknown-flag::100%25 <wrong>\n::error::\x1b[2J"
        "%0Agate.yaml:7:1: pinned [here]%0Afix: Mend it."
    )
    assert unverified == "::error title=unverified::chart: no helm"


def test_sarif():
    (run,) = json.loads(formatted(REPORT, "sarif"))["runs"]
    result = run["results"][0]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == [result["ruleId"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b%2Cc.sh"},
        "region": {"startLine": 2, "startColumn": 5, "endLine": 2, "endColumn": 8},
    }
    assert result["message"]["text"].endswith(r"[pinned \[here\]](1)")
    assert run["invocations"][0]["executionSuccessful"] is False


def test_code_quality_fingerprints_differ_and_outlast_a_moved_line():
    items = json.loads(formatted(REPORT, "gitlab"))
    assert [item["severity"] for item in items] == ["blocker", "minor", "blocker"]
    assert len({item["fingerprint"] for item in items}) == 3
    moved = Report([FINDING._replace(locations=(PLACES[0]._replace(line=9),))])
    assert json.loads(formatted(moved, "gitlab"))[0]["fingerprint"] == items[0]["fingerprint"]


def test_junit():
    suite = fromstring(formatted(REPORT, "junit"))[0]
    assert [suite.get(count) for count in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "2"]
    assert len({case.get("name") for case in suite.iter("testcase")}) == 4


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_shows_a_secret(format):
    secret = "q7Rk2" + "vX9mLp4Tz8Wn"
    files = {
        "app/settings.py": f'import os\nKEY = os.getenv("SECRET_KEY", "{secret}")\n',
        "deploy.sh": f"kubectl create secret generic a --from-literal=password={secret} --no-such-flag\n",
    }
    report = checked(files)
    assert len(report.findings) >= 2
    assert secret not in formatted(report, format)


@pytest.mark.parametrize(
    "files",
    [
        workflow("flyway -password correcthorse migrate || true"),
        {"a.sh": "kubectl get pods --tokn=correcthorse\n"},
        {"a.sh": "redis-cli -a correcthorse ping; kubectl get pods --nope\n"},
        {"Dockerfile": "FROM a\nENV A=1 DB_PASSWORD correcthorse\n"},
        {"a.yaml": "apiVersion: v1\nkind: Secret\nstringData:\n  stripe: correcthorse: y\n"},
    ],
)
def test_no_secret_shows_beside_another_finding(files):
    report = checked(files)
    assert report.findings
    assert "correcthorse" not in formatted(report, "excerpts")

import pytest

from gate.errors import UsageError
from policies.rules.kubectl import unknown_flag
from tests.support import after_checkout, checked, places, rules_of, workflow

BAD = "kubectl get pods --no-such-flag\n"
OLD = "kubectl scale deploy/web --replicas=2 --record\n"
FLAG = "kubectl/unknown-flag"
WAIVE = f"# gate: waive {FLAG} until 2999-01-01: a wrapper takes it"


def spec_waiver(more="", rule=FLAG, until="2999-01-01"):
    return {"gate.yaml": f"waivers: [{{rule: {rule}, reason: known, until: {until}{more}}}]\n"}


@pytest.mark.parametrize(
    ("files", "options", "verdict"),
    [
        ({"a.sh": "echo a\n"}, {}, "pass"),
        ({"a.sh": OLD}, {}, "pass"),
        ({"a.sh": BAD}, {}, "blocked"),
        ({"a.sh": "echo a\n", "b.sh": b"\0GITCRYPT\0\xff"}, {}, "pass"),
        ({}, {}, "unverified"),
        ({"README.md": "a", "gate.yaml": "versions: {python: '3'}"}, {}, "unverified"),
        ({"a.sh": "echo a\n", "b.sh": "#!/bin/zsh\n"}, {}, "pass"),
        ({"a.sh": "echo a\n", "b.sh": "#!/bin/zsh\n"}, {"strict": True}, "unverified"),
        ({"a.sh": BAD}, {"select": ["ci", "kubectl/deprecated"]}, "pass"),
        ({"a.sh": BAD, "gate.yaml": "rules: {kubectl: warning}"}, {}, "pass"),
        ({"a.sh": BAD, "gate.yaml": f"rules: {{kubectl: off, {FLAG}: error}}"}, {}, "blocked"),
        ({"a.sh": OLD, "gate.yaml": "rules: {kubectl/deprecated: error}"}, {}, "blocked"),
        ({"old/a.sh": BAD, "b.sh": "b\n", "gate.yaml": "exclude: [old]"}, {}, "pass"),
        ({"examples/a.sh": BAD, "tests/a.sh": BAD}, {}, "pass"),
        ({"examples/a.sh": BAD}, {"paths": ["examples"]}, "blocked"),
        ({"tests/a.sh": BAD}, {"paths": ["tests/a.sh"]}, "blocked"),
        ({"a.sh": BAD, "b.sh": "b\n"}, {"paths": ["b.sh"]}, "pass"),
        ({"a.sh": BAD, "gate.yaml": ""}, {"paths": ["gate.yaml"]}, "blocked"),
        ({"a.sh": "a\n", "notes.txt": "a"}, {"paths": ["notes.txt"]}, "unverified"),
    ],
)
def test_verdict(files, options, verdict):
    assert checked(files, **options).verdict == verdict


def test_a_path_is_judged_with_the_rest_of_the_repository():
    files = {**after_checkout("./a.sh --no-such-flag"), "a.sh": '#!/bin/sh\nkubectl get pods "$1"\n'}
    assert rules_of(checked(files, paths=[".github"]).findings) == [FLAG]


def test_a_nested_spec_rules_its_own_folder():
    pinned = {"gate.yaml": "versions: {python: '3.11'}", "b/gate.yaml": "versions: {python: '3.12'}"}
    report = checked({**pinned, "a/Dockerfile": "FROM python:3.12\n", "b/Dockerfile": "FROM python:3.12\n"})
    assert [places(finding) for finding in report.findings] == [["a/Dockerfile:1", "gate.yaml:1"]]
    assert report.checked == {"dockerfiles": 2}


def test_env_reads_one_environment():
    files = {"gate.yaml": "environments: {a: {manifests: [a.yaml]}, b: {manifests: [b.yaml]}}"}
    files |= {"a.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n", "b.yaml": "kind: [\n"}
    assert [checked(files, environment=name).verdict for name in "ab"] == ["pass", "blocked"]
    with pytest.raises(UsageError, match="There are: a, b"):
        checked(files, environment="c")


def test_a_rule_that_crashes_is_unverified_and_the_others_run(monkeypatch):
    monkeypatch.setattr(unknown_flag, "RULE", unknown_flag.RULE._replace(check=lambda model: {}["hunter2"]))
    report = checked({"a.sh": BAD + OLD})
    assert (report.verdict, rules_of(report.findings)) == ("unverified", ["kubectl/deprecated"])
    assert "KeyError" in report.unverified[0].why
    assert "hunter2" not in report.unverified[0].why


@pytest.mark.parametrize(
    ("files", "left"),
    [
        ({"a.sh": f"{WAIVE}\n{BAD}"}, []),
        ({"a.sh": f"{BAD.strip()}  {WAIVE}\n"}, []),
        ({"a.sh": f"{WAIVE}\nkubectl get pods \\\n--no-such-flag\n"}, []),
        (workflow(f"- name: a\n  {WAIVE}\n  run: |\n    echo\n    {BAD}"), []),
        ({"a.sh": f"{WAIVE}\nsh <<EOF\n{BAD}EOF\n"}, []),
        ({"a.sh": f'echo " {WAIVE}"; {BAD}'}, [FLAG]),
        ({"a.sh": f"{WAIVE}\n{BAD}{BAD}"}, [FLAG]),
        ({"a.sh": f"{WAIVE}\necho\n{BAD}"}, ["policy/waiver-unused", FLAG]),
        ({"a.sh": f"{WAIVE.replace('2999', '2020')}\n{BAD}"}, ["policy/waiver-expired", FLAG]),
        ({"a.sh": f"{WAIVE.partition(': a')[0]}\n{BAD}"}, ["policy/waiver-invalid", FLAG]),
        ({"a.sh": f"{WAIVE.replace('01-01', '13-01')}\n{BAD}"}, ["policy/waiver-invalid", FLAG]),
        ({"ops/a.sh": BAD, **spec_waiver()}, []),
        ({"ops/a.sh": BAD, **spec_waiver(", path: ops", rule="kubectl")}, []),
        ({"ops/a.sh": BAD, **spec_waiver(", path: '*.sh'")}, []),
        ({"ops/a.sh": BAD, **spec_waiver(", path: op")}, ["policy/waiver-unused", FLAG]),
        ({"ops/a.sh": BAD, **spec_waiver(", subject: other")}, ["policy/waiver-unused", FLAG]),
        ({"ops/a.sh": BAD, **spec_waiver(until="2020-01-01")}, ["policy/waiver-expired", FLAG]),
    ],
)
def test_waivers(files, left):
    assert rules_of(checked(files).findings) == left


def test_a_waiver_is_not_unused_for_its_rule_being_left_out():
    assert checked({"a.sh": f"{WAIVE}\n{BAD}"}, select=["policy"]).findings == []

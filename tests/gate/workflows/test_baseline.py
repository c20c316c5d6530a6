import pytest

from tests.support import after_checkout, checked, places, rules_of, workflow

BAD = "kubectl get pods --no-such-flag\n"
WAIVE = "# gate: waive kubectl until 2999-01-01: known\n"
FINE = {"fine.sh": "echo a\n"}
LOOSENED = "policy/spec-loosened"


@pytest.mark.parametrize(
    ("head", "new"),
    [
        ({"a.sh": BAD}, []),
        ({"a.sh": "echo first\n" + BAD}, []),
        ({"a.sh": BAD.replace("pods", "nodes")}, []),
        ({"moved/b.sh": BAD}, []),
        ({"a.sh": BAD, "b.sh": BAD}, ["b.sh:1"]),
        ({"a.sh": BAD.replace("pods", "nodes") + BAD}, ["a.sh:1"]),
        ({"a.sh": "echo\n", "b.sh": BAD}, ["b.sh:1"]),
    ],
)
def test_only_new_findings_count(head, new):
    report = checked(head, base={"a.sh": BAD})
    assert [places(finding)[0] for finding in report.findings] == new
    assert report.verdict == ("blocked" if new else "pass")


def test_a_new_finding_in_a_file_that_did_not_change():
    step = after_checkout("pip install alembic", "- run: alembic upgrade head\n  env: {PG_DSN: '${{ secrets.DSN }}'}")
    base = {**step, "alembic.ini": "[alembic]\nscript_location = m\n", "m/env.py": "import os\nos.environ['PG_DSN']\n"}
    report = checked({**base, "m/env.py": "import os\nos.environ['DB_URL']\n"}, base=base)
    assert (rules_of(report.findings), rules_of(report.preexisting)) == (
        ["env/missing-variable"],
        ["ci/unverified-migration"],
    )


def test_a_first_spec_is_not_blamed_but_a_new_pin_is():
    image, pin = {"Dockerfile": "FROM python:3.10\n"}, {"gate.yaml": "versions: {python: '3.11'}"}
    assert checked({**image, **pin}, base=image).verdict == "pass"
    assert checked({**image, **pin}, base={**image, "gate.yaml": "env: {}"}).verdict == "blocked"


WAIVER = "waivers: [{{rule: ci, reason: a, until: {}}}]"


@pytest.mark.parametrize(
    ("stricter", "looser"),
    [
        ("versions: {python: '3.11'}", ""),
        ("versions: {python: '3.11'}", "versions: {python: '>=3.10'}"),
        ("versions: {python: '3.11', go: '1'}", "versions: {python: '3.11'}"),
        ("env: {A: {secret: true}}", "env: {A: {secret: false}}"),
        ("env: {A: {secret: true}}", "env: {A: }"),
        ("env: {A: {type: url}}", "env: {A: {type: string}}"),
        ("env: {A: {one_of: [a]}}", "env: {A: {one_of: [a, b]}}"),
        ("env: {A: {}}", "env: {}"),
        ("services: {a: {env: [A, B]}}", "services: {a: {env: [A]}}"),
        ("packages: {forbid: [a]}", "packages: {forbid: []}"),
        ("packages: {require: {a: '>=2'}}", "packages: {require: {a: '>=1'}}"),
        ("policy: {registries: [a]}", "policy: {registries: [a, b]}"),
        ("policy: {registries: [a]}", ""),
        ("ci: {variables: []}", ""),
        ("environments: {a: {pod_security: restricted}}", "environments: {a: {pod_security: baseline}}"),
        ("environments: {a: {existing: {}}}", "environments: {a: {existing: {Secret/a: []}}}"),
        ("environments: {a: {existing: {Secret/a: [x]}}}", "environments: {a: {existing: {Secret/a: [x, z]}}}"),
        ("environments: {a: {existing: {}}}", "environments: {a: {}}"),
        ("flags: {require: all}", "flags: {require: never}"),
        ("", "rules: {ci: warning}"),
        ("rules: {ci: error}", ""),
        ("rules: {ci: warning}", "rules: {ci: warning, ci/masked-failure: off}"),
        ("", "rules: {policy: off}"),
        ("", "exclude: [k8s]"),
        ("", WAIVER.format("2999-01-01")),
        ("", WAIVER.format("2999-01-01").replace("ci", "policy")),
        (WAIVER.format("2998-01-01"), WAIVER.format("2999-01-01")),
    ],
)
def test_a_spec_may_tighten_and_not_loosen(stricter, looser):
    def loosens(before, after, **options):
        report = checked({**FINE, "gate.yaml": after}, {**FINE, "gate.yaml": before}, select=["image"], **options)
        return LOOSENED in rules_of(report.findings)

    assert loosens(stricter, looser)
    assert not loosens(stricter, looser, accept_spec_change=True)
    assert not loosens(looser, stricter)
    assert not loosens(looser, looser + "\n# a comment\n")


HELM = "environments: {{a: {{helm: {{chart: a{}}}}}}}"
SHAPED = {"gate.yaml": "env: {A: {equals: a}}\n", **FINE}
PINNED = {"gate.yaml": "versions: {python: '3.11'}\npolicy: {admission: [policy]}", "policy/a.txt": "a", **FINE}


@pytest.mark.parametrize(
    ("base", "head"),
    [
        (PINNED, {**PINNED, "gate.yaml": PINNED["gate.yaml"].replace("3.11", "3.12")}),
        (PINNED, {"policy/a.txt": "a", **FINE}),
        (PINNED, {**PINNED, "policy/a.txt": "b"}),
        (PINNED, {**PINNED, "app/gate.yaml": "", "app/a.sh": "a\n"}),
        ({"app/a.sh": "a\n", "app/gate.yaml": "env: {A: {}}"}, {"app/a.sh": "a\n"}),
        ({**FINE, "gate.yaml": "exclude: [a]"}, {**FINE, "gate.yaml": "exclude: [a]", "b/gate.yaml": "exclude: [a]"}),
        ({**FINE, "gate.yaml": HELM.format("")}, {**FINE, "gate.yaml": HELM.format(", set: {a: b}")}),
        (PINNED, {**PINNED, "gate.yaml": PINNED["gate.yaml"] + "\nservices: {a: {versions: {python: '3'}}}"}),
        (SHAPED, {**FINE, "gate.yaml": SHAPED["gate.yaml"] + "environments: {a: {env: {A: {}}}}"}),
        (FINE, {"a.sh": WAIVE + BAD}),
    ],
)
def test_other_ways_to_switch_the_gate_off(base, head):
    assert LOOSENED in rules_of(checked(head, base).findings)


def test_an_old_waiver_stands_and_its_removal_brings_the_finding_back():
    base = {"a.sh": WAIVE + BAD}
    assert checked({"a.sh": "echo\n" + WAIVE + BAD}, base).findings == []
    assert checked({"moved.sh": WAIVE + BAD}, base).findings == []
    assert checked({"a.sh": WAIVE + BAD.replace("pods", "nodes")}, base).findings == []
    assert rules_of(checked({"a.sh": WAIVE + "kubectl delete pod a --other\n"}, base).findings) == [
        "kubectl/unknown-flag"
    ]
    assert rules_of(checked({"a.sh": BAD}, base).findings) == ["kubectl/unknown-flag"]


def test_a_changed_file_that_cannot_be_read_is_unverified():
    base = {**FINE, "k8s/a.yaml": "apiVersion: v1\nkind: Pod\n{{ if .a }}\n"}
    assert checked(base, base).verdict == "pass"
    assert checked({**base, "k8s/a.yaml": base["k8s/a.yaml"] + "b: c\n"}, base).verdict == "unverified"


def test_a_renamed_job_and_a_removed_project_bring_nothing_new():
    base = {**workflow("alembic upgrade head || true"), "old/gate.yaml": "env: {A: {}}"}
    head = {path: text.replace("deploy:", "ship:") for path, text in workflow("alembic upgrade head || true").items()}
    assert checked(head, base).findings == []

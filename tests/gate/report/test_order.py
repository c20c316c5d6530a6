from gate.report.order import in_order
from gate.report.report import Report
from gate.report.text import gap_lines
from policies.model.source import Location
from policies.rule import Finding, Gap
from tests.objects import as_yaml, workload
from tests.support import checked, places, program, workflow


def finding(name, line=1, said="is refused"):
    return Finding(f"Pod/{name} {said}", "Mend it.", f"Pod/{name}", (Location("pod.yaml", line),))


def test_one_line_that_makes_many_objects_gives_one_finding():
    found = [finding("z", line=2), finding("a", said="is slow"), *map(finding, "edcba")]
    assert [one.message for one in in_order(found)] == [
        "Pod/a is refused (likewise Pod/b, Pod/c, Pod/d and 1 more)",
        "Pod/a is slow",
        "Pod/z is refused",
    ]


def test_one_value_that_fills_several_fields_gives_one_finding():
    program("kustomize")
    overlay = "resources: [web.yaml]\ncommonLabels: {team: a b}\n"
    report = checked({"k8s/kustomization.yaml": overlay, "k8s/web.yaml": as_yaml(workload())})
    assert [places(one)[0] for one in report.findings] == ["k8s/kustomization.yaml:2"]


def test_the_checkouts_folder_is_shown_as_a_dot():
    [found] = checked(workflow('kubectl apply -f "$GITHUB_WORKSPACE/app.yaml"')).findings
    assert "`./app.yaml`" in found.message


def test_gaps_with_one_reason_share_a_line():
    report = Report(unverified=[*(Gap(name, "pass `--fetch`") for name in "abcde"), Gap("f", "no helm")])
    assert list(gap_lines(report)) == ["unverified: a, b, c and 2 more: pass `--fetch`", "unverified: f: no helm"]

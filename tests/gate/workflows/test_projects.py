"""A repository with several gate.yaml files."""

import pytest

from tests.gate.render.test_environments import POD, SHAPE
from tests.support import after_checkout, checked, rules_of

FORBID = "policy: {kubectl: {forbid: [--force]}}"
IN_SVC = "defaults: {run: {working-directory: svc}}"


@pytest.mark.parametrize("paths", [[], ["svc"], ["k8s"]])
def test_manifests_outside_their_projects_folder(paths):
    files = {"svc/gate.yaml": SHAPE + "environments: {a: {manifests: [../k8s]}}", "k8s/a.yaml": POD.format("verbose")}
    assert rules_of(checked(files, paths=paths).findings) == ["env/value-shape"]


def test_a_root_job_answers_for_a_projects_script():
    files = {**after_checkout("bash ops/d.sh"), "ops/d.sh": "helm upgrade web a || true\n", "ops/gate.yaml": ""}
    assert [(found.rule, found.severity) for found in checked(files).findings] == [("ci/masked-failure", "error")]


@pytest.mark.parametrize(
    ("job", "spec", "verdict"),
    [(IN_SVC, "svc/gate.yaml", "blocked"), ("", "svc/gate.yaml", "pass"), (IN_SVC, "gate.yaml", "pass")],
)
def test_a_job_is_held_to_the_spec_of_the_folder_that_it_works_in(job, spec, verdict):
    files = {"svc/gate.yaml": "", spec: FORBID, **after_checkout("kubectl delete pod a --force", job=job)}
    assert checked(files).verdict == verdict


@pytest.mark.parametrize("paths", [[], [".github/workflows/deploy.yml"]])
@pytest.mark.parametrize("other", ["ls", "kubectl apply -f other/a.yaml"])
def test_a_root_job_that_deploys_a_projects_files(paths, other):
    pods = {f"{folder}/a.yaml": POD.format("info") for folder in ("svc", "other")}
    files = {"svc/gate.yaml": FORBID, "other/gate.yaml": "", **pods}
    report = checked({**files, **after_checkout(other, "kubectl apply --force -f svc/a.yaml")}, paths=paths)
    assert rules_of(report.findings) == ["policy/kubectl-forbidden"]


def test_a_moved_project_is_held_against_its_past():
    def project(folder, spec, level):
        return {f"{folder}/gate.yaml": spec, f"{folder}/a.yaml": POD.format(level)}

    assert checked(project("new", SHAPE, "verbose"), project("old", SHAPE, "verbose")).findings == []
    loosened = checked(project("new", "{}", "verbose"), project("old", SHAPE, "info"), select=["policy", "env"])
    assert rules_of(loosened.findings) == ["policy/spec-loosened"]


def test_a_reply_is_judged_by_the_project_that_it_names():
    files = {"gate.yaml": "versions: {python: '3.12'}", "a/gate.yaml": "versions: {python: '3.11'}"}
    replies = [f"`a/Dockerfile`:\n```dockerfile\nFROM python:{version}\n```" for version in ("3.11", "3.12")]
    assert [checked(files, pasted=reply).verdict for reply in replies] == ["pass", "blocked"]

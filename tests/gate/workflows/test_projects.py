"""A repository with several gate.yaml files."""

import pytest

from tests.gate.render.test_environments import POD, SHAPE
from tests.support import checked, rules_of, workflow

FORBID = "policy: {kubectl: {forbid: [--force]}}"
IN_SVC = "defaults: {run: {working-directory: svc}}"


@pytest.mark.parametrize("paths", [[], ["svc"], ["k8s"]])
def test_manifests_outside_their_projects_folder(paths):
    files = {"svc/gate.yaml": SHAPE + "environments: {a: {manifests: [../k8s]}}", "k8s/a.yaml": POD.format("verbose")}
    assert rules_of(checked(files, paths=paths).findings) == ["env/value-shape"]


def test_a_root_job_answers_for_a_projects_script():
    files = {**workflow("bash ops/d.sh"), "ops/d.sh": "helm upgrade web a || true\n", "ops/gate.yaml": ""}
    assert [(found.rule, found.severity) for found in checked(files).findings] == [("ci/masked-failure", "error")]


@pytest.mark.parametrize(
    ("job", "spec", "verdict"),
    [(IN_SVC, "svc/gate.yaml", "blocked"), ("", "svc/gate.yaml", "pass"), (IN_SVC, "gate.yaml", "pass")],
)
def test_a_job_is_held_to_the_spec_of_the_folder_that_it_works_in(job, spec, verdict):
    files = {"svc/gate.yaml": "", spec: FORBID, **workflow("kubectl delete pod a --force", job=job)}
    assert checked(files).verdict == verdict

from tests.policies.rules.version.support import WORKFLOW, reported, set_up
from tests.support import workflow

PIN = {"gate.yaml": "versions: {python: 3.10}\n"}


def test_it_is_not_also_drift():
    assert reported(PIN | workflow(set_up("python", "3.10"), "pytest")) == [("unquoted", "error", f"{WORKFLOW}:8")]
    assert reported(PIN | workflow(set_up("python", "'3.10'"), "pytest")) == []


def test_in_a_matrix():
    files = workflow(set_up("go", "${{ matrix.go }}"), "go test", job="strategy:\n  matrix:\n    go: [1.19, 1.20]")
    assert [found[:3] for found in reported(files)] == [("unquoted", "error", f"{WORKFLOW}:13")]


def test_in_a_variable_of_an_image():
    gitlab = "variables:\n  PYTHON: 3.10\ntest:\n  image: python:$PYTHON\n  script: pytest\n"
    assert reported({".gitlab-ci.yml": gitlab}) == [("unquoted", "error", ".gitlab-ci.yml:2", ".gitlab-ci.yml:4")]


def test_node_still_gets_its_release_line():
    assert reported(workflow(set_up("node", "20.10"))) == [("unquoted", "warning", f"{WORKFLOW}:8")]

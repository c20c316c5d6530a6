"""No environment is sent to a cluster that is not its own."""

import json

import pytest

from tests.live import watched
from tests.objects import as_yaml, plain
from tests.support import after_checkout, write_files


@pytest.fixture
def sent(stage):
    """Runs a live check, and gives its exit code and each ConfigMap that was sent, with the context that sent it."""
    with watched(stage) as log:
        config = json.loads((stage.folder.parent / "kubeconfig").read_text())
        # Each context impersonates a user of its own name, so that a request shows which one made it.
        names = ("current", "prod", "stage")
        config["users"] = [
            {"name": n, "user": {"token": stage.token, "as": n, "as-groups": ["system:masters"]}} for n in names
        ]
        config["contexts"] = [
            {"name": n, "context": {"cluster": "test", "user": n, "namespace": stage.namespace}} for n in names
        ]

        def run(*words, current="current"):
            (stage.folder.parent / "kubeconfig").write_text(json.dumps(config | {"current-context": current}))
            log.clear()
            code = stage.live(*words).code
            posts = (asked for asked in log if asked.method == "POST" and "/configmaps" in asked.path)
            return code, {json.loads(one.body)["metadata"]["name"]: one.headers["Impersonate-User"] for one in posts}

        yield run


def folders(*names):
    return {f"{name}/all.yaml": as_yaml(plain("ConfigMap", name.rpartition("/")[2])) for name in names}


def described(**contexts):
    environments = {name: {"manifests": [name]} | ({"context": one} if one else {}) for name, one in contexts.items()}
    return {"gate.yaml": as_yaml({"environments": environments}), **folders(*contexts, "spare", "examples/demo")}


def test_each_environment_goes_to_its_own_context(stage, sent):
    write_files(stage.folder, described(production="prod", staging="stage"))
    assert sent() == (0, {"production": "prod", "staging": "stage"})
    assert sent("--env", "staging") == sent("--context", "stage") == sent("staging") == (0, {"staging": "stage"})
    assert sent("--context", "current") == sent("--env", "production", "--context", "stage") == (3, {})
    assert sent("--env", "production", "--context", "current") == (0, {"production": "current"})
    assert sent("spare") == (0, {"spare": "current"})
    assert sent("spare", current="prod") == (3, {})


def test_a_context_that_is_missing_never_falls_back_on_the_current_one(stage, sent):
    write_files(stage.folder, described(production="gone"))
    assert sent() == (3, {})
    assert "the kubeconfig has no context `gone` (it has current, prod, stage)" in stage.live().gaps("unverified")


def test_one_with_no_context_goes_to_the_current_one_only_if_it_is_alone_or_named(stage, sent):
    write_files(stage.folder, described(production=None))
    assert sent() == (0, {"production": "current"})
    write_files(stage.folder, described(production="prod", staging=None))
    assert sent() == (3, {"production": "prod"})
    assert sent("--env", "staging") == (0, {"staging": "current"})
    assert sent("--env", "staging", current="prod") == (3, {})
    assert sent("--env", "staging", "--context", "prod") == (0, {"staging": "prod"})


def test_with_no_gate_yaml_what_a_job_deploys_comes_first_and_examples_never(stage, sent):
    write_files(stage.folder, folders("examples/demo"))
    assert sent() == (3, {})
    write_files(stage.folder, folders("k8s/one"))
    assert sent() == (0, {"one": "current"})
    write_files(stage.folder, folders("k8s/two"))
    assert sent() == sent("k8s") == (3, {})
    assert sent("k8s/one", "k8s/two") == (0, {"one": "current", "two": "current"})
    write_files(stage.folder, after_checkout("kubectl --context stage apply -f k8s/two"))
    assert sent() == (0, {"two": "stage"})
    write_files(
        stage.folder, after_checkout('if [ "$A" ]; then kubectl apply -f k8s/one; else kubectl apply -f k8s/two; fi')
    )
    assert sent() == sent("--env", "deploy") == (3, {})


def test_two_projects_do_not_share_the_current_context_by_default(stage, sent):
    for project, name in (("a", "production"), ("b", "staging")):
        write_files(stage.folder / project, described(**{name: None}))
    (stage.folder / "gate.yaml").write_text("{}")
    assert sent() == (3, {})
    assert sent("a") == (0, {"production": "current"})


def test_pasted_text_goes_where_it_is_checked_for(stage, sent):
    write_files(stage.folder, described(production="prod", staging="stage"))
    (stage.folder / "reply.md").write_text(f"```yaml\n{as_yaml(plain('ConfigMap', 'pasted'))}```\n")
    assert sent("reply.md") == (0, {"pasted": "current"})
    assert sent("reply.md", "--env", "production") == (0, {"pasted": "prod"})


def test_a_snapshot_of_another_cluster_stops_a_guess(stage, sent):
    stage.repository(plain("ConfigMap", "web"), snapshot="cluster.json")
    stage.gate("snapshot")
    path = stage.folder / "cluster.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"identity": "another"}))
    assert sent() == (3, {})
    assert stage.gate("snapshot").code == 3
    assert sent("--context", "prod") == (0, {"web": "prod"})


def test_a_namespace_from_a_variable_must_be_given(stage):
    write_files(stage.folder, folders("k8s") | after_checkout('kubectl apply -n "${{ vars.NAMESPACE }}" -f k8s'))
    assert "pass `--namespace`" in stage.live().gaps("unverified")
    assert stage.live("-n", stage.namespace).code == 0


def test_no_cluster_is_asked_without_live(stage):
    stage.repository(plain("ConfigMap", "web"), context="test")
    with watched(stage) as log:
        assert stage.check().code == 0
        assert stage.check("--context", "test").code == stage.live("--context", "").code == 2
    assert log == []

import pytest

from tests.policies.rules.env.support import deployed, kube, reported, verdicts
from tests.support import places, workflow

ERROR = "error value-shape"
LEVEL = "env: {LEVEL: {one_of: [info, debug]}}\n"


@pytest.mark.parametrize(
    ("shape", "fits", "misfits"),
    [
        ("type: int", "-30", "30s"),
        ("type: bool", "True", "enabled"),
        ("type: url", "postgresql+asyncpg://db/shop", "db:5432/shop"),
        ("equals: prod", "prod", "production"),
        ("one_of: [1, 2]", "2", "3"),
        ("pattern: 'v[0-9]+'", "v12", "v1-rc"),
    ],
)
def test_shapes(shape, fits, misfits):
    results = [verdicts(deployed({}, env={"X": text}, spec=f"env: {{X: {{{shape}}}}}")) for text in (fits, misfits)]
    assert results == ["", ERROR]


def test_the_value_is_the_one_after_expansion():
    spec = "env: {URL: {type: url}}"
    assert verdicts(deployed({}, env={"BASE": "https://a", "URL": "$(BASE)/v1"}, spec=spec)) == ""
    assert verdicts(deployed({}, env={"URL": "$(BASE)/v1", "BASE": "https://a"}, spec=spec)) == ERROR


def test_a_config_maps_line_is_the_one_to_change():
    files = {"k8s/c.yaml": kube("ConfigMap", "c", "data: {LEVEL: loud}")}
    [finding] = reported(deployed(files, spec=LEVEL, container="envFrom: [{configMapRef: {name: c}}]"))
    assert places(finding) == ["k8s/c.yaml:4", "gate.yaml:2"]


def test_a_secrets_value_is_judged_and_not_shown():
    files = {"k8s/s.yaml": kube("Secret", "s", "stringData: {LEVEL: q7Zk2}")}
    [finding] = reported(deployed(files, spec=LEVEL, container="envFrom: [{secretRef: {name: s}}]"))
    assert "q7Zk2" not in finding.message + finding.fix


@pytest.mark.parametrize(("env", "expected"), [({}, ERROR), ({"LEVEL": "info"}, ""), ({"LEVEL": "${LEVEL}"}, "")])
def test_the_images_value_counts_unless_the_container_has_its_own(env, expected):
    assert verdicts(deployed({}, env=env, build="ENV LEVEL=loud", spec=LEVEL)) == expected


def test_an_environments_shape_comes_before_the_projects():
    spec = LEVEL + "environments: {staging: {manifests: [k8s], env: {LEVEL: {equals: trace}}}}"
    assert [verdicts(deployed({}, env={"LEVEL": text}, spec=spec)) for text in ("trace", "info")] == ["", ERROR]


@pytest.mark.parametrize(("step", "expected"), [("helm upgrade shop chart", ERROR), ("pytest", "")])
def test_only_jobs_that_deploy_are_bound(step, expected):
    assert verdicts({"gate.yaml": LEVEL, **workflow(step, job="env: {LEVEL: loud}")}) == expected

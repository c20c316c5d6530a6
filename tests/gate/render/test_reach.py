import pytest

from tests.gate.render.samples import DEPLOYMENT, URL, chart, config_map, document
from tests.support import checked, program

GATED = "{{ if .Values.more }}" + config_map(port=80) + "{{ end }}"
CHART = {
    **chart(more=GATED, settings=config_map("other", port="{{ .Values.port }}"), values="port: http"),
    "gate.yaml": "environments:\n  a: {helm: {chart: chart, values: [chart/values-a.yaml]}}\n"
    "  b: {helm: {chart: chart, values: [envs/b.yaml]}}\n",
    "chart/values-a.yaml": "{}",
    "envs/b.yaml": "{}",
}
OVERLAYS = {
    "base/kustomization.yaml": "resources: [settings.yaml]\n",
    "base/settings.yaml": config_map(port=80),
    "prod/kustomization.yaml": "resources: [../base]\n",
    "other/kustomization.yaml": "resources: [web.yaml]\n",
    "other/web.yaml": DEPLOYMENT,
}


def application(name, path):
    return document("argoproj.io/v1alpha1", "Application", name, {"source": {"repoURL": URL, "path": path}})


APPS = {**OVERLAYS, "root.yaml": application("root", "apps"), "apps/prod.yaml": application("prod", "prod")}
SET = "environments:\n  a: {helm: {chart: chart, set: {port: 80}}}\n"


@pytest.mark.parametrize(
    ("files", "path", "verdict"),
    [
        (OVERLAYS, "prod", "blocked"),
        (OVERLAYS, "other", "pass"),
        (APPS, "apps/prod.yaml", "blocked"),
        (APPS, "root.yaml", "blocked"),
        (CHART | {"envs/b.yaml": "more: true"}, "envs/b.yaml", "blocked"),
        (CHART | {"envs/b.yaml": "port: 80"}, "chart", "blocked"),
        (CHART | {"chart/values-a.yaml": "port: 80"}, "envs/b.yaml", "pass"),
        (CHART | {"gate.yaml": SET}, "chart", "blocked"),
    ],
)
def test_a_path_stands_for_all_that_it_deploys(files, path, verdict):
    program("helm"), program("kustomize")
    assert checked(files, paths=[path]).verdict == verdict

"""Environments that come from Argo CD."""

import subprocess

import pytest

from gate.workflows.check import check
from gate.workflows.init import init
from gate.workflows.request import Request
from policies.model.source import UNKNOWN
from tests.gate.render.samples import (
    DEPLOYMENT,
    URL,
    chart,
    config_map,
    data,
    document,
    environments,
    errors,
    objects,
    place,
    reasons,
)
from tests.support import checked, program, write_files

LEVELS = {key: f"'{{{{ .Values.{key} }}}}'" for key in "abcd"}
CHART = chart(settings=config_map(**LEVELS, release="{{ .Release.Name }}.{{ .Release.Namespace }}"))
BASE = {"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": DEPLOYMENT}


def application(name="production", more=None, **source):
    spec = {"source": {"repoURL": URL, **source}, "destination": {"namespace": "shop"}, **(more or {})}
    return document("argoproj.io/v1alpha1", "Application", name, spec, "argocd")


def application_set(generators, name, path, is_go=False, **source):
    template = {"metadata": {"name": name}, "spec": {"source": {"repoURL": URL, "path": path, **source}}}
    spec = {"goTemplate": is_go, "generators": generators, "template": template}
    return document("argoproj.io/v1alpha1", "ApplicationSet", "all", spec, "argocd")


def names(files, wanted=None):
    return {name: [found.name for found in one.objects] for name, one in environments(files, wanted).items()}


def test_helm_values_in_their_order():
    helm = {
        "releaseName": "web",
        "valueFiles": ["a.yaml", "/envs/b.yaml", "absent.yaml"],
        "ignoreMissingValueFiles": True,
        "valuesObject": {"c": "object", "d": "object"},
        "parameters": [{"name": "d", "value": "$ARGOCD_APP_NAME,1"}],
    }
    files = {**CHART, "chart/a.yaml": "{a: first, b: first}", "envs/b.yaml": "{b: second, c: second}"}
    files["argo/a.yaml"] = application(path="chart", helm=helm)
    assert data(files) == {"a": "first", "b": "second", "c": "object", "d": "production,1", "release": "web.shop"}
    assert list(environments(files)) == ["argo", "production"]


def test_values_in_a_block_keep_their_lines():
    text = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: production}\nspec:\n  source:\n"
    text += f"    repoURL: {URL}\n    path: chart\n    helm:\n      values: |\n        a: one\n        b: two\n"
    assert place(objects({**CHART, "argo/a.yaml": text})["ConfigMap/settings"]["data"]["b"]) == "argo/a.yaml:11"


def test_kustomize_options():
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [a.yaml]"
    patch = {"target": {"kind": "Deployment"}, "patch": "- {op: add, path: /spec/paused, value: true}"}
    options = {"namePrefix": "a-", "namespace": "b", "images": ["web=registry.example.com:5000/web:2"]}
    options |= {"patches": [patch], "components": ["../more"], "replicas": [{"name": "web", "count": "3"}]}
    files = {**BASE, "more/kustomization.yaml": component, "more/a.yaml": config_map()}
    found = objects(files | {"argo/a.yaml": application(path="base", kustomize=options)})
    spec = found["Deployment/a-web"]["spec"]
    image = spec["template"]["spec"]["containers"][0]["image"]
    assert (image.value, place(image)) == ("registry.example.com:5000/web:2", "argo/a.yaml:5")
    assert (spec["paused"].value, place(spec["paused"]), spec["replicas"].value) == (True, "argo/a.yaml:5", 3)
    assert found["ConfigMap/a-settings"]["metadata"]["namespace"].value == "b"


@pytest.mark.parametrize(
    ("directory", "expected"),
    [
        ({}, ["a", "b"]),
        ({"recurse": True}, ["a", "b", "c"]),
        ({"recurse": True, "exclude": "{a.yaml,deep/*}"}, ["b"]),
        ({"recurse": True, "include": "*c.yaml"}, ["c"]),
    ],
)
def test_a_directory(directory, expected):
    files = {f"k8s/{path}.yaml": config_map(path[-1]) for path in ("a", "b", "deep/c")}
    assert names(files | {"argo/a.yaml": application(path="k8s", directory=directory)})["production"] == expected


def test_the_labels_of_a_managed_namespace_bind_its_pods():
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    policy = {"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": labels}}
    files = {"k8s/web.yaml": DEPLOYMENT, "argo/a.yaml": application(path="k8s", more={"syncPolicy": policy})}
    assert {rule for rule, _ in errors(files)} == {"policy/pod-security"}


def test_gate_yaml_may_speak_of_an_application_by_its_name():
    files = {"k8s/web.yaml": DEPLOYMENT, "argo/a.yaml": application(path="k8s")}
    files["gate.yaml"] = "environments: {production: {pod_security: restricted}}"
    report = checked(files, environment="production")
    assert ({found.rule for found in report.findings}, report.unverified) == ({"policy/pod-security"}, [])


def test_an_app_of_apps_that_manages_itself():
    files = {"argo/root.yaml": application("root", path="argo"), "argo/all.yaml": application("all", path="apps")}
    files |= chart("apps", a=application("web", path="{{ .Values.path }}"), values="path: base")
    files |= {**BASE, "loose/a.yaml": config_map()}
    assert names(files) == {"root": ["all", "root"], "all": ["web"], "web": ["web"], "loose": ["settings"]}
    assert list(names(files, "all")) == ["all", "web"]


@pytest.mark.parametrize(
    "text",
    [
        application_set([{"list": {"elements": [{"env": "a"}, {"env": "b"}]}}], "web-{{env}}", "envs/{{ env }}"),
        application_set(
            [{"git": {"repoURL": URL, "directories": [{"path": "envs/*"}, {"path": "envs/c", "exclude": True}]}}],
            "web-{{path.basename}}",
            "{{path}}",
        ),
        application_set(
            [{"git": {"repoURL": URL, "files": [{"path": "envs/*/about.json"}]}}],
            "{{ .app.name | lower }}-{{ index .path.segments 1 }}",
            "{{ .path.path }}",
            is_go=True,
        ),
        application_set(
            [{"matrix": {"generators": [{"clusters": {}}, {"list": {"elements": [{"env": "a"}, {"env": "b"}]}}]}}],
            "web-{{env}}",
            "envs/{{env}}",
        ),
    ],
)
def test_an_application_set(text):
    files = {f"envs/{name}/a.yaml": config_map(name) for name in "abc"}
    files |= {f"envs/{name}/about.json": '{"app": {"name": "Web"}}' for name in "ab"}
    assert names(files | {"argo/a.yaml": text}) == {"argo": ["all"], "web-a": ["a"], "web-b": ["b"], "envs/c": ["c"]}


def test_what_only_the_cluster_knows_is_unknown():
    helm = {"valuesObject": {"a": "{{server}}"}}
    text = application_set([{"clusters": {}}], "production", "chart", helm=helm)
    assert data({**CHART, "argo/a.yaml": text})["a"] == UNKNOWN
    report = checked({**CHART, "argo/a.yaml": application_set([{"clusters": {}}], "a", "envs/{{name}}")})
    assert (report.verdict, reasons(report.skipped)) == ("pass", ["only the deploy knows its path"])


@pytest.mark.parametrize(
    ("remote", "source", "verdict"),
    [
        ("git@git.example.com:Shop/deploy", {"path": "chart"}, "blocked"),
        ("https://git.example.com/someone/deploy.git", {"path": "chart"}, "blocked"),
        ("https://git.example.com/shop/web.git", {"path": "chart"}, "pass"),
        (URL, {"path": "chrat"}, "unverified"),
        (URL, {"path": "chrat", "targetRevision": "v1.0.0"}, "pass"),
        (URL, {"path": "chart", "helm": {"valueFiles": ["absent.yaml"]}}, "unverified"),
        (URL, {"path": "chart", "plugin": {}}, "pass"),
    ],
)
def test_whether_a_source_is_this_repository(remote, source, verdict, tmp_path):
    files = chart(a=config_map(a="{{ .Values.a }}"), values="a: b")
    root = write_files(tmp_path, files | {"argo/a.yaml": application(**{"helm": {"values": "a: 1"}, **source})})
    for words in (["init"], ["remote", "add", "origin", remote]):
        subprocess.run([program("git"), *words], cwd=root, check=True, capture_output=True)
    assert check(Request([str(root)])).verdict == verdict


def test_with_no_remote_the_repository_whose_paths_are_here_is_this_one():
    other = application("other", path="k8s", repoURL="https://git.example.com/else/where")
    files = {"argo/a.yaml": application(path="k8s") + application("b", path="base") + other, **BASE}
    found = names(files | {"k8s/a.yaml": config_map()})
    assert (found["production"], found["other"]) == (["settings"], [])


def test_a_rollout_is_a_workload_unless_it_borrows_a_template():
    rollout = DEPLOYMENT.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout")
    assert errors({"a.yaml": rollout.replace("80", "70000")}) == [("wiring/pod-refused", "a.yaml:16")]
    reference = {"workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "template": {}}
    assert errors({"a.yaml": DEPLOYMENT, "b.yaml": document("argoproj.io/v1alpha1", "Rollout", "web", reference)}) == []


def test_init_leaves_to_argo_what_it_deploys(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {**BASE, "argo/a.yaml": application(path="base")}))
    text, _ = init(write=True)
    assert ("\nenvironments:" in text, check(Request(environment="production")).checked["manifests"]) == (False, 1)


def test_a_broken_file_blocks_only_its_own_environment():
    files = {"argo/a.yaml": application(path="a") + application("b", path="b")}
    files |= {"a/a.yaml": config_map(), "b/b.yaml": config_map(a="[")}
    assert [checked(files, environment=name).verdict for name in ("production", "b")] == ["pass", "blocked"]


def test_a_chart_at_the_root():
    files = {path.removeprefix("chart/"): text for path, text in CHART.items()}
    assert data(files | {"argo/a.yaml": application(path=".", helm={"values": "a: given"})})["a"] == "given"


def test_applications_that_all_deploy_each_other_are_each_read_once():
    assert len(names({"argo/all.yaml": "".join(application(name, path="argo") for name in "abcdefgh")})) == 8

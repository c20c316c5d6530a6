"""Environments that come from Flux."""

import json
import subprocess
import sys

import pytest

from policies.model.source import UNKNOWN
from tests.gate.render.samples import (
    DEPLOYMENT,
    chart,
    config_map,
    data,
    document,
    environments,
    errors,
    objects,
    place,
)
from tests.support import ROOT, checked, write_files

SOURCE = {"kind": "GitRepository", "name": "flux-system"}
CHART = chart(
    settings=config_map(**{key: f"'{{{{ .Values.{key} }}}}'" for key in "abcd"}, release="{{ .Release.Name }}"),
    values="{a: default, b: default}",
)
RESTRICTED = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"
RESTRICTED += "  labels: {pod-security.kubernetes.io/enforce: restricted}\n"


def kustomization(name="production", path="./apps", **spec):
    return document(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, {"path": path, "sourceRef": SOURCE, **spec}
    )


def release(name="production", options=None, **spec):
    named = {"spec": {"chart": "./chart", "sourceRef": SOURCE, **(options or {})}}
    return document("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, {"chart": named, **spec})


def test_a_folder_with_no_kustomization():
    files = {
        "cluster/kustomization.yaml": kustomization(targetNamespace="shop", images=[{"name": "web", "newTag": "2"}]),
        "apps/deep/web.yaml": DEPLOYMENT,
        "apps/own/kustomization.yaml": "resources: [../../common/a.yaml]",
        "apps/own/unlisted.yaml": config_map("unlisted"),
        "apps/ignored.yaml": config_map("ignored"),
        ".sourceignore": "ignored.yaml",
        "common/a.yaml": config_map(),
    }
    found = objects(files)
    assert {name: node["metadata"]["namespace"].value for name, node in found.items()} == dict.fromkeys(
        ("ConfigMap/settings", "Deployment/web"), "shop"
    )
    assert found["Deployment/web"]["spec"]["template"]["spec"]["containers"][0]["image"].value == "web:2"
    assert checked(files).findings == []


def test_patches_and_components_complete_a_base():
    patch = {"patch": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {a: patched}"}
    component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: b.yaml}]"
    files = {
        "cluster/a.yaml": kustomization(patches=[patch], components=["../more"]),
        "apps/kustomization.yaml": "resources: [a.yaml]",
        "apps/a.yaml": config_map(a=1, b=1),
        "more/kustomization.yaml": component,
        "more/b.yaml": config_map(b="component"),
    }
    assert (data(files), errors(files)) == ({"a": "patched", "b": "component"}, [])


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([], {"a": "inline", "b": "default", "c": "x", "d": "${A} $A"}),
        ([{"kind": "ConfigMap", "name": "cluster"}], {"a": "inline", "b": "listed", "c": "x", "d": "${A} $A"}),
        ([{"kind": "Secret", "name": "elsewhere"}], {"a": "inline", "b": UNKNOWN, "c": f"x{UNKNOWN}", "d": "${A} $A"}),
    ],
)
def test_substitution(sources, expected):
    own = kustomization(postBuild={"substitute": {"A": "inline"}, "substituteFrom": sources})
    files = {"cluster/a.yaml": own, "cluster/b.yaml": config_map("cluster", A="listed", B="listed")}
    assert data(files | {"apps/a.yaml": config_map(a="${A}", b="${B:=default}", c="x${C}", d="$${A} $A")}) == expected


def test_a_number_loses_its_quotes_on_the_way():
    files = {"cluster/a.yaml": kustomization(postBuild={"substitute": {"A": "80"}})}
    assert errors(files | {"apps/a.yaml": config_map(a='"${A}"')}) == [("admission/wrong-type", "apps/a.yaml:6")]


def test_the_values_of_a_release_in_their_order():
    sources = [{"kind": "ConfigMap", "name": "more"}, {"kind": "Secret", "name": "absent", "targetPath": "d"}]
    text = release(
        options={"valuesFiles": ["envs/a.yaml"]}, valuesFrom=sources, values={"c": "own"}, targetNamespace="n"
    )
    more = config_map("more", **{"values.yaml": json.dumps("{b: listed, c: listed}")})
    files = {**CHART, "envs/a.yaml": "b: file", "apps/a.yaml": text, "apps/b.yaml": more}
    assert data(files) == {"a": "", "b": "listed", "c": "own", "d": UNKNOWN, "release": "n-production"}


def test_a_release_is_rendered_as_each_overlay_patches_it():
    patch = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: flux-system}\n"
    files = {
        **CHART,
        "base/kustomization.yaml": "resources: [a.yaml]",
        "base/a.yaml": release("web", values={"b": "b"}),
    }
    for name in ("staging", "production"):
        files[f"clusters/{name}/a.yaml"] = kustomization("apps", f"./{name}")
        files[f"{name}/kustomization.yaml"] = "resources: [../base]\npatches: [{path: a.yaml}]"
        files[f"{name}/a.yaml"] = f"{patch}spec:\n  values:\n    a: {name}\n"
    found = objects(files, "clusters/staging/web")["ConfigMap/settings"]["data"]
    assert (found["a"].value, place(found["a"]), place(found["b"])) == ("staging", "staging/a.yaml:6", "base/a.yaml:5")
    assert list(environments(files, "web")) == ["clusters/production/web", "clusters/staging/web"]
    assert list(environments(files, "clusters/staging")) == [f"clusters/staging{end}" for end in ("", "/apps", "/web")]


def test_values_that_cannot_be_read_leave_the_release_in_doubt():
    files = {**CHART, "apps/a.yaml": release(valuesFrom=[{"kind": "Secret", "name": "absent"}])}
    assert objects(files)["ConfigMap/settings"].at.doubtful
    assert any("without the values in Secret `absent`" in gap.why for gap in checked(files).skipped)


def test_the_patches_of_a_post_renderer_are_applied():
    patch = {"target": {"kind": "ConfigMap"}, "patch": "- {op: replace, path: /data/a, value: patched}"}
    files = {**CHART, "apps/a.yaml": release(postRenderers=[{"kustomize": {"patches": [patch]}}])}
    assert data(files)["a"] == "patched"


@pytest.mark.parametrize(
    ("depends_on", "sync", "rules"),
    [
        ([], "", set()),
        ([{"name": "tenants"}], "", {"policy/pod-security"}),
        ([], kustomization("flux-system", "./cluster"), {"policy/pod-security"}),
    ],
)
def test_what_surely_goes_to_the_same_cluster_decides_on_a_workload(depends_on, sync, rules):
    own = kustomization(targetNamespace="shop", dependsOn=depends_on) + kustomization("tenants", "./tenants") + sync
    files = {"cluster/a.yaml": own, "apps/web.yaml": DEPLOYMENT, "tenants/shop.yaml": RESTRICTED}
    assert {rule for rule, _ in errors(files, environment="production")} == rules


def test_an_artifact_that_is_made_of_this_repository():
    artifact = {"name": "apps", "copy": [{"from": "@own/apps/**", "to": "@artifact/"}]}
    spec = {"sources": [{"alias": "own", **SOURCE}], "artifacts": [artifact]}
    text = document("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", spec)
    text += kustomization(path="./web", sourceRef={"kind": "ExternalArtifact", "name": "apps"})
    assert data({"cluster/a.yaml": text, "apps/web/a.yaml": config_map(a="b")}) == {"a": "b"}


@pytest.mark.parametrize(
    ("text", "wanted", "verdict"),
    [
        (kustomization(path="./apps/absent"), None, "unverified"),
        (kustomization(path="./absent"), None, "pass"),
        (kustomization(sourceRef={"kind": "Bucket", "name": "a"}), None, "pass"),
        (kustomization(sourceRef={"kind": "Bucket", "name": "a"}), "production", "unverified"),
        (kustomization(patches=[{"patch": "["}]), None, "unverified"),
    ],
)
def test_what_cannot_be_rendered(text, wanted, verdict):
    assert checked({"cluster/a.yaml": text, "apps/a.yaml": config_map()}, environment=wanted).verdict == verdict


def test_plain_manifests_import_no_renderer(tmp_path):
    code = "import sys; from gate.cli.main import run; run(['check', sys.argv[1]]); print(*sys.modules)"
    words = [sys.executable, "-c", code, write_files(tmp_path, {"a.yaml": DEPLOYMENT})]
    modules = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    loaded = {name.split(".")[2] for name in modules if name.startswith("gate.render.")}
    assert loaded == {"environments", "contents", "inventory", "names", "sources", "helm_commands", "reach"}


def test_a_release_is_held_to_the_environment_of_gate_yaml_that_deploys_it():
    files = {**chart(web=DEPLOYMENT), "apps/kustomization.yaml": "resources: [a.yaml]", "apps/a.yaml": release("web")}
    files["gate.yaml"] = "environments: {production: {kustomize: apps, pod_security: restricted}}"
    found = [{rule for rule, _ in errors(files, environment=name)} for name in (None, "production", "web")]
    assert found == [{"policy/pod-security"}] * 3


def test_a_parent_that_is_not_followed_may_add_variables():
    patch = {"patch": "spec: {postBuild: {substituteFrom: [{kind: Secret, name: a}]}}"}
    parent = kustomization("all", sourceRef={"kind": "Bucket", "name": "a"}, patches=[patch])
    files = {"cluster/a.yaml": parent, "own/a.yaml": kustomization(postBuild={"substitute": {"A": "a"}})}
    assert data(files | {"apps/a.yaml": config_map(a="${A}", b="${B}")}) == {"a": "a", "b": UNKNOWN}


def test_a_misspelt_path_beside_a_sound_one_is_unverified():
    text = kustomization("good", "./apps") + kustomization("bad", "./aps")
    report = checked({"clusters/a.yaml": text, "apps/web.yaml": DEPLOYMENT})
    assert [(gap.what, gap.why) for gap in report.unverified] == [("environment bad", "`aps` is not in the repository")]


def test_values_from_a_generated_config_map_point_into_their_file():
    files = {
        **CHART,
        "clusters/a.yaml": kustomization("apps"),
        "apps/release.yaml": release(valuesFrom=[{"kind": "ConfigMap", "name": "given"}]),
        "apps/given.yaml": "b: other\na: given\n",
        "apps/kustomization.yaml": "resources: [release.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n"
        "configMapGenerator: [{name: given, files: [values.yaml=given.yaml]}]\n",
    }
    assert place(objects(files)["ConfigMap/settings"]["data"]["a"]) == "apps/given.yaml:2"

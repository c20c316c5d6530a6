"""What Kustomize may read and run, and what is never judged without it."""

import pytest

from gate.render.kustomize import overlays
from gate.workflows.check import check
from gate.workflows.request import Request
from policies.model.source import UNKNOWN
from tests.gate.render.samples import DEPLOYMENT, chart, config_map, data, environments, errors, objects, place, reasons
from tests.support import checked, program, workflow, write_files

NAMED = {"gate.yaml": "environments: {production: {kustomize: prod}}"}
PATCH = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 2}\n"
REACHING_OUT = {"prod/kustomization.yaml": "resources: [../common/a.yaml]", "common/a.yaml": config_map()}
SOPS = "sops:\n  mac: ENC[AES256_GCM,data:abc=,type:str]\n  version: 3.9.0\n"
ENCRYPTED = (
    "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  key: ENC[AES256_GCM,data:abc=,type:str]\n" + SOPS
)


@pytest.fixture(autouse=True)
def _kustomize():
    program("kustomize")


@pytest.mark.parametrize(
    ("more", "severities"),
    [
        (NAMED, ["error"]),
        (workflow("kubectl apply -k prod"), ["error"]),
        (workflow("kustomize build prod | kubectl apply -f -"), ["error"]),
        (workflow("kustomize build --load-restrictor LoadRestrictionsNone prod | kubectl apply -f -"), []),
        (NAMED | {"build.sh": "kustomize build --load-restrictor=LoadRestrictionsNone prod\n"}, []),
        ({}, ["warning"]),
    ],
)
def test_a_file_outside_the_kustomizations_folder(more, severities):
    report = checked(REACHING_OUT | more, select=["syntax"])
    assert ([found.severity for found in report.findings], report.checked["manifests"]) == (severities, 1)


@pytest.mark.parametrize(
    "line",
    [
        "configMapGenerator: [{name: a, envs: [OUTSIDE]}]",
        "ConfigMapGenerator: [{name: a, Files: [key=OUTSIDE]}]",
        "configMapGenerator: [{name: a, files: [link]}]",
        'generators: ["{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [OUTSIDE]}"]',
        "helmCharts: [{name: web, valuesFile: OUTSIDE}]",
    ],
)
def test_no_file_outside_the_repository_is_read(line, tmp_path):
    write_files(tmp_path, {"outside.env": "A=b\n"})
    text = f"{REACHING_OUT['prod/kustomization.yaml']}\n{line.replace('OUTSIDE', str(tmp_path / 'outside.env'))}"
    files = {**NAMED, **REACHING_OUT, **chart("prod/charts/web"), "prod/kustomization.yaml": text}
    root = write_files(tmp_path / "repository", files)
    (root / "prod/link").symlink_to(tmp_path / "outside.env")
    whys = reasons(check(Request([str(root)])).unverified)
    assert any("is not in the repository" in why or "outside the repository" in why for why in whys)


def test_links_to_folders_of_the_repository_are_followed(tmp_path):
    spec = "environments: {a: {kustomize: prod}, b: {helm: {chart: chart}}}"
    files = {"gate.yaml": spec, "prod/kustomization.yaml": "resources: [base]", **chart()}
    files |= {"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": config_map(a=1)}
    root = write_files(tmp_path, files | {"tests/common/b.yaml": config_map(b=1)})
    (root / "prod/base").symlink_to("../base")
    (root / "chart/templates").symlink_to("../tests/common")
    report = check(Request([str(root)], select=["admission"]))
    assert [found.locations[0][:2] for found in report.findings] == [("base/a.yaml", 6), ("tests/common/b.yaml", 6)]


def test_a_function_is_never_run(tmp_path):
    function = "apiVersion: example.com/v1\nkind: Maker\nmetadata:\n  name: a\n  annotations:\n"
    function += "    config.kubernetes.io/function: 'exec: {path: ./make.sh}'\n"
    files = {"prod/kustomization.yaml": "generators: [make.yaml]", "prod/make.yaml": function}
    root = write_files(tmp_path, {**NAMED, **files, "prod/make.sh": f"#!/bin/sh\ntouch {tmp_path}/ran\n"})
    (root / "prod/make.sh").chmod(0o755)
    assert (check(Request([str(root)])).verdict, (tmp_path / "ran").exists()) == ("unverified", False)


@pytest.mark.parametrize(
    "kustomization",
    [
        "resources: [../base]\npatches: [{path: more.yaml}]",
        "resources: [../base, missing.yaml]\npatchesStrategicMerge: [more.yaml]",
        "resources: [../base, 'https://git.example.com/a/b?ref=v1']\npatches: [{path: more.yaml}]",
        "resources: [../base\npatches: [{path: more.yaml}]",
        "resources: [../base]\n# patches: [{path: more.yaml}]",
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: more.yaml}]",
    ],
)
def test_a_patch_is_never_judged_as_a_whole_object(kustomization):
    base = {"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": DEPLOYMENT}
    files = {**base, "prod/kustomization.yaml": kustomization, "prod/more.yaml": PATCH}
    assert errors(files, select=["admission", "wiring"]) == []


def test_a_base_is_judged_only_through_its_overlays():
    overlay = "resources: [../base]\npatches: [{path: a.yaml}]"
    files = {"base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": PATCH, "prod/a.yaml": DEPLOYMENT}
    assert errors({**files, "prod/kustomization.yaml": overlay}) == []


def test_the_server_is_given_what_kustomize_makes_of_a_file():
    annotated = config_map().replace("\ndata:", "\n  annotations: {port: 80}")
    assert errors({"a/a.yaml": annotated}) == [("admission/wrong-type", "a/a.yaml:5")]
    assert errors({"a/a.yaml": annotated, "a/kustomization.yaml": "resources: [a.yaml]"}) == []


def test_a_chart_in_the_repository_is_inflated_and_patched(helm):
    overlay = "namePrefix: a-\nhelmCharts:\n  - name: web\n    valuesInline:\n      level: loud\n"
    template = config_map(level="{{ .Values.level }}")
    files = {**NAMED, "prod/kustomization.yaml": overlay, **chart("prod/charts/web", a=template)}
    level = objects(files)["ConfigMap/a-settings"]["data"]["level"]
    assert (level.value, place(level), list(environments(files))) == (
        "loud",
        "prod/kustomization.yaml:5",
        ["production"],
    )


def test_encrypted_values_are_unknown():
    files = {**NAMED, "prod/kustomization.yaml": "resources: [a.yaml]", "prod/a.yaml": ENCRYPTED, "b/b.yaml": ENCRYPTED}
    expected = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"key": UNKNOWN}}
    assert [objects(files, name)["Secret/a"].value for name in ("production", "b")] == [expected, expected]
    assert errors(files) == []


def test_an_object_that_is_encrypted_whole_keeps_no_other_from_being_read():
    whole = "apiVersion: ENC[AES256_GCM,data:a,type:str]\nkind: ENC[AES256_GCM,data:b,type:str]\n" + SOPS
    files = {**NAMED, "prod/kustomization.yaml": "resources: [a.yaml, b.yaml]", "prod/b.yaml": config_map(a="b")}
    assert data(files | {"prod/a.yaml": whole}) == {"a": "b"}
    assert errors({"a.yaml": whole}) == []


def test_a_base_is_parsed_once_for_all_overlays(monkeypatch):
    parsed, parse = [], overlays.documents_in
    monkeypatch.setattr(overlays, "documents_in", lambda text: parsed.append(text.at.path) or parse(text))
    files = {f"{name}/kustomization.yaml": "resources: [../base]" for name in "abc"}
    checked({**files, "base/kustomization.yaml": "resources: [a.yaml]", "base/a.yaml": config_map(a=1)})
    assert sorted(parsed) == sorted([*files, "base/a.yaml", "base/kustomization.yaml"])


def test_a_chart_that_a_generator_inflates():
    generator = "apiVersion: builtin\nkind: HelmChartInflationGenerator\nmetadata: {name: a}\nname: web\n"
    files = {**NAMED, "prod/kustomization.yaml": "generators: [web.yaml]"}
    files |= {"prod/web.yaml": generator + "valuesInline: {path: /health}"}
    assert data(files | chart("prod/charts/web", a=config_map(path="{{ .Values.path }}"))) == {"path": "/health"}


def test_the_files_of_ksops_are_read_without_it():
    generator = "apiVersion: viaduct.ai/v1\nkind: ksops\nmetadata: {name: a}\nfiles: [./a.yaml]\n"
    files = {**NAMED, "prod/kustomization.yaml": "namePrefix: a-\ngenerators: [ksops.yaml]", "prod/a.yaml": ENCRYPTED}
    files["prod/ksops.yaml"] = generator
    assert (objects(files)["Secret/a-a"]["data"].value, list(environments(files))) == ({"key": UNKNOWN}, ["production"])


def test_a_file_that_a_kustomization_leaves_out_is_a_patch_only_if_it_looks_like_one():
    files = {"prod/kustomization.yaml": "resources: ['https://git.example.com/a/b']"}
    partial = PATCH.replace("replicas: 2", "template: {spec: {containers: [{name: web}]}}")
    assert errors(files | {"prod/web.yaml": partial}) == []
    whole = DEPLOYMENT.replace("image: web:1", "tty: true")
    assert errors(files | {"prod/web.yaml": whole}) == [("admission/invalid-value", "prod/web.yaml:13")]


@pytest.mark.parametrize(("replicas", "rules"), [(1, []), (-1, ["admission/invalid-value"])])
def test_a_generators_file_that_git_ignores_is_unknown(tmp_path, replicas, rules):
    program("kustomize")
    uses = "envFrom: [{secretRef: {name: s}}]\n              "
    uses += "env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: A}}}]\n              ports:"
    files = {
        ".gitignore": "*.env\n*.pem\n",
        "gate.yaml": "services: {web: {image: web, env: [DSN]}}\nenv: {DSN: {type: url}}\n"
        "environments: {production: {kustomize: prod, existing: {}}}\n",
        "prod/web.yaml": DEPLOYMENT.replace("ports:", uses),
        "prod/kustomization.yaml": f"""
            resources: [web.yaml]
            replicas: [{{name: web, count: {replicas}}}]
            secretGenerator: [{{name: s, envs: [a.env, b.env]}}, {{name: t, files: [key.pem]}}]
            configMapGenerator: [{{name: c, envs: [c.env], literals: [B=b]}}]
            """,
    }
    report = check(Request([str(write_files(tmp_path, files))]))
    assert ([one.rule for one in report.findings], report.unverified) == (rules, [])
    assert [gap.why.split("`")[1] for gap in report.skipped] == ["a.env", "b.env", "key.pem", "c.env"]

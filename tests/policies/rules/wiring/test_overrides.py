"""Helm and Kustomize are the oracle: an override is idle exactly when taking it out changes nothing."""

import pytest

from policies.rule import example_deployment
from tests.support import checked, findings, model_of, places, program, workflow

CHART = {
    "gate.yaml": "environments: {production: {helm: {chart: chart, values: [prod.yaml]}}}",
    "chart/Chart.yaml": """
        apiVersion: v2
        name: web
        version: 1.0.0
        dependencies: [{name: cache, version: 1.0.0, alias: redis, condition: redis.on_}]
    """,
    "chart/values.yaml": """
        replicaCount: 1
        image: {repository: web, tag: "1"}
        service: {port: 80}
        config: {level: info}
        probe: {path: /}
        side-car: {size: 1}
        global: {region: eu}
        stale: 1
        text: ""
    """,
    "chart/templates/_helpers.tpl": '{{- define "image" }}{{ .root.Values.image.repository }}{{ end }}',
    "chart/templates/all.yaml": """
        {{- $probe := .Values.probe }}
        {{/* .Values.commented */}}
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: web}
        data:
          replicas: "{{ .Values.replicaCount }}"
          image: "{{ include "image" (dict "root" $) }}:{{ $.Values.image.tag | default "latest" }}"
          {{- with .Values.service }}
          port: "{{ .port }}"
          {{- if .kind }}
          kind: {{ .kind -}}
          {{ end }}
          {{- end }}
          path: {{ $probe.path }}
          size: "{{ index .Values "side-car" "size" }}"
          text: "{{ tpl .Values.text . }}"
          {{- toYaml .Values.config | nindent 2 }}
    """,
    "chart/charts/cache/Chart.yaml": "{apiVersion: v2, name: cache, version: 1.0.0}",
    "chart/charts/cache/templates/all.yaml": """
        {apiVersion: v1, kind: ConfigMap, metadata: {name: cache},
         data: {a: "{{ .Values.memory }}{{ .Values.global.region }}"}}
    """,
}


def rendered(files):
    return [one.node.value for environment in model_of(files).environments for one in environment.objects]


@pytest.mark.parametrize(
    ("values", "fix"),
    [
        ("replicas: 4", "`replicaCount`"),
        ("image: {tags: '2'}", "`image.tag`"),
        ("tag: '2'", "`image.tag`"),
        ("imageTag: '2'", "`image.tag`"),
        ("web: {replicaCount: 4}", "Use a key"),
        ("service: {prot: 81}", "`service.port`"),
        ("probe: {paths: /ok}", "`probe.path`"),
        ("side-car: {sizes: 2}", "`side-car.size`"),
        ("cache: {memory: 1Gi}", "Use a key"),
        ("redis: {memroy: 1Gi}", "`redis.memory`"),
        ("global: {regoin: us}", "`global.region`"),
        ("stale: 2", "Use a key"),
        ("commented: 2", "Use a key"),
        ("replicaCount: 4", None),
        ("image: {repository: other}", None),
        ("service: {kind: NodePort}", None),
        ("config: {levels: debug}", None),
        ("probe: {path: /ok}", None),
        ("side-car: {size: 2}", None),
        ("redis: {memory: 1Gi}", None),
        ("redis: {on_: false}", None),
        ("global: {region: us}", None),
        ("{own: x, text: '{{ .Values.own }}'}", None),
        ("shared:\n  count: &count 4\nreplicaCount: *count", None),
    ],
)
def test_helm_values(values, fix):
    program("helm")
    files = CHART | {"prod.yaml": values}
    assert (rendered(files) == rendered(CHART | {"prod.yaml": "{}"})) == bool(fix)
    assert [fix in one.fix for one in findings("wiring/unread-value", files)] == ([True] if fix else [])


def test_a_set_flag_with_an_unknown_value_shows_both_sides():
    program("helm")
    files = {path: text for path, text in CHART.items() if path != "gate.yaml"}
    [found] = findings("wiring/unread-value", files | workflow("helm upgrade web chart --set image.Tag=$X"))
    assert places(found) == [".github/workflows/deploy.yml:7", "chart/templates/all.yaml:8"]


def test_a_set_flag_of_an_install_that_gate_yaml_describes():
    program("helm")
    files = CHART | {"prod.yaml": "{}"} | workflow("helm upgrade web chart -f prod.yaml --set tag=$X")
    assert [one.fix for one in findings("wiring/unread-value", files)] == ["Did you mean `image.tag`?"]


def test_a_template_that_misspells_a_default():
    program("helm")
    template = CHART["chart/templates/all.yaml"].replace(".Values.replicaCount", ".Values.replicas")
    [found] = findings("wiring/unread-value", CHART | {"prod.yaml": "{}", "chart/templates/all.yaml": template})
    assert places(found) == ["chart/values.yaml:1", "chart/templates/all.yaml:7"]


def test_a_file_that_serves_two_charts():
    program("helm")
    files = {path: text for path, text in CHART.items() if path != "gate.yaml"}
    files |= {path.replace("chart/charts/", ""): text for path, text in CHART.items() if "/cache/" in path}
    files |= workflow("helm upgrade web chart -f all.yaml", "helm upgrade cache cache -f all.yaml")
    given = "replicaCount: 2\nmemory: 1Gi\nglobal: {region: us}\n"
    assert findings("wiring/unread-value", files | {"all.yaml": given}) == []
    assert len(findings("wiring/unread-value", files | {"all.yaml": given + "other: 1"})) == 1


IMAGE = "registry.example.com/shop/orders"
BASE = {
    "base/kustomization.yaml": "resources: [web.yaml]\nnamePrefix: a-",
    "base/web.yaml": example_deployment(f"image: '{IMAGE}:1'"),
}
PATCH = "patches: [{target: {kind: Deployment, name: '%s'}, patch: '- {op: add, path: /spec/paused, value: true}'}]"


def overlay(fields):
    return BASE | {"prod/kustomization.yaml": f"resources: [../base]\nnameSuffix: -b\n{fields}"}


@pytest.mark.parametrize(
    ("fields", "is_idle"),
    [
        ("images: [{name: orders, newTag: '2'}]", True),
        ("images: [{name: web, newTag: '2'}]", True),
        (f"images: [{{name: app, newName: {IMAGE}, newTag: '2'}}]", True),
        (f"images: [{{name: {IMAGE[:-1]}, newTag: '2'}}]", True),
        ("images: [{name: anything, newTag: '2'}]", True),
        (PATCH % "webs", True),
        (f"images: [{{name: {IMAGE}, newTag: '2'}}]", False),
        (f"images: [{{name: '{IMAGE}:1', newName: other}}]", False),
        (f"images: [{{name: {IMAGE}, newName: other}}, {{name: leftover, newTag: '2'}}]", False),
        ("images: [{name: '.*orders', newTag: '2'}]", False),
        *((PATCH % name, False) for name in ("web", "a-web", "w.*")),
    ],
)
def test_kustomize_overrides(fields, is_idle):
    program("kustomize")
    assert (rendered(overlay(fields)) == rendered(overlay(""))) == is_idle
    assert len(findings("wiring/idle-override", overlay(fields))) == is_idle


@pytest.mark.parametrize(
    ("fields", "argument", "severities"),
    [
        ("", f"orders={IMAGE}:$SHA", ["error"]),
        ("", "orders:$SHA", ["error"]),
        ("", f"{IMAGE}={IMAGE}:$SHA", []),
        ("", f"{IMAGE}:$SHA", []),
        ("", "$IMAGE:$SHA", []),
        (f"images: [{{name: {IMAGE}, newTag: a}}]", "orders=$IMAGE:$SHA", ["error"]),
        (f"images: [{{name: {IMAGE}, newName: other}}]", f"{IMAGE}=other:$SHA", []),
    ],
)
def test_kustomize_edit(fields, argument, severities):
    program("kustomize")
    files = overlay(fields) | workflow(f"cd prod\nkustomize edit set image {argument}\nkubectl apply -k .")
    assert [one.severity for one in findings("wiring/idle-override", files)] == severities


@pytest.mark.parametrize(("name", "is_idle"), [(IMAGE, True), ("mirror/orders", False)])
def test_an_image_that_the_base_has_renamed(name, is_idle):
    program("kustomize")
    base = {"base/kustomization.yaml": f"resources: [web.yaml]\nimages: [{{name: {IMAGE}, newName: mirror/orders}}]"}
    files = overlay(f"images: [{{name: {name}, newTag: '2'}}]") | base
    assert (rendered(files) == rendered(overlay("") | base)) == is_idle
    assert len(findings("wiring/idle-override", files)) == is_idle


def test_an_idle_override_stands_for_the_push_that_it_wastes():
    program("kustomize")
    files = overlay("images: [{name: orders, newTag: '2'}]") | {"Dockerfile": "FROM scratch"}
    files |= workflow(f"docker build --push -t {IMAGE}:2 .", "kubectl apply -k prod")
    report = checked(files, select=["wiring", "ci/image-not-pushed"])
    assert [(one.rule, one.severity) for one in report.findings] == [("wiring/idle-override", "error")]

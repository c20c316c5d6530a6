"""Each rendered value is put down to the line that a person would change."""

import pytest

from tests.gate.render.samples import DEPLOYMENT, NAMED, URL, chart, config_map, errors, objects, place
from tests.support import after_checkout, program

TEMPLATE = """
    apiVersion: v1
    kind: Service
    metadata:
      name: web
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
      labels:
        {{- include "labels" . | nindent 4 }}
    spec:
      {{- if .Values.scales }}
      replicas: 0
      {{- else }}
      replicas: {{ .Values.replicas }}
      {{- end }}
      template:
        spec:
          containers:
            - name: proxy
              image: proxy:1
            - name: {{ .Chart.Name }}
              image: "{{ .Values.image.name }}:{{ .Values.image.tag }}"
              {{- with .Values.resources }}
              resources:
                {{- toYaml . | nindent 12 }}
              {{- end }}
              env:
                {{- range $name, $value := .Values.env }}
                - name: {{ $name }}
                  value: {{ $value | quote }}
                {{- end }}
    """
CHART = {
    **NAMED,
    **chart(web=TEMPLATE, values="replicas: 2\nimage:\n  name: web\n  tag: a\nresources:\n  limits:\n    cpu: 1\n"),
    "chart/templates/_a.tpl": '{{- define "labels" -}}\nteam: a\n{{ include "more" . }}\n{{- end }}\n'
    '{{- define "more" -}}\napp: web\n{{- end }}\n',
    "prod.yaml": "image:\n  tag: b\nresources:\n  limits:\n    memory: 1Gi\nenv:\n  A: same\n  B: same\n",
}
CONTAINERS = ("spec", "template", "spec", "containers")
OVERLAY = {
    "gate.yaml": "environments: {production: {kustomize: prod}}",
    "base/kustomization.yaml": "resources: [web.yaml, worker.yaml]\n",
    "base/web.yaml": DEPLOYMENT,
    "base/worker.yaml": DEPLOYMENT.replace("name: web", "name: web-worker", 1),
    "prod/kustomization.yaml": """
        resources: [../base]
        nameSuffix: -worker
        namespace: shop
        images:
          - name: web
            newTag: "2"
        replicas:
          - name: web
            count: 3
        patches:
          - path: proxy.yaml
          - target: {kind: Deployment, name: web}
            patch: |
              - op: add
                path: /spec/template/spec/containers/1/ports/-
                value:
                  containerPort: 81
        """,
    "prod/proxy.yaml": "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n    spec:\n"
    "      containers:\n        - name: proxy\n          image: proxy:1\n",
}


def test_in_a_chart():
    program("helm")
    expected = {
        (): "chart/templates/web.yaml:6",
        ("metadata", "labels", "app"): "chart/templates/_a.tpl:6",
        ("spec", "replicas"): "chart/values.yaml:1",
        ("spec", "selector"): "chart/templates/web.yaml:12",
        (*CONTAINERS, 0, "image"): "chart/templates/web.yaml:22",
        (*CONTAINERS, 1, "image"): "prod.yaml:2",
        (*CONTAINERS, 1, "securityContext", "runAsNonRoot"): "chart/templates/web.yaml:23",
        (*CONTAINERS, 1, "resources", "limits", "cpu"): "chart/values.yaml:7",
        (*CONTAINERS, 1, "resources", "limits", "memory"): "prod.yaml:5",
        (*CONTAINERS, 1, "env", 1, "value"): "prod.yaml:8",
    }
    found = objects(CHART)["Deployment/web"]
    assert {path: place(found.follow(path)) for path in expected} == expected


@pytest.mark.parametrize("renderer", ["kustomize", "kubectl"])
def test_in_an_overlay(renderer, tmp_path, monkeypatch):
    (tmp_path / renderer).symlink_to(program(renderer))
    monkeypatch.setenv("PATH", str(tmp_path))
    expected = {
        (): "base/web.yaml:1",
        ("metadata", "namespace"): "prod/kustomization.yaml:3",
        ("spec", "replicas"): "prod/kustomization.yaml:9",
        (*CONTAINERS, 0, "image"): "prod/proxy.yaml:9",
        (*CONTAINERS, 0, "resources"): "prod/proxy.yaml:8",
        (*CONTAINERS, 1, "image"): "prod/kustomization.yaml:6",
        (*CONTAINERS, 1, "resources"): "base/web.yaml:13",
        (*CONTAINERS, 1, "ports", 0, "containerPort"): "base/web.yaml:16",
        (*CONTAINERS, 1, "ports", 1, "containerPort"): "prod/kustomization.yaml:17",
    }
    found = objects(OVERLAY)["Deployment/web-worker"]
    assert {path: place(found.follow(path)) for path in expected} == expected


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"gate.yaml": "environments:\n  a:\n    helm:\n      chart: chart\n      set: {a.b: 80}\n"}, "gate.yaml:5"),
        (
            after_checkout("helm upgrade web ./chart \\\n  --set a.b=x \\\n  --set 'c[0].d=x,a.b=80'"),
            ".github/workflows/deploy.yml:10",
        ),
        (
            {
                "app.yaml": "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: a}\nspec:\n"
                f"  source:\n    repoURL: {URL}\n    path: chart\n    helm:\n      parameters:\n"
                "        - {name: a.b, value: '80'}\n"
            },
            "app.yaml:10",
        ),
    ],
)
def test_a_value_that_is_set_by_itself(files, expected):
    program("helm")
    own = chart(settings=config_map(port="{{ toJson .Values.a.b }}"), values="a: {b: http}")
    assert errors(own | files) == [("admission/wrong-type", expected)]


def test_missing_quotes_are_put_down_to_the_template():
    program("helm")
    ((_, at),) = errors(NAMED | chart(settings=config_map(port="{{ .Values.port }}"), values="port: '80'"))
    assert at.startswith("chart/templates/settings.yaml:")


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("namePrefix: Prod_\n", 2),
        ("patches:\n  - target: {kind: Deployment}\n    patch: |\n      - {op: remove, path: /spec/selector}\n", 5),
        (
            "replacements:\n  - source: {kind: Deployment}\n    targets:\n      - select: {kind: Deployment}\n"
            "        options: {create: true}\n        fieldPaths: [spec.template.spec.dnsPolicy]\n",
            7,
        ),
    ],
)
def test_what_a_kustomization_does_to_a_sound_base(text, line):
    program("kustomize")
    files = {"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": DEPLOYMENT}
    found = errors({**files, "prod/kustomization.yaml": f"resources: [../base]\n{text}"})
    assert found == [("admission/invalid-value", f"prod/kustomization.yaml:{line}")]


def test_a_replaced_value_points_at_its_source():
    program("kustomize")
    files = {
        "web.yaml": DEPLOYMENT,
        "kustomization.yaml": """
            resources: [web.yaml]
            configMapGenerator: [{name: given, literals: [DNS=Other]}]
            replacements:
              - source: {kind: ConfigMap, fieldPath: data.DNS}
                targets:
                  - {select: {kind: Deployment}, options: {create: true}, fieldPaths: [spec.template.spec.dnsPolicy]}
            """,
    }
    assert errors(files) == [("admission/invalid-value", "kustomization.yaml:2")]


def test_a_target_port_that_is_the_services_own_is_put_down_to_the_template():
    program("helm")
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n    - port: 80\n"
    files = NAMED | chart(web=service + "      targetPort: {{ .Values.service.port }}\n", values="service: {port: 80}")
    assert place(objects(files)["Service/a"]["spec"]["ports"][0]["targetPort"]) == "chart/templates/web.yaml:7"


def test_a_generator_that_replaces_another_is_the_origin():
    program("kustomize")
    generator = "generatorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: a, literals: [b=c]%s}]\n"
    files = {
        "gate.yaml": OVERLAY["gate.yaml"],
        "base/kustomization.yaml": generator % "",
        "prod/kustomization.yaml": generator % ", behavior: replace" + "resources: [../base]\n",
    }
    assert place(objects(files)["ConfigMap/a"]["metadata"]["name"]) == "prod/kustomization.yaml:2"

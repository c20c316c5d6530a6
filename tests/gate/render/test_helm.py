"""A chart comes out as a real install would make it, with Helm 3 and with Helm 4."""

import json

import pytest

from gate.clients.cluster.facts import Facts
from gate.readers.clusters.snapshots import snapshot_text
from policies.model.source import UNKNOWN
from tests.gate.render.samples import NAMED, archive, chart, config_map, data, errors, objects, place, reasons
from tests.support import after_checkout, checked, workflow

pytestmark = pytest.mark.usefixtures("helm")
DEFINITION = """
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: caches.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {plural: caches, kind: Cache}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}
    """
SCHEMA = {"properties": {"port": {"type": "integer"}, "tag": {"pattern": "^v"}}, "additionalProperties": False}


def settings(**values):
    return {**NAMED, **chart(settings=config_map(**values))}


def pinned(version):
    return {"gate.yaml": f'versions: {{kubernetes: "{version}"}}\n{NAMED["gate.yaml"]}'}


def test_custom_resources_are_held_against_the_charts_own_definitions():
    cache = '{{ if .Capabilities.APIVersions.Has "example.com/v1" }}\napiVersion: example.com/v1\nkind: Cache\n'
    cache += "metadata: {name: a}\nspec:\n  size: big\n{{ end }}"
    files = {**NAMED, **chart(cache=cache), "chart/crds/cache.yaml": DEFINITION}
    assert errors(files) == [("admission/wrong-type", "chart/templates/cache.yaml:6")]


def test_an_install_labels_its_objects_and_leaves_hooks_as_they_are():
    hook = config_map("hook").replace("\ndata:", "\n  annotations: {helm.sh/hook: pre-install}")
    found = objects({**NAMED, **chart(settings=config_map(), hook=hook)})
    assert found["ConfigMap/settings"]["metadata"]["labels"].value == {"app.kubernetes.io/managed-by": "Helm"}
    assert found["ConfigMap/hook"]["metadata"].value == {"name": "hook", "annotations": {"helm.sh/hook": "pre-install"}}


def test_capabilities_are_the_clusters():
    asked = {
        "kind": "policy/v1/PodDisruptionBudget",
        "gone": "policy/v1beta1",
        "newer": "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy",
        "custom": "route.openshift.io/v1",
    }
    questions = {key: f'{{{{ .Capabilities.APIVersions.Has "{api}" }}}}' for key, api in asked.items()}
    files = settings(version="{{ .Capabilities.KubeVersion.Version }}", **questions)
    assert data(files) == {"version": "v1.29.0", "kind": True, "gone": False, "newer": False, "custom": False}
    assert data(files | pinned("1.33.2")) == data(files) | {"version": "v1.33.2", "newer": True}


def test_capabilities_come_from_the_snapshot():
    served = {"v1": ["ConfigMap"], "route.openshift.io/v1": ["Route"]}
    asked = {"route": "route.openshift.io/v1/Route", "policy": "policy/v1"}
    questions = {key: f'{{{{ "{api}" | .Capabilities.APIVersions.Has }}}}' for key, api in asked.items()}
    files = settings(minor="v{{ .Capabilities.KubeVersion.Minor }}", **questions)
    files["gate.yaml"] = "environments: {production: {helm: {chart: chart}, snapshot: cluster.json}}"
    files["cluster.json"] = snapshot_text(Facts(32, "", "default", ("default",), served, {}, {}))
    assert data(files) == {"minor": "v32", "route": True, "policy": False}


def test_a_chart_may_ask_for_a_newer_cluster_unless_the_pin_forbids_it():
    template = config_map(minor="v{{ .Capabilities.KubeVersion.Minor }}")
    files = {**NAMED, **chart(about="kubeVersion: '>=1.31.0'\n", settings=template)}
    assert data(files) == {"minor": "v31"}
    assert errors(files | pinned("1.30")) == [("syntax/chart", "chart/Chart.yaml:4")]


def test_a_chart_may_insist_on_an_api_that_the_cluster_may_have():
    guard = '{{ if not (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1") }}{{ fail "no" }}{{ end }}'
    assert data(settings(a=f"{guard}b")) == {"a": "b"}


@pytest.mark.parametrize(
    ("values", "line", "said"),
    [
        ("tag: v1\nport: hunter2\n", 2, "`port` must be of type integer"),
        ("tag: hunter2\n", 1, "`tag` must match `^v`"),
        ("tag: v1\nprot: 80\n", 2, "`prot` is not a key that it allows"),
    ],
)
def test_values_that_break_the_schema(values, line, said):
    report = checked({**settings(a="b"), "chart/values.schema.json": json.dumps(SCHEMA), "prod.yaml": values})
    (finding,) = report.findings
    assert (finding.rule, finding.locations[0][:2]) == ("syntax/chart", ("prod.yaml", line))
    assert (said in finding.message, "hunter2" in finding.message, report.checked["manifests"]) == (True, False, 1)


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [("--set tag=$TAG", "pass"), ("--set tag=$TAG,prot=1", "blocked"), ("--set a=1 --skip-schema-validation", "pass")],
)
def test_the_schema_says_nothing_of_unknown_values(flags, verdict):
    files = {**chart(settings=config_map()), "chart/values.schema.json": json.dumps(SCHEMA)}
    assert checked(files | after_checkout(f"helm upgrade -i web chart {flags}")).verdict == verdict


def test_what_differs_between_renderings_is_unknown():
    files = settings(
        random="{{ randAlphaNum 16 | quote }}",
        id="{{ uuidv4 }}",
        day='{{ now | date "2006-01" | quote }}',
        found='{{ dig "data" "level" "info" (lookup "v1" "ConfigMap" "a" "b") }}',
        address='{{ with lookup "v1" "Service" "a" "b" }}{{ .spec.clusterIP }}{{ end }}',
        script='"echo now\\nexport A={{ randNumeric 20 }}"',
    )
    unknown = dict.fromkeys(("random", "id", "day", "found", "address"), UNKNOWN)
    assert data(files) == {**unknown, "script": f"echo now\n{UNKNOWN}"}


def test_a_chart_that_needs_what_it_looks_up_still_renders():
    assert data(settings(a='{{ (lookup "v1" "Secret" "a" "b").data.password }}', b="c")) == {"a": UNKNOWN, "b": "c"}


def test_an_unknown_value_that_is_made_a_number_is_no_zero():
    service = "apiVersion: v1\nkind: Service\nmetadata: {name: a}\nspec:\n  ports:\n    - port: {{ int .Values.port }}"
    assert errors(chart(service=service) | after_checkout("helm upgrade -i web chart --set port=$PORT")) == []


def test_a_chart_that_cannot_differ_is_rendered_once(helm):
    files = settings(a='{{ .Values.now | default "lookup now" }} {{/* randAlpha */}}')
    assert (data(files), helm()) == ({"a": "lookup now"}, 1)


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        (config_map(a="b", c="{{ .Values.text }}"), ("syntax/chart", "chart/templates/a.yaml:7")),
        ("# a\n{{- if true -}}\n" + config_map() + "{{ end }}", ("syntax/manifest", "chart/templates/a.yaml:3")),
    ],
)
def test_output_that_helm_cannot_install(template, expected):
    assert errors({**NAMED, **chart(a=template), "prod.yaml": "text: 'a: b'"}) == [expected]


def test_a_comment_from_another_rendering_is_only_a_comment():
    files = {**NAMED, **chart(settings="# Source: other/templates/a.yaml\n" + config_map(a="b"))}
    assert place(objects(files)["ConfigMap/settings"]["data"]["a"]) == "chart/templates/settings.yaml:7"


def test_subcharts_point_at_their_template_their_values_or_their_dependency():
    about = "dependencies:\n  - {name: near, version: 1.0.0, alias: other, repository: 'file://../near'}\n"
    about += "  - {name: packed, version: 1.0.0, repository: 'https://charts.example.com'}\n"
    packed = chart("packed", name="packed", a=config_map("packed", level="{{ .Values.level }}", own="x"))
    files = {
        **NAMED,
        **chart(about=about),
        **chart("near", name="near", a=config_map("{{ .Chart.Name }}", own="x")),
        "chart/charts/packed-1.0.0.tgz": archive(packed),
        "prod.yaml": "packed:\n  level: loud\n",
    }
    found = objects(files)
    assert place(found["ConfigMap/other"]["data"]["own"]) == "near/templates/a.yaml:6"
    assert place(found["ConfigMap/packed"]["data"]["level"]) == "prod.yaml:2"
    assert place(found["ConfigMap/packed"]["data"]["own"]) == "chart/Chart.yaml:6"


def test_an_encrypted_values_file_gives_unknown_values():
    values = "level: ENC[AES256_GCM,data:abc=,type:str]\nsops:\n  mac: ENC[AES256_GCM,data:abc=,type:str]\n"
    schema = json.dumps({"properties": {"level": {"enum": ["info"]}}, "additionalProperties": False})
    files = {**settings(level="{{ .Values.level }}"), "prod.yaml": values, "chart/values.schema.json": schema}
    assert (data(files), errors(files)) == ({"level": UNKNOWN}, [])


def test_a_post_renderer_is_never_run(tmp_path):
    step = f"helm upgrade -i web chart --post-renderer touch --post-renderer-args {tmp_path}/ran"
    report = checked(chart(a=config_map()) | workflow(step))
    assert ("runs no post-renderer" in reasons(report.skipped)[0], (tmp_path / "ran").exists()) == (True, False)


def test_a_release_with_no_known_name_has_the_charts():
    assert data(settings(a="{{ .Release.Name }}")) == {"a": "web"}

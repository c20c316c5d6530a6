import pytest

from tests.support import after_checkout, checked, model_of, program, workflow


def service(name):
    return f"apiVersion: v1\nkind: Service\nmetadata:\n  name: {name}\nspec:\n  ports: [{{port: 80}}]\n"


POD = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: web
    spec:
      containers:
        - name: web
          image: web
          env:
            - name: OTHER
              value: a
            - name: LEVEL
              value: {}
    """
SHAPE = "env: {LEVEL: {one_of: [info]}}\n"
CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    "chart/values.yaml": "level: info\n",
    "chart/templates/pod.yaml": POD.format("{{ .Values.level }}"),
}
OVERLAYS = {
    "base/kustomization.yaml": "resources: [pod.yaml]\n",
    "base/pod.yaml": POD.format("info"),
    "prod/kustomization.yaml": "resources: [../base]\nnamePrefix: prod-\npatches: [{path: level.yaml}]\n",
    "prod/level.yaml": "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec:\n  containers:\n"
    "    - name: web\n      env: [{name: LEVEL, value: verbose}]\n",
    "staging/kustomization.yaml": "resources: [../base]\n",
}


def grouped(files):
    return [(one.name, one.namespace, [found.name for found in one.objects]) for one in model_of(files).environments]


def first_places(report):
    return [finding.locations[0][:2] for finding in report.findings]


def test_the_spec_comes_first_then_commands_then_folders():
    files = {
        "gate.yaml": "environments: {production: {namespace: shop, manifests: [prod]}}",
        **workflow(
            "kubectl -n try apply -f stage/ -f shared/c.yaml\nkubectl apply -f prod", job="environment: staging"
        ),
        "prod/deep/a.yaml": service("a"),
        "prod/values.yaml": "replicas: 2\n",
        "stage/b.yaml": service("b"),
        "shared/c.yaml": service("c"),
        "shared/d.yaml": service("d"),
        "tests/e.yaml": service("e"),
    }
    assert grouped(files) == [("production", "shop", ["a"]), ("staging", "try", ["b", "c"]), ("shared", "", ["d"])]


def test_branches_of_a_script_are_never_mixed():
    script = 'case "$1" in\n  a) kubectl apply -f "$(dirname "$0")/a" ;;\n'
    script += '  b) kubectl apply -f "$(dirname "$0")/b" ;;\nesac\n'
    found = grouped({"deploy.sh": script, "a/web.yaml": service("a"), "b/web.yaml": service("b")})
    assert [objects for *_, objects in found] == [["a"], ["b"]]


def test_a_heredoc_is_a_manifest_with_its_own_lines():
    step = "level=verbose\nkubectl apply -f - <<EOF\napiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n"
    step += "  containers: [{name: a, image: a, env: [{name: LEVEL, value: $level}]}]\nEOF"
    assert first_places(checked({"gate.yaml": SHAPE, **workflow(step)})) == [(".github/workflows/deploy.yml", 13)]


def test_a_named_folder_with_no_manifests_is_unverified():
    report = checked({"gate.yaml": "environments: {production: {manifests: [k9s]}}", "k8s/a.yaml": service("a")})
    assert [gap.what for gap in report.unverified] == ["environment production"]


def test_overlays_are_rendered_apart_and_a_finding_points_at_the_patch():
    program("kustomize")
    assert grouped(OVERLAYS) == [("prod", "", ["prod-web"]), ("staging", "", ["web"])]
    assert first_places(checked({"gate.yaml": SHAPE, **OVERLAYS})) == [("prod/level.yaml", 7)]


@pytest.mark.parametrize(
    "text",
    [
        "resources: [http://127.0.0.1:9/base.yaml]",
        "patches: [{path: 'http://127.0.0.1:9/patch.yaml'}]",
        "configMapGenerator: [{name: a, files: [key=/etc/hostname]}]",
        "resources: [../../outside]",
    ],
)
def test_kustomize_is_given_nothing_from_outside_the_repository(text):
    report = checked({"gate.yaml": "environments: {a: {kustomize: a}}", "a/kustomization.yaml": text})
    assert "which is not in the repository" in report.unverified[0].why


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"gate.yaml": SHAPE}, []),
        ({"gate.yaml": SHAPE + "environments: {a: {helm: {chart: chart, values: [prod.yaml]}}}"}, [("prod.yaml", 2)]),
        (
            {"gate.yaml": SHAPE, **after_checkout("helm upgrade -i web ./chart -f prod.yaml", job="concurrency: a")},
            [("prod.yaml", 2)],
        ),
        (
            {"gate.yaml": SHAPE + "environments: {a: {helm: {chart: chart, set: {level: loud}}}}"},
            [("gate.yaml", 2)],
        ),
    ],
)
def test_a_chart_is_rendered_with_its_environments_values(files, expected):
    program("helm")
    report = checked({**CHART, "prod.yaml": "# production\nlevel: verbose\n", **files})
    assert (first_places(report), report.checked["manifests"]) == (expected, 1)


@pytest.mark.parametrize(
    ("spec", "verdict"), [("", "pass"), ("environments: {a: {helm: {chart: chart}}}", "unverified")]
)
def test_a_chart_that_will_not_render(spec, verdict):
    program("helm")
    broken = {"chart/templates/pod.yaml": '{{ required "give a host" .Values.host }}'}
    report = checked({**CHART, **broken, "gate.yaml": spec, "k8s/a.yaml": service("a")})
    (gap,) = (*report.skipped, *report.unverified)
    assert (report.verdict, "give a host" in gap.why) == (verdict, True)


def test_a_deployed_chart_with_no_helm_is_unverified(monkeypatch):
    monkeypatch.setenv("PATH", "")
    (gap,) = checked({**CHART, **workflow("helm upgrade -i web chart")}).unverified
    assert "`helm` is not installed" in gap.why


def test_a_generated_value_points_at_its_env_file():
    program("kustomize")
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n"
    pod += "  containers: [{name: a, image: a, envFrom: [{configMapRef: {name: c}}]}]\n"
    overlay = "resources: [pod.yaml]\nconfigMapGenerator: [{name: c, envs: [prod.env]}]\n"
    files = {"k/kustomization.yaml": overlay, "k/pod.yaml": pod, "k/prod.env": "OTHER=x\nLEVEL=x\n"}
    assert first_places(checked({"gate.yaml": SHAPE, **files})) == [("k/prod.env", 2)]


def test_all_that_kubectl_is_given_must_be_a_manifest():
    files = {**after_checkout("kubectl apply -f k8s"), "k8s/a.yaml": service("a"), "k8s/values.yaml": "replicas: 2\n"}
    assert first_places(checked(files)) == [("k8s/values.yaml", 1)]


def test_a_value_that_stands_twice_is_found_by_its_variable():
    program("helm")
    chart = {**CHART, "chart/templates/pod.yaml": POD.format("{{ .Values.LEVEL.value }}")}
    files = {
        "a.yaml": "OTHER:\n  value: loud\nLEVEL:\n  value: loud\n",
        **after_checkout("helm upgrade a chart -f a.yaml"),
    }
    assert first_places(checked({**chart, **files, "gate.yaml": SHAPE}, select=["env"])) == [("a.yaml", 4)]

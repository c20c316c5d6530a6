"""What a CI job deploys is checked as it deploys it."""

import pytest

from tests.gate.render.samples import DEPLOYMENT, NAMED, chart
from tests.gate.render.test_environments import CHART, POD, SHAPE
from tests.support import after_checkout, checked, program

VALUES = {"chart/prod.yaml": "level: verbose\n", "gate.yaml": SHAPE, **CHART}
REQUIRING = {**CHART, "chart/templates/a.yaml": '# {{ required "a" .Values.a }}'}


@pytest.mark.parametrize("path", ["e2e/pod.yaml", "docs/k8s/pod.yaml", "k8s/pod.template.yaml"])
def test_whatever_its_name_suggests(path):
    files = {"gate.yaml": SHAPE, path: POD.format("verbose")}
    assert checked({**files, **after_checkout(f"kubectl apply -f {path}")}).verdict == "blocked"
    assert checked({**files, **after_checkout("kind create cluster", f"kubectl apply -f {path}")}).verdict == "pass"


@pytest.mark.parametrize(
    ("command", "verdict", "skips"),
    [
        ('helm upgrade -i web chart -f chart/prod.yaml -f "$SECRETS"', "pass", 1),
        ("helm upgrade -i web chart -f chart/${{ inputs.name }}d.yaml", "blocked", 0),
        ("helm upgrade -i web chart -f chart/missing.yaml", "pass", 1),
        ("helm upgrade -i web chart --set level=verbose,tag=$SHA", "blocked", 0),
        ("helm upgrade -i web chart -f chart/prod.yaml --set level=$LEVEL", "pass", 0),
        ("helm template web chart -f chart/prod.yaml | kubectl apply -f -", "blocked", 0),
        ("helm upgrade -i web chart -f chart/prod.yaml $MORE", "pass", 0),
        ("helm upgrade -i web chart -f chart/prod.yaml --reuse-values", "pass", 0),
        ("helm upgrade -i $NAME chart -f chart/prod.yaml -n $NS", "blocked", 0),
        ("yq -i .level=1 chart/prod.yaml; helm upgrade -i web chart -f chart/prod.yaml", "pass", 0),
        ("helm template web chart -f chart/prod.yaml > o.yaml; kubectl apply -f o.yaml", "blocked", 0),
        ("helm secrets upgrade web chart -fchart/prod.yaml", "blocked", 0),
        ("helm upgrade web ./chrat", "pass", 1),
        ("helm diff upgrade web chart -f chart/prod.yaml", "pass", 0),
    ],
)
def test_helm_values(command, verdict, skips):
    program("helm")
    report = checked({**VALUES, **after_checkout(command, job="env: {SECRETS: '${{ vars.A }}'}")})
    assert (report.verdict, len(report.skipped)) == (verdict, skips)


@pytest.mark.parametrize(
    ("options", "verdict"),
    [("", "blocked"), ("--set level=info", "pass"), ("--set level=$L", "pass"), ("--set level=info -n b", "blocked")],
)
def test_the_spec_need_not_repeat_what_its_deploy_sets(options, verdict):
    program("helm")
    spec = SHAPE + "environments: {a: {namespace: a, helm: {chart: chart, values: [chart/prod.yaml]}}}"
    deploy = after_checkout(f"helm upgrade web chart -f chart/prod.yaml {options}")
    assert checked({**VALUES, "gate.yaml": spec, **deploy}).verdict == verdict


@pytest.mark.parametrize("tag", [".Values.image.tag", 'required "tag" .Values.image.tag'])
def test_a_tag_that_only_the_deploy_gives(tag):
    program("helm")
    files = NAMED | chart(web=DEPLOYMENT.replace("web:1", "'web:{{ " + tag + " }}'"), values="image: {tag: ''}")
    deploy = after_checkout("helm upgrade web chart -f prod.yaml --set image.tag=$GITHUB_SHA")
    assert checked(files | deploy).verdict == "pass"


def test_the_spec_does_not_hide_a_command_with_other_values():
    program("helm")
    spec = {"gate.yaml": SHAPE + "environments: {dev: {helm: {chart: chart}}}"}
    assert (
        checked({**VALUES, **spec, **after_checkout("helm upgrade web chart -f chart/prod.yaml")}).verdict == "blocked"
    )


@pytest.mark.parametrize(
    ("files", "command", "verdict"),
    [
        ({**CHART, "chart/templates/a.yaml": "{{ if }}"}, "helm upgrade web chart", "unverified"),
        (REQUIRING, "helm upgrade web chart --set a=$A", "pass"),
        ({"k/kustomization.yaml": "resources: [missing.yaml]"}, "kubectl apply -k k", "unverified"),
        ({"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": POD.format("[")}, "kubectl apply -k k", "blocked"),
        ({"k/kustomization.yaml": "resources: [http://127.0.0.1:9/a]"}, "kubectl apply -k k", "pass"),
    ],
)
def test_what_will_not_render(files, command, verdict):
    program("helm")
    assert checked({**files, **after_checkout(command)}).verdict == verdict


def test_helms_complaint_quotes_no_value():
    program("helm")
    broken = {"chart/values.yaml": "pw: correcthorse\n", "chart/templates/pod.yaml": "{{ range .Values.pw }}{{ end }}"}
    (gap,) = checked({**CHART, **broken}).skipped
    assert (".Values.pw" in gap.why, "correcthorse" in gap.why) == (True, False)


def test_a_failed_environment_shows_under_any_of_its_files():
    program("helm")
    spec = {"gate.yaml": "environments: {a: {helm: {chart: chart, values: [ops/a.yaml]}}, b: {context: b}}"}
    files = {**CHART, **spec, "ops/a.yaml": "a: [\n", "ops/run.sh": "ls\n"}
    assert checked(files, paths=["ops"]).verdict == checked(files, environment="b").verdict == "unverified"


def test_a_typed_command_answers_for_what_it_applies():
    files = {"gate.yaml": SHAPE, "k8s/a.yaml": POD.format("verbose"), "k8s/b.yaml": POD.format("info")}
    verdicts = [checked(files, pasted=f"```sh\nkubectl apply -f k8s/{name}.yaml\n```").verdict for name in "ab"]
    assert verdicts == ["blocked", "pass"]


def test_a_misspelt_api_version_is_no_way_out():
    assert checked({"a.yaml": POD.format("a").replace("apiVersion", "apiVersoin")}).verdict == "blocked"


def test_a_chart_that_nothing_deploys_only_warns_since_its_values_are_unknown():
    program("helm")
    report = checked({**VALUES, "chart/values.yaml": "level: verbose\n"})
    assert [(found.rule, found.severity) for found in report.findings] == [("env/value-shape", "warning")]


@pytest.mark.parametrize(
    ("replaced", "verdict"), [("PLACEHOLDER", "pass"), ("value: .*", "pass"), ("image: .*", "blocked")]
)
def test_what_sed_replaces_is_not_judged(replaced, verdict):
    steps = after_checkout(f'sed -i "s|{replaced}|$NEW|" a.yaml', "kubectl apply -f a.yaml")
    assert checked({"gate.yaml": SHAPE, "a.yaml": POD.format("PLACEHOLDER"), **steps}).verdict == verdict


def test_an_overlay_whose_file_the_job_writes_is_skipped():
    overlay = {"k/kustomization.yaml": "secretGenerator: [{name: a, envs: [a.env]}]"}
    report = checked({**overlay, **after_checkout('echo "A=$A" > k/a.env', "kubectl apply -k k")})
    assert (report.verdict, len(report.skipped)) == ("pass", 1)


@pytest.mark.parametrize(("more", "verdict", "skips"), [("", "blocked", 0), ("$MORE", "pass", 1)])
def test_a_variable_is_missing_only_where_all_values_are_known(more, verdict, skips):
    program("helm")
    spec = {"gate.yaml": "services: {web: {image: web, env: [DSN]}}", "Dockerfile": "FROM python:3.12\nCMD cat\n"}
    report = checked({**CHART, **spec, **after_checkout(f"helm upgrade web chart {more}")})
    assert (report.verdict, len(report.skipped)) == (verdict, skips)

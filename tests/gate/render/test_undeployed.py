"""Charts, overlays and files that nothing is seen to deploy."""

import pytest

from tests.gate.render.samples import DEPLOYMENT, NAMED, chart, config_map, document, environments, errors, reasons
from tests.support import checked, places, program

SETTINGS = config_map(port="{{ toJson .Values.port }}")
BASE = {"base/kustomization.yaml": "resources: [web.yaml]\n", "base/web.yaml": DEPLOYMENT}
DEFINITION = document(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "queues.example.com",
    {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Queue", "plural": "queues"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "properties": {
                            "spec": {
                                "type": "object",
                                "required": ["size"],
                                "properties": {"size": {"type": "integer"}},
                            }
                        },
                    }
                },
            }
        ],
    },
)


def warnings(report):
    return [(one.rule, *places(one)) for one in report.findings if one.severity == "warning"]


@pytest.mark.parametrize("name", ["values-prod.yaml", "values.prod.yaml", "prod-values.yaml", "values/prod.yaml"])
def test_each_file_of_values_in_a_chart_is_an_environment(name):
    program("helm")
    files = {**chart(settings=SETTINGS, values="port: http"), f"chart/{name}": "# Production\nport: 80\n"}
    assert list(environments(files)) == ["chart", "chart/prod"]
    assert errors(files) == [("admission/wrong-type", f"chart/{name}:2")]


def test_an_example_an_option_and_a_deployed_chart_give_no_further_environment():
    program("helm")
    files = chart(settings=SETTINGS, values="port: http")
    assert list(environments({**files, "chart/values-example.yaml": "port: 80"})) == ["chart"]
    assert list(environments({**files, "chart/values-stateful.yaml": "port: 80"})) == ["chart"]
    assert list(environments({**files, **NAMED, "chart/values-old.yaml": "port: 80"})) == ["production"]


def test_too_many_files_of_values_are_one_skipped_line():
    program("helm")
    files = chart(settings=SETTINGS, values="port: http") | {f"chart/values-dev{n}.yaml": "{}" for n in range(41)}
    assert [gap.what for gap in checked(files).skipped] == ["chart/values-dev0.yaml and 40 more"]


@pytest.mark.parametrize(
    ("file", "text", "expected"),
    [
        ("templates/a.yaml", "# a\n{{ .Values.a | qoute }}\n", [("syntax/chart", "chart/templates/a.yaml:2")]),
        ("values.yaml", "a: 1\nb: c: d\n", [("syntax/chart", "chart/values.yaml:2")]),
        ("Chart.yaml", "apiVersion: v2\nname: web\n", [("syntax/chart", "chart/Chart.yaml:1")]),
        ("templates/a.yaml", '{{ required "give a" .Values.a }}\n', []),
    ],
)
def test_a_chart_that_no_values_could_mend_is_a_warning(helm, file, text, expected):
    report = checked({**chart(settings=config_map(a="b")), f"chart/{file}": text, "k8s/web.yaml": DEPLOYMENT})
    assert (warnings(report), [gap.what for gap in report.skipped], report.verdict) == (expected, ["chart"], "pass")


def test_a_failure_names_the_files_of_the_repository(helm):
    files = {**NAMED, **chart("chart", a='{{ required "give a" .Values.a }}')}
    assert "(chart/templates/a.yaml:1:" in reasons(checked(files).unverified)[0]
    assert "parse prod.yaml" in reasons(checked({**files, "prod.yaml": "a: ["}).unverified)[0]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("resources:\n  - ../base\n  - extra.yaml\n", 3),
        ("resources:\n  - ../bsae\n", 2),
        ("resources: [../base]\nnamspace: shop\n", 2),
        ("resources: [../base]\nconfigMapGenerator:\n  - {name: settings, behavior: merge}\n", 3),
        ("resources: [../base]\npatches: [{patch: '{apiVersion: v1, kind: Service, metadata: {name: a}}'}]\n", 1),
        ("resources:\n  - ../scaffold\n", None),
        ("resources:\n  - https://git.example.com/shop/base\n", None),
    ],
)
def test_an_overlay_that_kustomize_refuses_is_a_warning(text, line):
    program("kustomize")
    report = checked({**BASE, "prod/kustomization.yaml": text})
    assert warnings(report) == ([("syntax/kustomization", f"prod/kustomization.yaml:{line}")] if line else [])
    assert [gap.what for gap in report.skipped] == ["prod"]


def test_an_unused_custom_resource_among_an_overlays_files_may_be_a_patch():
    program("kustomize")
    files = {
        "clusters/prod/kustomization.yaml": "resources: [../../apps/queues/definition.yaml]\n",
        "apps/queues/definition.yaml": DEFINITION,
    }
    queue = document("example.com/v1", "Queue", "orders", {})
    assert errors({**files, "apps/queues/demo.yaml": queue}) == []
    assert errors({**files, "other/place/demo.yaml": queue}) == [("admission/invalid-value", "other/place/demo.yaml:5")]


def test_overlays_share_what_they_have_in_common():
    program("kustomize")
    overlays = {f"{name}/kustomization.yaml": "resources: [../base]\n" for name in "ab"}
    first, second = (one.objects[0].node.value for one in environments(BASE | overlays).values())
    assert first is second


@pytest.mark.parametrize(("target", "count"), [({"kind": "Queue"}, 0), ({"kind": "Queue", "name": "other"}, 1)])
def test_a_patch_for_every_object_of_a_kind_may_complete_one_in_an_unfollowed_overlay(target, count):
    program("kustomize")
    patches = [{"target": target, "patch": "[{op: add, path: /spec/size, value: 1}]"}]
    spec = {"path": "./apps/${CLUSTER}", "sourceRef": {"kind": "GitRepository", "name": "a"}, "patches": patches}
    files = {
        "clusters/apps.yaml": document("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", spec),
        "apps/prod/kustomization.yaml": "resources: [all.yaml]\n",
        "apps/prod/all.yaml": DEFINITION + document("example.com/v1", "Queue", "orders", {}),
    }
    assert len(errors(files)) == count


def test_a_script_that_nothing_calls_is_started_where_its_chart_is():
    program("helm")
    script = '#!/bin/bash\nset -e\nhelm upgrade --install web ./chart -f "envs/$1.yaml"\n'
    files = {
        **chart(settings=SETTINGS),
        "envs/a.yaml": "port: http",
        "envs/b.yaml": "port: 80",
        "bin/deploy.sh": script,
    }
    assert errors(files) == [("admission/wrong-type", "envs/b.yaml:1")]

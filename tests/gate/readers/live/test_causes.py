"""One cause gives one finding, which says where it lies."""

import json

import pytest

from gate.readers.live.hiding import without_values
from tests.objects import as_yaml, asking, container, plain, pod, workload
from tests.support import write_files

SETTINGS = plain("ConfigMap", "settings")


def test_a_request_above_the_limit_that_a_range_fills_in(stage):
    stage.apply(plain("LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"cpu": "200m"}}]}))
    stage.repository(workload(pod_spec={"containers": [asking({"cpu": "500m"})]}))
    [finding] = stage.live().findings
    assert finding["message"].endswith("the maximum is 200m (confirmed by the cluster)")
    assert finding["locations"][1]["path"] == f"<cluster>/LimitRange/{stage.namespace}/small"


def test_a_namespace_that_is_being_deleted(stage):
    stage.kubectl("delete", "namespace", stage.namespace, "--wait=false")
    stage.repository(workload(), SETTINGS)
    [finding] = stage.live().findings
    assert finding["message"] == f"Namespace/{stage.namespace} is being deleted, so what goes there is refused"


def test_of_several_environments_a_refusal_names_its_own(stage):
    outside = plain("Service", "web", spec={"ports": [{"port": 80}], "type": "ExternalName", "externalName": "a.b"})
    stage.install(*stage.policy("services", "false"), until_refused=outside)
    places = {"production": stage.namespace, "staging": "default"}
    environments = {name: {"context": "test", "namespace": one, "manifests": ["k8s"]} for name, one in places.items()}
    write_files(stage.folder, {"gate.yaml": as_yaml({"environments": environments}), "k8s/a.yaml": as_yaml(outside)})
    [finding] = stage.live("--select", "policy/refused").findings
    assert [at["label"] for at in finding["locations"][1:]] == ["in production"]


def test_a_namespace_option_that_has_no_effect_is_told_of(stage):
    stage.repository(SETTINGS)
    assert f"`--namespace other` for production: it goes to `{stage.namespace}`" in stage.live("-n", "other").gaps(
        "skipped"
    )
    assert stage.live("-n", stage.namespace).gaps("skipped") == ""


def test_an_idle_policy_of_the_clusters_own_is_not_listed(stage):
    stage.install(stage.policy("services", "false")[0])
    stage.repository(SETTINGS)
    assert stage.live().gaps("skipped") == ""


@pytest.mark.parametrize(
    "quoted",
    [
        json.dumps,
        repr,
        lambda value: json.dumps(json.dumps(value)),
        lambda value: json.dumps(value, ensure_ascii=False).replace("&", "\\u0026").replace("<", "\\u003c"),
    ],
)
def test_a_value_is_hidden_however_a_webhook_quotes_it(quoted):
    value = "horse&battery<\"st'aple\ncafé"
    said = without_values(f"no: {quoted(value)}", pod(containers=[container(env=[{"name": "A", "value": value}])]))
    assert said.replace("\\", "").replace("'", "").replace('"', "") == "no: ***"

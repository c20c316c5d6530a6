import pytest
import yaml

from policies.registry import load_rule, rule_ids
from tests.objects import plain
from tests.support import write_files


@pytest.mark.parametrize("rule_id", [one for one in rule_ids() if load_rule(one).example.in_cluster is not None])
def test_example_fires_with_a_fix_and_its_twin_is_quiet(stage, rule_id):
    example = load_rule(rule_id).example
    held = list(yaml.safe_load_all(example.in_cluster))
    if "Role" in (one["kind"] for one in held):
        stage.apply(*held)
        stage.kubeconfig({"token": stage.token, "as": "deployer"})
    elif held:
        stage.install(*held, until_refused=plain("ConfigMap", "root"))

    def findings(text):
        write_files(stage.folder, {**example.beside, example.path: text})
        return stage.live("--select", rule_id, "--namespace", stage.namespace).findings

    fired = findings(example.bad)
    assert {finding["rule"] for finding in fired} == {rule_id}
    assert all(finding["fix"] and finding["subject"] and finding["locations"] for finding in fired)
    assert findings(example.good) == []

import pytest

from policies.registry import GROUPS, load_rule, rule_ids
from tests.support import ROOT, findings


def test_every_rule_file_is_listed():
    files = (path for group in GROUPS for path in (ROOT / "policies/rules" / group).glob("[!_]*.py"))
    assert {f"{path.parent.name}/{path.stem.replace('_', '-')}" for path in files} == set(rule_ids())


@pytest.mark.parametrize("rule_id", rule_ids())
def test_example_fires_with_a_fix_and_its_twin_is_quiet(rule_id):
    rule = load_rule(rule_id)
    example = rule.example
    assert rule.id == rule_id
    fired = findings(rule_id, {**example.beside, example.path: example.bad})
    assert fired
    assert all(finding.fix and finding.subject and finding.locations for finding in fired)
    assert findings(rule_id, {**example.beside, example.path: example.good}) == []

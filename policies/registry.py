"""Lists the rules and runs them. The rule `group/some-name` is `RULE` in `policies/rules/group/some_name.py`."""

from collections.abc import Iterable
from importlib import import_module

from policies.model.repository import Model
from policies.rule import Finding, Gap, Rule

GROUPS = ("syntax", "policy", "image", "kubectl", "ci", "code", "env", "version", "secret")


def rule_ids() -> list[str]:
    return [f"{group}/{name}" for group in GROUPS for name in import_module(f"policies.rules.{group}").RULES]


def load_rule(rule_id: str) -> Rule:
    rule: Rule = import_module("policies.rules." + rule_id.replace("/", ".").replace("-", "_")).RULE
    return rule


def names_rule(name: str, rule_id: str) -> bool:
    """Whether `name` is this rule or its group."""
    return name in (rule_id, rule_id.partition("/")[0])


def run_rule(rule: Rule, model: Model) -> Iterable[Finding | Gap]:
    """A line that a matrix, a loop or several callers reach in the same way is reported once."""
    seen: set[object] = set()
    for result in rule.check(model):
        identity = (result.message, [*result.locations, None][0]) if isinstance(result, Finding) else result
        if identity in seen:
            continue
        seen.add(identity)
        if isinstance(result, Finding):
            severity = "warning" if rule.severity == "warning" else result.severity
            result = result._replace(rule=rule.id, severity=severity)
        yield result

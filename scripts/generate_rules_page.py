"""Writes docs/rules.md from the rules themselves."""

import os

from gate.report.manual import summary_of
from policies.registry import load_rule, rule_ids

_HEAD = """# Rules

`gate explain RULE` prints a rule's reasons, with an example that fails and one that passes. The severity is the
highest that a rule gives: where the gate is less sure, the same rule warns. `scripts/generate_rules_page.py` writes
this page.

| Rule | Severity | Finds |
|---|---|---|
"""


def page() -> str:
    rules = map(load_rule, rule_ids())
    return _HEAD + "".join(f"| `{rule.id}` | {rule.severity} | {summary_of(rule)} |\n" for rule in rules)


if __name__ == "__main__":
    with open(os.path.join(os.path.dirname(__file__), "..", "docs", "rules.md"), "w", encoding="utf-8") as file:
        file.write(page())

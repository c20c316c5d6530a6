from policies.rules.secret import RULES
from tests.support import findings, places

RANDOM = "q7Rv2x" + "Lp9Tz4Kd81mW"
GITHUB_TOKEN = "ghp" + "_" + RANDOM * 2


def reported(files):
    """Every finding of the group, so that a cause that two rules report is seen."""
    found = [finding for rule in RULES for finding in findings(f"secret/{rule}", files)]
    assert RANDOM not in repr(found)
    return [(finding.rule.removeprefix("secret/"), finding.severity, *places(finding)) for finding in found]


def pod(name, value):
    """The value is on line 10."""
    head = "apiVersion: v1\nkind: Pod\nmetadata: {name: shop}\nspec:\n  containers:\n    - name: shop\n"
    return f"{head}      image: shop:1\n      env:\n        - name: {name}\n          value: {value}\n"


def secret(section, entry):
    """The entry is on line 5."""
    return f"apiVersion: v1\nkind: Secret\nmetadata: {{name: shop}}\n{section}:\n  {entry}\n"

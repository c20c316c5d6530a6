from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "requirements",
    "A list of packages that its installer refuses",
    "pip and uv stop at a line that is no requirement, and at a `pyproject.toml` or lock file that does not parse.",
    Example("requirements.txt", "fastapi=0.110.0\n", "fastapi==0.110.0\n"),
)

from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "python",
    "A Python file that does not parse",
    "The module fails as it is imported. Syntax that is only newer than the interpreter which runs the gate is "
    "not a fault.",
    Example("app/main.py", "def main()\n    pass\n", "def main():\n    pass\n"),
)

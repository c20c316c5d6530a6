from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "shell",
    "Shell code that does not parse",
    "The shell runs a script line by line, so all that stands above the fault has already run when it stops. This "
    "covers scripts, CI steps and `RUN`.",
    Example("deploy.sh", 'if [ -n "$TAG" ]; then\n  echo "$TAG"\n', 'if [ -n "$TAG" ]; then\n  echo "$TAG"\nfi\n'),
)

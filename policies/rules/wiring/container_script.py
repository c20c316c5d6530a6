from policies.rule import Example, example_pod
from policies.rules.syntax._faults import fault_rule

_POD = example_pod("image: busybox, command: [sh, -c, 'until nc -z db 5432; do sleep 1%s']")

RULE = fault_rule(
    "container-script",
    "A container's script that does not parse",
    "The cluster accepts the manifest, and the container's shell stops at the fault each time that it starts.",
    Example("k8s/wait.yaml", _POD % "", _POD % "; done"),
    group="wiring",
)

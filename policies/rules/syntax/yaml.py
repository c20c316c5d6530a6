from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "yaml",
    "A manifest or a pipeline that is not YAML",
    "Each file is read as its own tool reads it: kubectl and GitLab take YAML 1.1, and GitHub refuses a repeated "
    "key. A template that is not YAML until it is filled in is listed as skipped.",
    Example(
        "k8s/service.yaml",
        "apiVersion: v1\nkind: Service\nmetadata:\n\tname: web\n",
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n",
    ),
)

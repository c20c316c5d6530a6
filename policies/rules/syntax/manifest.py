from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "manifest",
    "A document that kubectl is given and that is not an object",
    "kubectl refuses a document with no `apiVersion` or no `kind`. This holds for the files that gate.yaml or a "
    "kubectl command names, for heredocs, and for a document among whole objects. Two objects with no `---` "
    "between them are one, and the first is lost.",
    Example(
        "k8s/service.yaml",
        "apiversion: v1\nkind: Service\nmetadata:\n  name: web\n",
        "apiVersion: v1\nkind: Service\nmetadata:\n  name: web\n",
        {"gate.yaml": "environments:\n  production: {manifests: [k8s]}\n"},
    ),
)

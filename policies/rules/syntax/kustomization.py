from policies.rule import Example
from policies.rules.syntax._faults import fault_rule

RULE = fault_rule(
    "kustomization",
    "A kustomization that Kustomize refuses to build",
    "Kustomize loads a file only from within the folder of the kustomization that names it, and `kubectl apply -k` "
    "has no flag to change that. It is an error where a command or gate.yaml deploys the overlay, and otherwise a "
    "warning. It is neither under Flux, nor where the repository builds with `LoadRestrictionsNone`. Any "
    "other failure, such as a missing file or a misspelt field, leaves a deployed overlay unverified, and is a warning "
    "on one that nothing is seen to deploy.",
    Example(
        "production/kustomization.yaml",
        "resources: [../base/account.yaml]\n",
        "resources: [../base]\n",
        {
            "gate.yaml": "environments:\n  production: {kustomize: production}\n",
            "base/kustomization.yaml": "resources: [account.yaml]\n",
            "base/account.yaml": "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n",
        },
    ),
)

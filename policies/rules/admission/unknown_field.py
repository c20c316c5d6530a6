from functools import partial

from policies.rule import Example, Rule
from policies.rules.admission._misfits import misfit_findings

_SERVICE = """apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  ports:
    - port: 80
"""

RULE = Rule(
    id="admission/unknown-field",
    severity="error",
    summary="A field that the kind does not have",
    explanation="`kubectl apply` asks the server to be strict, so a field that is misspelt, indented to the wrong "
    "level or too new for the pinned version gets the object refused. Tools that are not strict drop the field, and "
    "the setting with it. Custom resources are held against their CRD. A field that the server drops because its "
    "feature gate is off, or because the deploy passes `--validate=false`, `warn` or `ignore`, is a warning.",
    example=Example("k8s/service.yaml", f"{_SERVICE}      targetport: 8080\n", f"{_SERVICE}      targetPort: 8080\n"),
    check=partial(misfit_findings, kind="unknown-field"),
)

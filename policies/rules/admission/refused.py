from policies.rule import Example, Rule
from policies.rules._live import objected

_SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  clusterIP: %s
  ports: [{port: 80}]
"""

RULE = Rule(
    id="admission/refused",
    severity="error",
    summary="An object that the live cluster's own validation refuses",
    explanation="With `--live`, each object is sent as a dry run, and so is the Pod that each workload would make. "
    "This rule reports what the server refuses or warns of and no other rule found, at the field that it names.",
    example=Example("k8s/web.yaml", _SERVICE % "192.0.2.1", _SERVICE % "None", in_cluster=""),
    check=lambda model: objected(model, is_validation=True),
)

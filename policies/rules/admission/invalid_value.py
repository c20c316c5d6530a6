from collections.abc import Iterator

from policies.apiserver.validation import problems
from policies.model.repository import Model
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.admission._misfits import misfit_findings
from policies.rules.admission._problems import findings


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from misfit_findings(model, "invalid-value")
    for destination in model.destinations:
        for submission in destination.submissions:
            yield from findings(destination, submission, problems(submission, destination.cluster.minors))


_SERVICE = """\
apiVersion: v1
kind: Service
metadata: {name: orders}
spec:
  ports:
    - {name: http, port: 80}
    - {%sport: 9090}
"""

RULE = Rule(
    id="admission/invalid-value",
    severity="error",
    summary="A value, or a combination of values, that the API server refuses",
    explanation="The server checks much that no schema states: names, ranges, selectors against templates, mounts "
    "against volumes, requests against limits, schedules, and fields that need or exclude each other. It refuses the "
    "object, and the deploy stops half done.",
    example=Example("k8s/service.yaml", _SERVICE % "", _SERVICE % "name: metrics, "),
    check=check,
)

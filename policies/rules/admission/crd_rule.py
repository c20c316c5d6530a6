from collections.abc import Iterator
from typing import TYPE_CHECKING

from policies.model.repository import Model
from policies.model.submission import Destination, Submission, field_name
from policies.rule import Example, Finding, Gap, Prediction, Rule

if TYPE_CHECKING:
    from policies.apiserver.cel.crd_rules import Broken, Plan


def check(model: Model) -> Iterator[Finding | Gap]:
    plans: dict[int, Plan | None] = {}
    for destination in model.destinations:
        for submission in destination.submissions:
            if submission.schema == "custom" and submission.is_decoded and not submission.is_fragment:
                yield from _of_resource(destination, submission, plans)


def _of_resource(
    destination: Destination, submission: Submission, plans: "dict[int, Plan | None]"
) -> Iterator[Finding | Gap]:
    from policies.apiserver.cel.crd_rules import Broken, broken_rules, plan_of
    from policies.apiserver.cel.masking import as_known

    schema = destination.server.custom_schema(submission) or {}
    if id(schema) not in plans:
        plans[id(schema)] = plan_of(schema)
    if not (plan := plans[id(schema)]):
        return
    value = as_known(destination, submission)
    found = list(broken_rules(value, plan, destination.holds(submission)))
    broken = [one for one in found if isinstance(one, Broken)]
    # An error often follows from the mistake that another rule names.
    for one in [one for one in broken if not one.is_error] or broken:
        yield _finding(destination, submission, one)
    what, about = f"{submission.subject} against a rule of its CRD", Prediction((submission.subject,))
    for doubt in (one for one in found if not isinstance(one, Broken)):
        yield Gap(what, doubt.why, submission.source.node.at.path, is_needed=doubt.is_needed, about=about)


def _finding(destination: Destination, submission: Submission, broken: "Broken") -> Finding:
    plural, _ = destination.resources[submission.api_version, submission.kind]
    definition = destination.standing_named("CustomResourceDefinition", "", f"{plural}.{submission.group}")
    locations = [submission.written(broken.nearest).at]
    for version in definition.node["spec"]["versions"] if definition else ():
        if version["name"].text == submission.version:
            locations.append(version["schema"]["openAPIV3Schema"].follow(broken.place).at.labelled("the CRD's rule"))
    field = f"`{field_name(broken.field)}`" if broken.field else "it"
    outcome = "makes a rule of its CRD fail with an error" if broken.is_error else "breaks a rule of its CRD"
    return Finding(
        f"{submission.subject} will be refused, since {field} {outcome}: {broken.message}",
        f"Change `{field_name(broken.nearest) or 'spec'}` so that the rule holds.",
        submission.subject,
        tuple(locations),
        about=Prediction((submission.subject,), paths=(broken.nearest,)),
    )


_DEFINITION = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pools.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Pool, plural: pools}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties: {min: {type: integer}, max: {type: integer}}
              x-kubernetes-validations:
                - {rule: self.min <= self.max, message: min may not exceed max}
"""
_POOL = "apiVersion: example.com/v1\nkind: Pool\nmetadata: {name: workers}\nspec: {min: %d, max: 5}\n"

RULE = Rule(
    id="admission/crd-rule",
    severity="error",
    summary="A custom resource that breaks a CEL rule of its CRD",
    explanation="The CRD's `x-kubernetes-validations` are evaluated at each level of the object, with the schema's "
    "defaults and types. As on creation, a rule that reads `oldSelf` is passed over unless it sets `optionalOldSelf`.",
    example=Example("k8s/pool.yaml", _POOL % 9, _POOL % 2, {"k8s/crd.yaml": _DEFINITION}),
    check=check,
)

"""Turns what a cluster objects to into findings."""

from collections.abc import Iterator

from policies.model.live import Objection
from policies.model.repository import Model
from policies.model.submission import Submission, field_name
from policies.rule import Finding

_FIXES = {
    "api": "Use an API version that the cluster serves, or install the CRD first.",
    "validation": "Correct {field}.",
    "reference": "Add {name} to the manifests, or create it in the cluster.",
    "pod-security": "Give the Pod the `securityContext` that the level asks for.",
    "admission-policy": "Change {field} so that the policy `{name}` takes it.",
    "webhook": "Change {field} so that the webhook `{name}` takes it.",
    "quota": "Ask for what the quota allows, or have it raised.",
    "limit-range": "Set `resources` within the namespace's LimitRange.",
    "plugin": "Change {field} as the cluster says.",
}


def objected(model: Model, is_validation: bool) -> Iterator[Finding]:
    for hearing in model.hearings:
        missing: dict[str, list[Submission]] = {}
        for answer in hearing.answers:
            for objection in answer.objections:
                if (objection.by in ("api", "validation")) != is_validation:
                    continue
                if objection.name.startswith("Namespace/") and objection.by == "reference":
                    missing.setdefault(objection.name, []).append(answer.submission)
                else:
                    yield _finding(answer.submission, objection)
        for subject, submissions in missing.items():
            spec = hearing.destination.environment.spec
            places = (
                [spec.namespace.at] if spec and spec.namespace and subject.endswith(f"/{spec.namespace.text}") else []
            )
            places += (one.written(("metadata", "namespace")).at for one in submissions[:3])
            message = f"the cluster has no {subject} and the deploy does not create it, so what goes there is refused"
            yield Finding(message, _FIXES["reference"].format(name=subject), subject, tuple(places))


def _finding(submission: Submission, objection: Objection) -> Finding:
    what = f"the Pods of {submission.subject}" if submission.template else submission.subject
    verb = "warns of" if objection.is_warning else "refuses" if objection.is_sure else "may refuse"
    doubt = "" if objection.is_sure else " (it was sent without some of the deploy's values)"
    if objection.path:
        node = submission.written(objection.path)
        at = node.key_at if "unknown field" in objection.message else node.at
    else:
        at = (submission.written() if submission.template else submission.written(("metadata", "name"))).at
    field = f"`{field_name((*submission.template, *objection.path))}`" if objection.path else "it"
    return Finding(
        f"the cluster {verb} {what}{doubt}: {objection.message}",
        _FIXES[objection.by].format(field=field, name=objection.name),
        submission.subject,
        (at,),
        "error" if objection.is_sure and not objection.is_warning else "warning",
    )


# For the rules' examples.
OLD_SNAPSHOT = """\
{
  "gate-snapshot": 1, "kubernetes": "1.29", "identity": "", "namespace": "default", "namespaces": ["default"],
  "unknown": [], "unavailable": [], "served": {"v1": ["ConfigMap"]}, "existing": {}, "objects": {}
}
"""

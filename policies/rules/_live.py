"""Turns what a cluster objects to into findings."""

from collections.abc import Iterator

from policies.model.live import Hearing, Objection, in_words
from policies.model.repository import Model
from policies.model.source import Location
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
_ADVICE = "Change {field} as the warning says. The cluster takes it as it is."
_VALIDATORS = ("api", "validation", "deployer")


def objected(model: Model, is_validation: bool) -> Iterator[Finding]:
    """Where several environments were asked, each finding names those that it is for."""
    environments: dict[Finding, list[Location]] = {}
    for hearing in model.hearings:
        spec = hearing.destination.environment.spec
        places = [spec.at.labelled(f"in {spec.name}")] if spec and len(model.hearings) > 1 else []
        for finding in _findings(hearing, is_validation):
            environments.setdefault(finding, []).extend(places)
    return (one._replace(locations=(*one.locations, *dict.fromkeys(own))) for one, own in environments.items())


def _findings(hearing: Hearing, is_validation: bool) -> Iterator[Finding]:
    of_namespaces: dict[tuple[str, bool], list[Submission]] = {}
    for answer in hearing.answers:
        for objection in (one for one in answer.objections if (one.by in _VALIDATORS) == is_validation):
            if objection.name.startswith("Namespace/"):
                of_namespaces.setdefault((objection.name, objection.by == "reference"), []).append(answer.submission)
            else:
                yield _finding(answer.submission, objection)
    spec = hearing.destination.environment.spec
    for (subject, is_missing), submissions in of_namespaces.items():
        places = [spec.namespace.at] if spec and spec.namespace and subject.endswith(f"/{spec.namespace.text}") else []
        places += (one.written(("metadata", "namespace")).at for one in submissions[:3])
        if is_missing:
            cause, fix = f"the cluster has no {subject} and the deploy does not create it", _FIXES["reference"]
        else:
            cause, fix = f"{subject} is being deleted", "Wait until it is gone, and create it again."
        yield Finding(f"{cause}, so what goes there is refused", fix.format(name=subject), subject, tuple(places))


def _finding(submission: Submission, objection: Objection) -> Finding:
    what = in_words([submission])
    verb = "warns of" if objection.is_warning else "refuses" if objection.is_sure else "may refuse"
    doubt = "" if objection.is_sure else " (it was sent without some of the deploy's values)"
    start = what if objection.by == "deployer" else f"the cluster {verb} {what}{doubt}:"
    if objection.path:
        node = submission.written(objection.path)
        at = node.key_at if "unknown field" in objection.message else node.at
    else:
        at = (submission.written() if submission.template else submission.written(("metadata", "name"))).at
    field = f"`{field_name((*submission.template, *objection.path))}`" if objection.path else "it"
    is_advice = objection.is_warning and objection.by == "validation"
    return Finding(
        f"{start} {objection.message}",
        objection.fix or (_ADVICE if is_advice else _FIXES[objection.by]).format(field=field, name=objection.name),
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

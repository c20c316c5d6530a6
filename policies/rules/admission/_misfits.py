"""What decoding refused, as findings."""

from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.submission import Destination, Problem, Submission
from policies.rule import Finding, Gap
from policies.rules.admission._problems import findings


def misfit_findings(model: Model, kind: str) -> Iterator[Finding | Gap]:
    for destination in model.destinations:
        for submission in destination.submissions:
            # A custom workload's CRD often leaves its template open, and then only its Pod is refused.
            for one in (submission, submission.pod) if submission.pod else (submission,):
                if one.misfits:
                    own = [_weighed(destination, one, misfit) for misfit in one.misfits if misfit.kind == kind]
                    yield from findings(destination, one._replace(misfits=own), own)


def _weighed(destination: Destination, submission: Submission, misfit: Problem) -> Problem:
    """A warning, if something that the gate cannot see may well mend it."""
    if misfit.rests_on_absence and submission.schema == "custom" and _has_mutating_webhook(destination, submission):
        return misfit._replace(message=f"{misfit.message}, unless its mutating webhook fills that in", is_warning=True)
    if misfit.kind == "unknown-field" and _feeds_a_bundle(destination, submission):
        return misfit._replace(message=f"{misfit.message}, unless this only goes into an OLM bundle", is_warning=True)
    if misfit.kind == "unknown-field" and _is_from_openshift(destination, submission):
        return misfit._replace(message=f"{misfit.message}, as OpenShift's `oc` is", is_warning=True)
    return misfit


def _is_from_openshift(destination: Destination, submission: Submission) -> bool:
    metadata = submission.source.node["metadata"]
    keys = (str(key) for part in ("annotations", "labels") for key, _ in metadata[part].items())
    return not destination.environment.is_deployed and any("openshift.io/" in key for key in keys)


def _feeds_a_bundle(destination: Destination, submission: Submission) -> bool:
    """operator-sdk folds the webhooks beside a ClusterServiceVersion into it, and no server sees them as written."""
    is_beside = submission.kind.endswith("WebhookConfiguration") and "ClusterServiceVersion" in destination.standing
    return is_beside and not destination.environment.is_deployed


def _has_mutating_webhook(destination: Destination, submission: Submission) -> bool:
    configurations = destination.standing.get("MutatingWebhookConfiguration", ())
    rules = (rule for one in configurations for webhook in one.node["webhooks"] for rule in webhook["rules"])
    return any(group.text == submission.group for rule in rules for group in rule["apiGroups"])

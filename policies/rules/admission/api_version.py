from collections.abc import Iterator

from policies.apiserver.schemas import table
from policies.apiserver.schemas.audience import OPENSHIFT_KINDS, is_unservable
from policies.model.kubernetes import KubeObject
from policies.model.repository import Model
from policies.model.submission import Destination, Problem, Submission
from policies.rule import Example, Finding, Gap, Rule
from policies.rules.admission._problems import findings

# Each of these has a controller install more, which may bring CRDs.
_INSTALLERS = ("HelmRelease", "HelmChart", "Application", "ApplicationSet", "Kustomization", "Subscription", "Provider")


def check(model: Model) -> Iterator[Finding | Gap]:
    unchecked: dict[tuple[str, str], Gap] = {}
    for destination in model.destinations:
        cluster = destination.cluster
        if table.is_beyond_table(cluster.minors):
            why = "the gate has schemas for Kubernetes 1.29 to 1.37 and used the nearest, so unknown names only warn"
            yield Gap("the pinned Kubernetes version", why, cluster.version_at.path if cluster.version_at else "")
        yield from _unservable(destination)
        doubtful: dict[tuple[str, str], bool] = {}
        for submission in destination.submissions:
            pair = (submission.api_version, submission.kind)
            if misfits := [misfit for misfit in submission.misfits if misfit.kind == "api-version"]:
                if pair not in doubtful:
                    doubtful[pair] = _may_be_taken(destination, submission)
                misfits = [misfit._replace(is_warning=misfit.is_warning or doubtful[pair]) for misfit in misfits]
                yield from findings(destination, submission._replace(misfits=misfits), misfits)
            elif submission.schema == "none" and pair not in unchecked:
                unchecked[pair] = _gap(destination, submission)
    yield from unchecked.values()


def _unservable(destination: Destination) -> Iterator[Finding | Gap]:
    """Lying about, such a file is another tool's. Handed to a cluster, it is a custom resource with a slip in it."""
    objects = destination.environment.objects
    if len(objects) == len(destination.submissions) or not destination.environment.is_deployed:
        return
    message = "names neither a built-in group nor one with a dot, as a CRD's has, so kubectl finds no such resource"
    misfit = Problem(("apiVersion",), message, "Write the whole group, as in `cert-manager.io/v1`.", "api-version")
    for one in objects:
        if one.name and is_unservable(one.api_version, one.kind) and one.group != "skaffold":
            submission = Submission(one, one.api_version, one.kind, one.name, one.namespace, {}, "none", [misfit])
            yield from findings(destination, submission, [misfit])


def _may_be_taken(destination: Destination, submission: Submission) -> bool:
    """For all that the cluster does not serve it now."""
    objects, served = destination.environment.objects, destination.cluster.served
    if submission.api_version == "v1" and submission.kind.endswith(("Role", "RoleBinding")):
        return any(map(_is_openshifts, objects))
    is_custom = "." in submission.group and submission.group not in table.groups()
    if not is_custom or served is None or (submission.api_version, submission.kind) in destination.resources:
        return False
    return any(one.kind in _INSTALLERS and (one.api_version, one.kind) in served for one in objects)


def _is_openshifts(one: KubeObject) -> bool:
    return one.group.endswith(".openshift.io") or (one.api_version == "v1" and one.kind in OPENSHIFT_KINDS)


def _gap(destination: Destination, submission: Submission) -> Gap:
    if ("apiVersion",) in submission.unknown or ("kind",) in submission.unknown:
        why = "the deploy fills in what they are"
    elif (submission.api_version, submission.kind) in destination.resources:
        why = "their CRD has no schema that the server would take"
    elif submission.group in table.groups() or "." not in submission.group:
        why = "the gate has no schema for them"
    else:
        why = "no CRD for them was found; name one in `policy.admission`, or take a `gate snapshot`"
    what = f"the fields of {submission.kind} objects ({submission.api_version})"
    return Gap(what, why, submission.source.node.at.path)


_BUDGET = """kind: PodDisruptionBudget
metadata: {name: orders}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: orders}}
"""

RULE = Rule(
    id="admission/api-version",
    severity="error",
    summary="An apiVersion or kind that the cluster does not serve",
    explanation="The API version was removed, does not exist yet on the pinned version, or is not one that the kind's "
    "CRD serves; or the kind is misspelt or in the wrong group. A deprecated version, and an alpha or beta one that is "
    "off by default, are warnings. With a snapshot or `--live`, what the cluster lists decides.",
    example=Example("k8s/budget.yaml", f"apiVersion: policy/v1beta1\n{_BUDGET}", f"apiVersion: policy/v1\n{_BUDGET}"),
    check=check,
)

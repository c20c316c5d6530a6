from collections.abc import Iterator
from typing import NamedTuple

from policies.apiserver.pods import containers_of
from policies.apiserver.quantity import NANOS, spelt_like
from policies.apiserver.usage import Amounts, amounts, pod_resources
from policies.model.kubernetes import KubeObject
from policies.model.node import Path
from policies.model.repository import Model
from policies.model.source import Location
from policies.model.submission import Destination, Object, Submission
from policies.rule import Example, Finding, Gap, Rule, example_pod
from policies.rules.policy._refusals import apart, is_undecided, predicted, refused, undecided, unplaced

_CLAIM = "PersistentVolumeClaim"


class _Asker(NamedTuple):
    """A container, a Pod or a claim: what a LimitRange's `type` names."""

    type: str
    name: str
    path: Path  # of its `resources`
    requests: Amounts
    limits: Amounts


class _Breach(NamedTuple):
    message: str
    side: str
    resource: str
    bound: str  # the LimitRange's key


def check(model: Model) -> Iterator[Finding | Gap]:
    yield from apart(model, "LimitRange")
    for destination in (one for one in model.destinations if "LimitRange" in one.standing):
        yield from unplaced(destination, "LimitRange")
        for submission in destination.judged():
            for limit_range in destination.standing_in("LimitRange", submission.namespace):
                yield from _judged(destination, submission, limit_range)


def _judged(destination: Destination, submission: Submission, limit_range: KubeObject) -> Iterator[Finding | Gap]:
    items = destination.stored(limit_range).get("spec", {}).get("limits", ())
    for asker in _askers(submission):
        for index, item in ((index, item) for index, item in enumerate(items) if item.get("type") == asker.type):
            if is_undecided(destination, submission, [asker.path]):
                yield undecided(submission, limit_range.subject)
                continue
            # Of the breaches for one resource, the first that is written is the cause of the others.
            breaches = [*_bounds(asker, item), *_defaults(asker, item, submission)]
            breaches.sort(key=lambda one: not submission.written((*asker.path, one.side, one.resource)))
            for breach in {one.resource: one for one in reversed(breaches)}.values():
                bound = limit_range.node["spec"]["limits"][index][breach.bound][breach.resource]
                yield _finding(submission, limit_range, asker, breach, bound.at)


def _finding(submission: Submission, limit_range: KubeObject, asker: _Asker, breach: _Breach, at: Location) -> Finding:
    is_of_claims = submission.kind == "StatefulSet"
    start = f"{submission.subject} will be accepted, and its claims refused by" if is_of_claims else refused(submission)
    return Finding(
        f"{start} {limit_range.subject}: {asker.name} {breach.message}",
        f"Set `resources.{breach.side}.{breach.resource}` to a value that the LimitRange allows.",
        submission.subject,
        (submission.written((*asker.path, breach.side, breach.resource)).at, at.labelled("the range")),
        about=None if is_of_claims else predicted(submission),  # a prediction is of an object or its Pods
    )


def _askers(submission: Submission) -> Iterator[_Asker]:
    def asker(type: str, name: str, path: Path, holder: Object) -> _Asker:
        sides = (amounts(holder.get("resources", {}).get(side, {})) for side in ("requests", "limits"))
        return _Asker(type, name, (*path, "resources"), *sides)

    kind, spec = (submission.group, submission.kind), submission.value.get("spec", {})
    if kind == ("", "Pod"):
        for at, container in containers_of(spec):
            yield asker("Container", f"the container `{container.get('name')}`", at, container)
        totals = pod_resources(spec, "requests"), pod_resources(spec, "limits")
        yield _Asker("Pod", "the Pod as a whole", ("spec", "containers", 0, "resources"), *totals)
    elif kind == ("", _CLAIM):
        yield asker(_CLAIM, "it", ("spec",), spec)
    elif kind == ("apps", "StatefulSet"):
        for index, claim in enumerate(spec.get("volumeClaimTemplates", ())):
            name = f"the claim `{claim.get('metadata', {}).get('name')}`"
            yield asker(_CLAIM, name, ("spec", "volumeClaimTemplates", index, "spec"), claim.get("spec", {}))


def _bounds(asker: _Asker, item: Object) -> Iterator[_Breach]:
    # A claim's limits are not looked at.
    sides = {"requests": asker.requests} | ({} if asker.type == _CLAIM else {"limits": asker.limits})
    for bound, word, needed in (("min", "minimum", "requests"), ("max", "maximum", [*sides][-1])):
        for name, edge in amounts(item.get(bound, {})).items():
            text = item[bound][name]
            if name not in sides[needed]:
                yield _Breach(f"has no `{needed}.{name}`, which a {word} of {text} needs", needed, name, bound)
            for side, stated in sides.items():
                if name in stated and (stated[name] < edge if bound == "min" else stated[name] > edge):
                    message = f"has `{side}.{name}` of {spelt_like(stated[name], text)}, and the {word} is {text}"
                    yield _Breach(message, side, name, bound)
    for name, ratio in amounts(item.get("maxLimitRequestRatio", {})).items() if "limits" in sides else ():
        request, limit, text = asker.requests[name], asker.limits[name], f"{ratio / NANOS:g}"
        if not request or not limit or limit * NANOS > ratio * request:
            message = f"must have a `{name}` request, and a limit of at most {text} times that"
            yield _Breach(message, "limits" if request else "requests", name, "maxLimitRequestRatio")


def _defaults(asker: _Asker, item: Object, submission: Submission) -> Iterator[_Breach]:
    """A request that is valid as written, and above the limit that the namespace fills in."""
    for name, text in item.get("default", {}).items():
        if asker.requests[name] > asker.limits[name] and not submission.written((*asker.path, "limits", name)):
            request = spelt_like(asker.requests[name], text)
            yield _Breach(
                f"requests {request} of `{name}`, above the default limit of {text}", "limits", name, "default"
            )


_POD = example_pod("image: web:1, resources: {requests: {memory: %s}}")
_RANGE = """\
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits: [{type: Container, default: {memory: 512Mi}}]
"""

RULE = Rule(
    id="policy/limit-range",
    severity="error",
    summary="A container, a Pod or a claim outside a LimitRange",
    explanation="The namespace's defaults are filled in first, so a request with no limit is refused when it is above "
    "the default limit. A workload is accepted all the same, and only its Pods are refused.",
    example=Example("k8s/web.yaml", _POD % "1Gi", _POD % "256Mi", {"k8s/range.yaml": _RANGE}),
    check=check,
)

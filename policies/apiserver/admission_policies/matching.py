"""Whether a policy's `matchConstraints`, or a binding's `matchResources`, takes a request."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from policies.apiserver.admission_policies.policy import BINDING, GROUP, POLICY
from policies.apiserver.admission_policies.request import NO_NAMESPACE, Request
from policies.apiserver.cel.outcomes import Unknown
from policies.apiserver.nested import as_mapping, at
from policies.apiserver.schemas.defaults import NAME_LABEL
from policies.apiserver.schemas.table import versions_of
from policies.model.selectors import meets
from policies.model.submission import Object, Submission

_EXEMPT = {
    GROUP: (POLICY, BINDING, "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"),
    "authentication.k8s.io": ("SelfSubjectReview", "TokenReview"),
    "authorization.k8s.io": (
        "LocalSubjectAccessReview",
        "SelfSubjectAccessReview",
        "SelfSubjectRulesReview",
        "SubjectAccessReview",
    ),
}


class Match(NamedTuple):
    version: str  # the one in which the policy is shown the object
    doubt: str = ""  # it may not match after all


def is_exempt(submission: Submission) -> bool:
    return submission.kind in _EXEMPT.get(submission.group, ())


def may_take(criteria: Object, request: Request) -> bool:
    """By the kind alone."""
    return any(_takes_resource(rule, request) for rule in criteria["resourceRules"])


class Matcher:
    """Most criteria answer alike for all objects of one kind in one namespace, and are asked once."""

    def __init__(self, criteria: Object) -> None:
        rules = (*criteria.get("resourceRules", ()), *criteria.get("excludeResourceRules", ()))
        self._is_particular = criteria.get("objectSelector") or any(rule.get("resourceNames") for rule in rules)
        self._criteria = criteria
        self._answers: dict[tuple[str, ...], Match | None] = {}

    def match(self, request: Request, operation: str) -> Match | None:
        key = (request.submission.api_version, request.submission.kind, request.namespace, operation)
        if self._is_particular or request.is_namespace or key not in self._answers:
            self._answers[key] = match(self._criteria, request, operation)
        return self._answers[key]


def match(criteria: Object, request: Request, operation: str) -> Match | None:
    excluded = _by_rules(criteria, "excludeResourceRules", request, operation)
    if excluded and not excluded.doubt:
        return None
    has_rules = criteria.get("resourceRules")
    if not (found := _by_rules(criteria, "resourceRules", request, operation) if has_rules else Match(request.version)):
        return None
    answers = [*_namespace_answers(criteria.get("namespaceSelector"), request)]
    if selector := criteria.get("objectSelector"):
        answers += _answers(selector, request.object["metadata"].get("labels"))
    if False in answers:
        return None
    doubts = (found.doubt, excluded and excluded.doubt, *(one.why for one in answers if isinstance(one, Unknown)))
    return found._replace(doubt=next(filter(None, doubts), ""))


def _by_rules(criteria: Object, key: str, request: Request, operation: str) -> Match | None:
    rules = [
        rule
        for rule in criteria.get(key, ())
        if _is_listed(operation, rule.get("operations")) and _takes_resource(rule, request)
    ]
    found = [(rule, Match(request.version)) for rule in rules if _is_listed(request.version, rule.get("apiVersions"))]
    if criteria.get("matchPolicy") != "Exact":
        others = ((rule, version) for rule in rules for version in rule.get("apiVersions", ()))
        found += ((rule, other) for rule, version in others if (other := _equivalent(request, version)))
    for rule, matched in found:
        if not (names := rule.get("resourceNames")):
            return matched
        if isinstance(name := request.object["metadata"]["name"], Unknown):
            return matched._replace(doubt=name.why)
        if name in names:
            return matched
    return None


def _is_listed(value: str, listed: list[str] | None) -> bool:
    return listed is not None and (value in listed or "*" in listed)


def _takes_resource(rule: Object, request: Request) -> bool:
    """`pods/*` takes Pods too, and `pods/status` does not."""
    resources = [name.removesuffix("/*") for name in rule.get("resources", ())]
    return (
        _is_listed(request.submission.group, rule.get("apiGroups"))
        and _is_listed(request.plural, resources)
        and rule.get("scope", "*") in ("*", "Namespaced" if request.is_namespaced else "Cluster")
    )


def _equivalent(request: Request, version: str) -> Match | None:
    """Another version of the same resource, if the cluster has it."""
    submission = request.submission
    api_version, served = f"{submission.group}/{version}", request.destination.cluster.served
    if version in (request.version, "*"):
        return None
    if submission.schema == "custom":
        return Match(version) if any(at(one, "name") == version for one in request.definition["versions"]) else None
    if served is not None:
        return Match(version) if (api_version, submission.kind) in served else None
    if submission.schema == "none":
        return Match(version, f"it is for `{api_version}`, and no CRD says whether the cluster has that version")
    kind = versions_of(submission.kind).get(api_version)
    is_served = kind and not kind.off and kind.minors[-1] >= request.destination.cluster.minors[-1]
    return Match(version) if is_served else None


def _namespace_answers(selector: Object | None, request: Request) -> Iterator[bool | Unknown]:
    if not selector or not (request.is_namespaced or request.is_namespace):
        return
    labels: Any = request.object if request.is_namespace else request.namespace_object
    for key in ("metadata", "labels"):
        labels = labels.known.get(key, labels) if isinstance(labels, Unknown) else labels.get(key)
    yield from _answers(selector, labels)


def _answers(selector: Object, labels: Any) -> Iterator[bool | Unknown]:
    """One for each of the selector's terms."""
    equal = ({"key": key, "operator": "In", "values": [one]} for key, one in selector.get("matchLabels", {}).items())
    known = labels.known if isinstance(labels, Unknown) else as_mapping(labels)
    for term in (*equal, *selector.get("matchExpressions", ())):
        key = term.get("key", "")
        if labels is NO_NAMESPACE and key == NAME_LABEL and all(map(_is_system, term.get("values", ()))):
            # What is meant for one of Kubernetes' own namespaces says so.
            yield term.get("operator") in ("NotIn", "Exists")
        elif isinstance(labels, Unknown) and key not in known:
            yield labels
        elif isinstance(known.get(key), Unknown) and term.get("values"):
            yield known[key]
        else:
            yield meets(term, known)


def _is_system(namespace: str) -> bool:
    return namespace.startswith("kube-")

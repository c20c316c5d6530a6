"""Webhook configurations, and admission policies apart from their expressions."""

from collections.abc import Iterator, Sequence

from policies.apiserver.validation.checks import (
    PORT,
    all_of,
    at_least_one,
    between,
    each,
    exactly_one,
    fields,
    needed,
    one_of,
)
from policies.apiserver.validation.formats import (
    NOT_EMPTY,
    PATH_SEGMENT,
    QUALIFIED,
    RFC_1035_LABEL,
    SUBDOMAIN,
    SUBDOMAIN_PATTERN,
    any_case,
    shaped,
)
from policies.apiserver.validation.labels import SELECTOR
from policies.model.submission import Problem


def _star_stands_alone(values: Sequence[str]) -> Iterator[Problem]:
    if "*" in values and len(values) > 1:
        yield Problem((), "may hold nothing beside `*`", "Keep `*`, or the others.")


def _resources_do_not_overlap(resources: Sequence[str]) -> Iterator[Problem]:
    names = [name for name in resources if name]
    whole = [name for name in names if "/" not in name]
    # The server remembers only the last name without a subresource.
    overlaps = ("*/*" in names and len(resources) > 1) or ("*" in whole and whole[-1] != "*")
    for index, name in enumerate(names):
        resource, slash, part = name.partition("/")
        overlaps = overlaps or bool(slash and {f"{resource}/*", f"*/{part}"} & {*names[:index]})
    if overlaps:
        yield Problem((), "names a resource that one of its wildcards covers", "Remove that name.", others=((),))


def _knows_a_review(versions: Sequence[str]) -> Iterator[Problem]:
    if "v1" not in versions and "v1beta1" not in versions:
        yield Problem((), "must hold `v1` or `v1beta1`", "Add `v1`.", others=((),))


def _denies_or_warns(actions: Sequence[str]) -> Iterator[Problem]:
    if "Deny" in actions and "Warn" in actions:
        yield Problem((), "may not hold both `Deny` and `Warn`", "Keep one of the two.")


_RULE = fields(
    operations=needed(all_of(each(one_of("CREATE UPDATE DELETE CONNECT *")), _star_stands_alone)),
    apiGroups=needed(_star_stands_alone),
    apiVersions=needed(all_of(each(NOT_EMPTY), _star_stands_alone)),
    resources=needed(all_of(each(NOT_EMPTY), _resources_do_not_overlap)),
    scope=one_of("Cluster Namespaced *"),
    resourceNames=each(PATH_SEGMENT, unique=""),
)
_FAILURE_POLICY = one_of("Fail Ignore")
_MATCHING = fields(matchPolicy=one_of("Equivalent Exact"), namespaceSelector=SELECTOR, objectSelector=SELECTOR)
_CONDITIONS = each(fields(name=needed(QUALIFIED), expression=needed()), unique="name", at_most=64)
_URL = shaped(
    r"(?i:https)://[^/@?#\s]+(?:/[^?#\x00-\x1f]*)?\??#?", "an `https://` URL with no login, query or fragment"
)
CLIENT = fields(
    exactly_one("service url"),
    # Its query may hold a token.
    url=lambda url: [problem._replace(message=problem.message.partition(", and is")[0]) for problem in _URL(url)],
    service=fields(
        name=needed(),
        namespace=needed(),
        port=PORT,
        path=shaped(rf"(?:/{SUBDOMAIN_PATTERN})*/?", "a path of lower-case names, as `/validate-pods`"),
    ),
)
_WEBHOOK = fields(
    _MATCHING,
    name=needed(all_of(SUBDOMAIN, shaped(r".*\..*\..*", "a name of at least three parts, as `pods.example.com`"))),
    clientConfig=needed(CLIENT),
    rules=each(_RULE),
    failurePolicy=_FAILURE_POLICY,
    sideEffects=needed(one_of("None NoneOnDryRun")),
    timeoutSeconds=between(1, 30),
    admissionReviewVersions=needed(all_of(each(RFC_1035_LABEL, unique=""), _knows_a_review), "`[v1]`"),
    reinvocationPolicy=one_of("Never IfNeeded"),
    matchConditions=_CONDITIONS,
)
_WEBHOOKS = fields(webhooks=each(_WEBHOOK, unique="name"))
_RESOURCES = fields(_MATCHING, resourceRules=each(_RULE), excludeResourceRules=each(_RULE))
_VALIDATION = fields(
    expression=needed(),
    message=shaped(r"\s*\S[^\n]*\s*", "one line of text"),
    reason=one_of("Forbidden Invalid RequestEntityTooLarge Unauthorized"),
)
_POLICY = fields(
    at_least_one("validations auditAnnotations"),
    failurePolicy=_FAILURE_POLICY,
    paramKind=fields(
        apiVersion=needed(
            shaped(r"(?:[-.a-z0-9]+/)?[a-z](?:[-a-z0-9]*[a-z0-9])?", "a version, as `v1` or `example.com/v1`")
        ),
        kind=needed(any_case(RFC_1035_LABEL)),
    ),
    matchConstraints=needed(fields(_RESOURCES, resourceRules=needed())),
    matchConditions=_CONDITIONS,
    variables=each(fields(name=needed(shaped("[_a-zA-Z][_a-zA-Z0-9]*", "a CEL identifier")), expression=needed())),
    validations=each(_VALIDATION),
    auditAnnotations=each(fields(key=needed(QUALIFIED), valueExpression=needed()), unique="key", at_most=20),
)
_BINDING = fields(
    policyName=needed(SUBDOMAIN),
    paramRef=fields(
        exactly_one("name selector"),
        name=PATH_SEGMENT,
        selector=SELECTOR,
        parameterNotFoundAction=needed(one_of("Deny Allow")),
    ),
    matchResources=_RESOURCES,
    validationActions=needed(all_of(each(one_of("Deny Warn Audit"), unique=""), _denies_or_warns), "`[Deny]`"),
)

KINDS = {
    "ValidatingWebhookConfiguration": _WEBHOOKS,
    "MutatingWebhookConfiguration": _WEBHOOKS,
    "ValidatingAdmissionPolicy": fields(spec=needed(_POLICY)),
    "ValidatingAdmissionPolicyBinding": fields(spec=needed(_BINDING)),
}

"""Autoscalers and disruption budgets."""

from collections.abc import Iterator

from policies.apiserver.validation.checks import (
    POSITIVE,
    Check,
    at_least_one,
    at_most_one,
    before,
    between,
    each,
    entries,
    exactly_one,
    fields,
    needed,
    needed_with,
    not_above,
    on,
    one_of,
    since,
    with_gate,
)
from policies.apiserver.validation.formats import DNS_LABEL, PATH_SEGMENT, count_or_share, shaped
from policies.apiserver.validation.labels import SELECTOR
from policies.apiserver.validation.resources import CONTAINER_RESOURCE, not_negative, positive
from policies.model.submission import Object, Problem

_SOURCES = {
    "Resource": "resource",
    "ContainerResource": "containerResource",
    "Pods": "pods",
    "Object": "object",
    "External": "external",
}
_GROUP_VERSION = shaped("[^/]*/?[^/]*", "a group and a version, as `apps/v1`")
_WITH_GROUP = needed(shaped("[^/]+/[^/]*", "a group and a version, as `apps/v1`"), "the target's, such as `apps/v1`")


def _target(amounts: Check) -> Check:
    return fields(
        amounts,
        type=needed(one_of("Utilization AverageValue Value")),
        value=positive,
        averageValue=positive,
        averageUtilization=POSITIVE,
    )


def _target_has_group(target: Object) -> Iterator[Problem]:
    is_core = target.get("kind") == "ReplicationController"
    yield from fields(apiVersion=_GROUP_VERSION if is_core else _WITH_GROUP)(target)


def _least_replicas(spec: Object) -> Iterator[Problem]:
    if (least := spec.get("minReplicas", 1)) < 1:
        can_wake = any(metric.get("type") in ("Object", "External") for _, metric in entries(spec, "metrics"))
        minors = before(37) if can_wake and not least else None
        yield Problem(("minReplicas",), f"must be at least 1, and is {least}", "Make it at least 1.", minors=minors)


_REFERENCE = fields(kind=needed(PATH_SEGMENT), name=needed(PATH_SEGMENT))
_METRIC_NAME = needed(fields(name=needed(PATH_SEGMENT)))
_OF_RESOURCE = needed(_target(exactly_one("averageUtilization averageValue")))
_METRIC = fields(
    *(needed_with(key, "type", kind) for kind, key in _SOURCES.items()),
    at_most_one(" ".join(_SOURCES.values())),
    type=needed(one_of(" ".join(_SOURCES))),
    resource=fields(name=needed(), target=_OF_RESOURCE),
    containerResource=fields(name=needed(CONTAINER_RESOURCE), container=needed(DNS_LABEL), target=_OF_RESOURCE),
    pods=fields(metric=_METRIC_NAME, target=needed(_target(fields(averageValue=needed())))),
    object=fields(
        describedObject=needed(fields(_REFERENCE, apiVersion=on(since(34), _GROUP_VERSION))),
        metric=_METRIC_NAME,
        target=needed(_target(at_least_one("value averageValue"))),
    ),
    external=fields(metric=_METRIC_NAME, target=needed(_target(exactly_one("value averageValue")))),
)
_STEP = fields(type=needed(one_of("Pods Percent")), value=needed(POSITIVE), periodSeconds=needed(between(1, 1800)))
_RULES = fields(
    stabilizationWindowSeconds=between(0, 3600),
    selectPolicy=one_of("Max Min Disabled"),
    policies=needed(each(_STEP)),
    tolerance=on(with_gate("HPAConfigurableTolerance"), not_negative),
)
_AUTOSCALER = fields(
    _least_replicas,
    not_above("minReplicas", "maxReplicas"),
    scaleTargetRef=needed(fields(_REFERENCE, on(since(34), _target_has_group))),
    maxReplicas=needed(POSITIVE),
    targetCPUUtilizationPercentage=POSITIVE,
    metrics=each(_METRIC),
    behavior=fields(scaleUp=_RULES, scaleDown=_RULES),
)
_BUDGET = fields(
    at_most_one("minAvailable maxUnavailable"),
    minAvailable=count_or_share,
    maxUnavailable=count_or_share,
    selector=SELECTOR,
    unhealthyPodEvictionPolicy=one_of("IfHealthyBudget AlwaysAllow"),
)

KINDS = {"HorizontalPodAutoscaler": fields(spec=needed(_AUTOSCALER)), "PodDisruptionBudget": fields(spec=_BUDGET)}

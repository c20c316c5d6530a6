"""The workloads that keep their Pods running."""

from collections.abc import Iterator

from policies.apiserver.validation.checks import (
    NOT_NEGATIVE,
    Check,
    all_of,
    fields,
    forbidden,
    needed,
    on,
    one_of,
    only_with,
    since,
    when,
)
from policies.apiserver.validation.formats import amount_of, count_or_percent, count_or_share
from policies.apiserver.validation.labels import SELECTOR, selects_something, selects_template, unmatched
from policies.apiserver.validation.pods import TEMPLATE, TEMPLATE_METADATA
from policies.model.submission import Object, Problem

_KEEPS_RUNNING = fields(
    spec=fields(
        restartPolicy=one_of("Always"),
        activeDeadlineSeconds=forbidden("on Pods that are kept running", "Remove it, or use a Job."),
    )
)
_TEMPLATE = needed(all_of(_KEEPS_RUNNING, TEMPLATE))
_SELECTING = fields(
    selects_template,
    selector=needed(all_of(SELECTOR, selects_something), "`matchLabels` with the labels of the Pod template"),
    replicas=NOT_NEGATIVE,
    minReadySeconds=NOT_NEGATIVE,
)


def _can_move(update: Object) -> Iterator[Problem]:
    if amount_of(update.get("maxUnavailable")) == 0 == amount_of(update.get("maxSurge")):
        message = "may not be 0 while `maxSurge` is 0, since no Pod could be replaced"
        yield Problem(("maxUnavailable",), message, "Raise one of the two.", others=(("maxSurge",),))


def _moves_one_way(update: Object) -> Iterator[Problem]:
    if amount_of(update.get("maxUnavailable")) and amount_of(update.get("maxSurge")):
        message = "must be 0 unless `maxUnavailable` is, which is 1 by default"
        yield Problem(("maxSurge",), message, "Set one of the two to 0.", others=(("maxUnavailable",),))


def _deadline_allows_readiness(spec: Object) -> Iterator[Problem]:
    deadline, ready = spec.get("progressDeadlineSeconds"), spec.get("minReadySeconds", 0)
    if deadline is not None and deadline <= ready:
        message = f"is {deadline}, and must be more than `minReadySeconds`, {ready}"
        yield Problem(("progressDeadlineSeconds",), message, "Raise it.", others=(("minReadySeconds",),) * bool(ready))


def _rolling(other: str, update: Check) -> Check:
    return fields(
        only_with("rollingUpdate", "type", "RollingUpdate"), type=one_of(f"RollingUpdate {other}"), rollingUpdate=update
    )


_RETENTION = one_of("Retain Delete")
_DEPLOYMENT = fields(
    _SELECTING,
    _deadline_allows_readiness,
    template=_TEMPLATE,
    revisionHistoryLimit=NOT_NEGATIVE,
    strategy=_rolling("Recreate", fields(_can_move, maxUnavailable=count_or_share, maxSurge=count_or_percent)),
)
_DAEMON_UPDATE = fields(_can_move, _moves_one_way, maxUnavailable=count_or_share, maxSurge=count_or_share)
_DAEMON_SET = fields(
    _SELECTING,
    template=_TEMPLATE,
    revisionHistoryLimit=NOT_NEGATIVE,
    updateStrategy=fields(
        when("type", ("RollingUpdate",), fields(rollingUpdate=_DAEMON_UPDATE)), type=one_of("RollingUpdate OnDelete")
    ),
)
# The rest of its templates is checked by some versions only: see `stateful`.
_STATEFUL_SET = fields(
    _SELECTING,
    template=needed(all_of(_KEEPS_RUNNING, TEMPLATE_METADATA)),
    podManagementPolicy=one_of("OrderedReady Parallel"),
    updateStrategy=_rolling("OnDelete", fields(partition=NOT_NEGATIVE, maxUnavailable=on(since(37), count_or_share))),
    persistentVolumeClaimRetentionPolicy=fields(whenDeleted=_RETENTION, whenScaled=_RETENTION),
    ordinals=fields(start=NOT_NEGATIVE),
)
_CONTROLLER = fields(
    lambda spec: unmatched(spec, spec.get("selector") or {}, ("selector",)),
    selector=needed(),
    template=_TEMPLATE,
    replicas=NOT_NEGATIVE,
    minReadySeconds=NOT_NEGATIVE,
)

KINDS = {
    "Deployment": fields(spec=needed(_DEPLOYMENT)),
    "DaemonSet": fields(spec=needed(_DAEMON_SET)),
    "StatefulSet": fields(spec=needed(_STATEFUL_SET)),
    "ReplicaSet": fields(spec=needed(fields(_SELECTING, template=_TEMPLATE))),
    "ReplicationController": fields(spec=needed(_CONTROLLER)),
}

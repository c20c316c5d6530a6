"""Jobs and CronJobs."""

from collections.abc import Iterable, Iterator

from policies.apiserver.nested import at
from policies.apiserver.schemas.defaults import job_labels
from policies.apiserver.validation.checks import (
    NOT_NEGATIVE,
    all_of,
    at_least_one,
    between,
    containers_in,
    each,
    entries,
    exactly_one,
    fields,
    forbidden,
    needed,
    needed_with,
    needs,
    not_above,
    on,
    one_of,
    only_with,
    unless_empty,
    when,
    with_gate,
)
from policies.apiserver.validation.formats import DNS_LABEL, DOMAIN_PATH, QUALIFIED, shaped, up_to
from policies.apiserver.validation.labels import SELECTOR, selects_template
from policies.apiserver.validation.pods import TEMPLATE
from policies.apiserver.validation.references import undefined
from policies.apiserver.validation.schedules import schedule, time_zone
from policies.model.selectors import selects
from policies.model.submission import Object, Problem
from policies.wording import shown

_RESTART = ("template", "spec", "restartPolicy")
_INDEXES = shaped(r"\+?[0-9]{1,9}(?:-\+?[0-9]{1,9})?(?:,\+?[0-9]{1,9}(?:-\+?[0-9]{1,9})?)*", "a list such as `0,2-4`")


def _does_not_always_restart(policy: str) -> Iterable[Problem]:
    if policy != "Always":
        return one_of("Never OnFailure")(policy)
    message = "must be `Never` or `OnFailure` in a Job, and is `Always`, which is also the default"
    return [Problem((), message, "Set `restartPolicy: Never` in the Pod template.")]


def _failures_are_seen(spec: Object) -> Iterator[Problem]:
    if at(spec, *_RESTART) == "OnFailure" and "podFailurePolicy" in spec:
        message = "must be `Never` in a Job with a `podFailurePolicy`"
        yield Problem(_RESTART, message, "Write `Never`.", others=(("podFailurePolicy",),))


def _exit_codes(rule: Object) -> Iterator[Problem]:
    codes = [code for code in rule.get("values") or () if code is not None]
    if codes != sorted(codes):
        yield Problem(("values",), "must be in rising order", "Sort them.")
    if 0 in codes and rule.get("operator") == "In":
        yield Problem(("values",), "may not hold 0 with the operator `In`", "Remove the 0.")


def _failure_rules(spec: Object) -> Iterator[Problem]:
    pod = at(spec, "template", "spec") or {}
    containers = {one.get("name", ""): ("template", "spec", *path, "name") for path, one in containers_in(pod)}
    for index, rule in entries(spec.get("podFailurePolicy") or {}, "rules"):
        path = ("podFailurePolicy", "rules", index)
        if (name := at(rule, "onExitCodes", "containerName")) is not None and name not in containers:
            yield undefined((*path, "onExitCodes", "containerName"), name, "container", containers, ("template",))
        if rule.get("action") == "FailIndex" and "backoffLimitPerIndex" not in spec:
            message = "may be `FailIndex` only with `backoffLimitPerIndex`"
            yield Problem(
                (*path, "action"), message, "Set that, or use `FailJob`.", others=(("backoffLimitPerIndex",),)
            )
    if "podFailurePolicy" in spec and spec.get("podReplacementPolicy") == "TerminatingOrFailed":
        message = "must be `Failed` in a Job with a `podFailurePolicy`"
        yield Problem(("podReplacementPolicy",), message, "Write `Failed`.", others=(("podFailurePolicy",),))


def _success_rules(spec: Object) -> Iterator[Problem]:
    for index, rule in entries(spec.get("successPolicy") or {}, "rules") if "completions" in spec else ():
        path, most, text = ("successPolicy", "rules", index), spec["completions"], rule.get("succeededIndexes")
        if text == "":
            most = 0
        elif text and not _INDEXES(text):
            spans = [[int(end) for end in span.split("-")] for span in text.split(",")]
            ends = [end for span in spans for end in span]
            if ends != sorted(set(ends)) or ends[-1] >= most:
                message = f"must rise and stay below `completions`, {most}, and is {shown(text)}"
                yield Problem((*path, "succeededIndexes"), message, "Correct the list.", others=(("completions",),))
            most = sum(span[-1] - span[0] + 1 for span in spans)
        if rule.get("succeededCount", 0) > most:
            message = f"is {rule['succeededCount']}, but only {most} can succeed"
            yield Problem((*path, "succeededCount"), message, "Lower it.", others=(("completions",),))


def _many_indexes(spec: Object) -> Iterator[Problem]:
    if spec.get("completions", 0) > 100_000 and "backoffLimitPerIndex" in spec:
        yield from fields(maxFailedIndexes=needed(between(0, 10_000)), parallelism=between(0, 10_000))(spec)


_FAILURE_RULE = fields(
    exactly_one("onExitCodes onPodConditions"),
    action=needed(one_of("FailJob FailIndex Ignore Count")),
    onExitCodes=fields(_exit_codes, operator=needed(one_of("In NotIn")), values=needed(each(unique="", at_most=255))),
    onPodConditions=each(fields(type=needed(QUALIFIED), status=one_of("True False Unknown")), at_most=20),
)
_SUCCESS_RULE = fields(
    lambda rule: () if "succeededIndexes" in rule else at_least_one("succeededIndexes succeededCount")(rule),
    succeededIndexes=unless_empty(_INDEXES),
    succeededCount=NOT_NEGATIVE,
)
_SUCCESS = fields(
    only_with("successPolicy", "completionMode", "Indexed"),
    _success_rules,
    successPolicy=fields(rules=needed(each(_SUCCESS_RULE, at_most=20))),
)
_JOB_SPEC = fields(
    _failures_are_seen,
    _failure_rules,
    _many_indexes,
    on(with_gate("JobSuccessPolicy"), _SUCCESS),
    needed_with("completions", "completionMode", "Indexed"),
    when("completionMode", ("Indexed",), fields(parallelism=between(0, 100_000))),
    only_with("backoffLimitPerIndex", "completionMode", "Indexed"),
    needs("maxFailedIndexes", "backoffLimitPerIndex"),
    not_above("maxFailedIndexes", "completions"),
    template=needed(all_of(fields(spec=fields(restartPolicy=_does_not_always_restart)), TEMPLATE)),
    parallelism=NOT_NEGATIVE,
    completions=NOT_NEGATIVE,
    activeDeadlineSeconds=NOT_NEGATIVE,
    backoffLimit=NOT_NEGATIVE,
    backoffLimitPerIndex=NOT_NEGATIVE,
    maxFailedIndexes=between(0, 100_000),
    ttlSecondsAfterFinished=NOT_NEGATIVE,
    completionMode=one_of("NonIndexed Indexed"),
    podReplacementPolicy=one_of("TerminatingOrFailed Failed"),
    podFailurePolicy=fields(rules=each(_FAILURE_RULE, at_most=20)),
    managedBy=on(with_gate("JobManagedBy"), all_of(up_to(63), DOMAIN_PATH)),
)
_OWN_SELECTOR = fields(spec=fields(selects_template, selector=needed()))


def _selection(job: Object) -> Iterator[Problem]:
    """Unless `manualSelector` is set, the server makes the selector and its labels."""
    spec, name = job.get("spec") or {}, at(job, "metadata", "name")
    if spec.get("manualSelector"):
        yield from _OWN_SELECTOR(job)
        return
    if not name:
        return
    made, fix = job_labels(name), "Remove it, or set `manualSelector: true`."
    if not selects(spec.get("selector"), made):
        message = "is made by the server, and may not be given"
        yield Problem(("spec", "selector"), message, fix, others=(("spec", "manualSelector"),))
    for key, value in (at(spec, "template", "metadata", "labels") or {}).items():
        if key in made and value != made[key]:
            message = "is set by the server, and may not be given another value"
            path = ("spec", "template", "metadata", "labels", key)
            yield Problem(path, message, fix, others=(("metadata", "name"),) if key.endswith("job-name") else ())


def _host_names(job: Object) -> Iterator[Problem]:
    spec, name = job.get("spec") or {}, at(job, "metadata", "name")
    last = spec.get("completions", 0) - 1
    if name and spec.get("completionMode") == "Indexed" and last >= 0 and DNS_LABEL(f"{name}-{last}"):
        message = f"must make a host name when `-{last}` is added: at most 63 characters, and no dot"
        yield Problem(("metadata", "name"), message, "Shorten it, or use dashes.", others=(("spec", "completions"),))


_IN_CRON_JOB = fields(
    _JOB_SPEC,
    selector=forbidden("in a CronJob, whose Jobs each get their own"),
    manualSelector=unless_empty(forbidden("in a CronJob")),
)
_CRON_JOB = fields(
    schedule=needed(schedule),
    timeZone=time_zone,
    concurrencyPolicy=one_of("Allow Forbid Replace"),
    startingDeadlineSeconds=NOT_NEGATIVE,
    successfulJobsHistoryLimit=NOT_NEGATIVE,
    failedJobsHistoryLimit=NOT_NEGATIVE,
    jobTemplate=needed(fields(spec=needed(_IN_CRON_JOB))),
)

KINDS = {
    "Job": fields(_selection, _host_names, spec=needed(fields(_JOB_SPEC, selector=SELECTOR))),
    "CronJob": fields(spec=needed(_CRON_JOB)),
}

import re
from collections.abc import Iterator

from policies.model.delivery import Moment, Rollout
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared
from policies.rules.ci._database_users import uses_database
from policies.rules.ci._deliveries import called, precedes
from policies.rules.ci._jobs import JOB, jobs_after

_NO_IMAGE = "an image that is not there"
_GOES_ON = r"always\(\)|!cancelled\(\)|^always$|success\(\)\|\|failure\(\)|failure\(\)\|\|success\(\)"


def check(model: Model) -> Iterator[Finding]:
    reported = set()
    for rollout in model.deliveries.rollouts:
        deploy = rollout.when
        for earlier, outcome in _needed(model, rollout) if deploy.job.condition or deploy.step.condition else ():
            condition = deploy.step.condition if earlier.job is deploy.job else deploy.job.condition
            if condition and condition.at not in reported and _ignores_failure(condition, deploy, earlier):
                reported.add(condition.at)
                yield Finding(
                    f"{called(deploy)} runs even when {called(earlier)} has failed, and ships {outcome}",
                    "Remove the condition, or make it ask for that one's success.",
                    f"job {deploy.job.id}",
                    (condition.at, deploy.at.labelled("deploys"), earlier.at.labelled("this can fail")),
                    # Many write `when: always` in a rule for `on_success`, and a missing image replaces no pod.
                    "warning" if condition.text == "always" and outcome == _NO_IMAGE else "error",
                )


def _needed(model: Model, rollout: Rollout) -> Iterator[tuple[Moment, str]]:
    """The earlier migrations and pushes that it cannot do without, each with what it then ships."""
    for one in model.deliveries.migrations:
        is_near = precedes(one.when, rollout.when) and shared.is_same_stage(one.when, rollout.when)
        if is_near and uses_database(model, rollout, one) is not False:
            yield one.when, "new code on the old schema"
    new = {one.image for one in rollout.images if shared.is_made_by_this_run(rollout.when, one.image)}
    for push in model.deliveries.pushes:
        if precedes(push.when, rollout.when) and any(image.text in new for image in push.images):
            yield push.when, _NO_IMAGE


def _ignores_failure(condition: Value, deploy: Moment, earlier: Moment) -> bool:
    if earlier.job.is_manual or (deploy.pipeline.occasions and not deploy.pipeline.may_run(deploy.job, earlier.job)):
        return False
    rest, goes_on = re.subn(_GOES_ON, "", re.sub(r"\s", "", condition.text))
    rest = re.sub(r"needs\.[\w-]+\.result!='(?!failure'|success')\w*'", "", rest)  # true of a job that has failed
    if not goes_on or re.search(r"needs(?!\.\w)|steps\b|env\.|success\(|failure\(|job\.status", rest):
        return False
    # Asking about another job is no guard, unless that one comes after the one that fails.
    telling = {
        part.lower() for job in (earlier.job, *jobs_after(deploy.pipeline, earlier.job)) for part in job.id.split("/")
    }
    is_asked_later = any(re.search(r"\.(result|outcome|conclusion)\b", step.reads) for step in deploy.job.steps)
    return telling.isdisjoint(re.findall(r"needs\.([\w-]+)", rest.lower())) and not is_asked_later


_STEPS = JOB + "      - run: alembic upgrade head\n      - run: helm upgrade web oci://registry.example.com/web\n"

RULE = Rule(
    "ci/deploys-regardless",
    "error",
    "A deploy runs even after the migration or the push before it has failed",
    "`if: always()`, `if: ${{ !cancelled() }}` and GitLab's `when: always` take away the wait for success. A condition "
    "that also asks how that job or step went is not reported.",
    Example(".github/workflows/deploy.yml", _STEPS + "        if: always()\n", _STEPS),
    check,
)

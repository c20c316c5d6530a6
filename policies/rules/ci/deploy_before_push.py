from collections.abc import Iterator
from functools import cache

from policies.model.delivery import Push, Rollout, Shipped
from policies.model.repository import Model
from policies.model.symbols import is_same, spelled
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared
from policies.rules.ci._deliveries import parts, precedes


def check(model: Model) -> Iterator[Finding]:
    deliveries, reported = model.deliveries, set[object]()
    restarts = [one.when for one in deliveries.rollouts if one.verb == "restart"]

    @cache
    def may_push(image: str) -> list[Push]:
        return [push for push in deliveries.pushes if any(shared.may_be_image(own.text, image) for own in push.images)]

    for rollout in deliveries.rollouts:
        if rollout.verb != "restart" and any(precedes(rollout.when, restart) for restart in restarts):
            continue
        images = rollout.images if rollout.verb == "restart" else shared.final_images(deliveries, rollout)
        for one in {one.image: one for one in images}.values():
            pushes = may_push(one.image)
            if any(precedes(push.when, rollout.when) for push in pushes):
                continue
            for push in (push for push in pushes if _pushes(push, one) and rollout.job.at not in reported):
                if finding := _judge(model, rollout, one, push):
                    reported.add(rollout.job.at)
                    yield finding


def _pushes(push: Push, one: Shipped) -> bool:
    tag = parts(one.image)[1]
    return any(
        shared.is_same_repository(own.text, one.image) and is_same(parts(own.text)[1], tag) for own in push.images
    )


def _judge(model: Model, rollout: Rollout, one: Shipped, push: Push) -> Finding | None:
    deploy, is_new = rollout.when, shared.is_made_by_this_run(rollout.when, one.image)
    certainty = shared.race(deploy, push.when)
    if deploy.pipeline is not push.when.pipeline:
        waits = any(precedes(wait.when, deploy) for wait in model.deliveries.waits if not wait.target.kind)
        certainty = "" if waits or not (is_new or rollout.verb == "restart") else certainty
        cause, fix = f"`{push.when.pipeline.path}`, which the same event starts,", "Make them jobs of one workflow."
    elif certainty:
        cause, fix = f"the job `{push.job.id}`", f"Add `{push.job.id}` to the `needs` of `{rollout.job.id}`."
    else:
        certainty = "sure" if precedes(deploy, push.when) and (is_new or push.job is rollout.job) else ""
        cause, fix = shared.called(push.when), "Push first."
    if not certainty:
        return None
    outcome = "pods can fail to pull it" if is_new else "pods can start on the previous image"
    is_sure = certainty == "sure" and (is_new or shared.is_floating(parts(one.image)[1]))
    places = (*deploy.places, push.at.labelled("pushes it"))
    return Finding(
        f"`{spelled(one.image)}` is deployed before {cause} has pushed it, so {outcome}",
        fix,
        f"job {rollout.job.id}",
        places if push.job is rollout.job else (rollout.job.at, deploy.at.labelled("deploys it"), places[-1]),
        "error" if is_sure else "warning",
    )


_PUSH = "docker build --push -t example.com/web:$GITHUB_SHA ."
_DEPLOY = "kubectl set image deployment/web web=example.com/web:${{ github.sha }}"

RULE = Rule(
    "ci/deploy-before-push",
    "error",
    "A deploy does not wait for the push of its image",
    "The two may be jobs with no `needs` between them, steps in the wrong order, or workflows that one push starts. "
    "A manual job is not reported.",
    Example(".github/workflows/deploy.yml", shared.script(_DEPLOY, _PUSH), shared.script(_PUSH, _DEPLOY)),
    check,
)

from collections.abc import Iterator

from policies.model.delivery import Deliveries, Rollout, Shipped
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.model.symbols import spelled
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared
from policies.rules.ci._deliveries import may_be, parts, precedes


def check(model: Model) -> Iterator[Finding]:
    deliveries = model.deliveries
    for rollout in (one for one in deliveries.rollouts if one.verb != "other" and not shared.has_failed_edit(one)):
        pushed = [(p, image) for p in deliveries.pushes if precedes(p.when, rollout.when) for image in p.images]
        images = rollout.images if rollout.verb == "restart" else shared.final_images(deliveries, rollout)
        fixed = (one for one in images if one.workload.kind in shared.ROLLING and UNKNOWN not in parts(one.image)[1])
        for one in {one.image: one for one in fixed}.values():
            tag = parts(one.image)[1]
            own = (
                p
                for p, image in pushed
                if shared.is_same_repository(image.text, one.image) and parts(image.text)[1] == tag
            )
            if not (push := next(own, None)) or not (shared.is_floating(tag) or _runs_on_each_commit(rollout)):
                continue
            subject, places = (
                spelled(one.workload.subject),
                (*shared.places_of(rollout, one), push.at.labelled("pushes it")),
            )
            if (
                rollout.verb == "restart"
                and _keeps_cached_image(one)
                and not _is_set_elsewhere(deliveries, rollout, one)
            ):
                yield Finding(
                    f"{subject} is restarted on `{spelled(one.image)}`, which a node that has it does not pull again",
                    "Tag the image with the commit, or set `imagePullPolicy: Always`.",
                    subject,
                    places,
                    "warning",
                )
            elif not rollout.may_differ and not _is_stirred(deliveries, rollout, one):
                yield Finding(
                    f"each run gives {subject} the same `{spelled(one.image)}`, so the old pods stay",
                    "Tag the image with the commit and deploy that tag, or follow with `kubectl rollout restart`.",
                    subject,
                    places,
                    "error" if shared.is_floating(tag) else "warning",
                )


def _runs_on_each_commit(rollout: Rollout) -> bool:
    occasions = rollout.when.pipeline.may_run(rollout.job)
    return any(one.event == "push" and one.ref.startswith("refs/heads/") for one in occasions)


def _keeps_cached_image(one: Shipped) -> bool:
    containers = one.workload.source.containers() if one.workload.source else ()
    policy = next((own["imagePullPolicy"].text for own in containers if own["name"].text == one.container), "")
    return policy == "IfNotPresent" or (not policy and parts(one.image)[1] != "latest")


def _is_set_elsewhere(deliveries: Deliveries, rollout: Rollout, one: Shipped) -> bool:
    """Whether its pipeline also gives the container another image."""
    others = (other for each in deliveries.rollouts if each.job is rollout.job for other in each.images)
    return any(
        other.image != one.image and other.container == one.container and may_be(other.workload, one.workload)
        for other in others
    )


def _is_stirred(deliveries: Deliveries, rollout: Rollout, one: Shipped) -> bool:
    """Whether anything else may replace its pods."""
    metadata = one.workload.source.node["metadata"].value if one.workload.source else ""
    if "keel.sh" in str(metadata) or UNKNOWN in one.workload.name or _is_set_elsewhere(deliveries, rollout, one):
        return True
    near = (other for other in deliveries.rollouts if other.job is rollout.job or precedes(rollout.when, other.when))
    changed = (workload for other in near if other.may_differ for workload in other.workloads)
    deleted = (other.target for other in deliveries.deletions if other.when.pipeline is rollout.when.pipeline)
    unseen = (wait.target for wait in deliveries.waits if not wait.when.command and wait.when.job is rollout.job)
    return any(other.kind == "Pod" or may_be(other, one.workload) for other in (*changed, *deleted, *unseen))


_STEPS = ("docker build --push -t example.com/web:latest .", "kubectl set image deployment/web web=example.com/web")

RULE = Rule(
    "ci/nothing-rolls-out",
    "error",
    "A fixed tag is pushed and deployed again, so the pods are not replaced",
    "Kubernetes replaces pods when their template changes, and `latest` is the same text each time. A restart, a "
    "patch, a deletion, or any other value that is new in each run counts as a change. A fixed version number, and a "
    "restart with `imagePullPolicy: IfNotPresent`, are warnings.",
    Example(
        ".github/workflows/deploy.yml",
        shared.script(*_STEPS),
        shared.script(*_STEPS, "kubectl rollout restart deployment/web"),
    ),
    check,
)

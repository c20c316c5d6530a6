from collections.abc import Iterator, Sequence

from policies.model.delivery import Deliveries, Push, Rollout, Shipped
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Value
from policies.model.symbols import may_equal, spelled
from policies.rule import Example, Finding, Rule
from policies.rules.ci import _deliveries as shared
from policies.rules.ci._deliveries import is_new_each_run, may_be_image, parts, precedes
from policies.wording import some_of

Named = Sequence[tuple[Push, Value]]


def check(model: Model) -> Iterator[Finding]:
    deliveries = model.deliveries
    pushed = [(push, image) for push in deliveries.pushes for image in push.images]
    for rollout in (one for one in deliveries.rollouts if not shared.has_failed_edit(one)):
        # A push out of sight counts only in its own pipeline.
        near = [pair for pair in pushed if pair[1].text != UNKNOWN or pair[0].when.pipeline is rollout.when.pipeline]
        for one in {one.image: one for one in shared.final_images(deliveries, rollout)}.values():
            if not shared.placeholder_of(one.image) and not any(may_be_image(own.text, one.image) for _, own in near):
                finding = _other_tag(deliveries, rollout, one, near) or _never_pushed(deliveries, rollout, one)
                if finding:
                    yield finding if len(near) == len(pushed) else finding._replace(severity="warning")


def _is_of_its_repository(push: Push, image: Value, one: Shipped) -> bool:
    if shared.is_same_repository(image.text, one.image):
        return True
    is_same_build = bool(one.dockerfile) and push.dockerfile is one.dockerfile
    return is_same_build and may_equal(parts(image.text)[0], parts(one.image)[0])


def _namesakes(one: Shipped, pushed: Named) -> Named:
    """Under another name, a mirror may still serve it."""
    alike = [pair for pair in pushed if _may_be_meant(*pair, one)]
    return alike if is_new_each_run(one.image) or all(is_new_each_run(image.text) for _, image in alike) else []


def _is_deployed_elsewhere(deliveries: Deliveries, pushed: Named, by_repository: bool) -> bool:
    """Whether some rollout, with a tag that only the run knows, may take one of these pushes."""
    shipped = {other.image for each in deliveries.rollouts for other in shared.final_images(deliveries, each)}
    return any(
        may_be_image(image.text, other)
        for _, image in pushed
        for other in shipped
        if UNKNOWN in parts(other)[1] and (shared.is_same_repository(image.text, other) or not by_repository)
    )


def _other_tag(deliveries: Deliveries, rollout: Rollout, one: Shipped, pushed: Named) -> Finding | None:
    is_new, (repository, _) = is_new_each_run(one.image), parts(one.image)
    pushed = [pair for pair in pushed if is_new or precedes(pair[0].when, rollout.when)]
    own, namesakes = [pair for pair in pushed if _is_of_its_repository(*pair, one)], _namesakes(one, pushed)
    # ci/unpushable-image reports a push of another tag than was built.
    if (not own and not namesakes) or any(
        push.is_absent and push.job is build.job for push, _ in own for build in deliveries.builds
    ):
        return None
    is_shipped = _is_deployed_elsewhere(deliveries, own or namesakes, by_repository=bool(own))
    if not own and not is_new and (is_shipped or not one.dockerfile):
        return None
    is_migration = any(migration.workload is one.workload for migration in deliveries.migrations)
    hosts = {parts(image.text)[0].partition("/")[0] for _, image in namesakes}
    is_renamed = not own and (not is_new or hosts == {repository.partition("/")[0]})
    names = some_of(f"`{spelled(image.text)}`" for _, image in own or namesakes)
    names += ", made from another reading of the clock" if f"`{spelled(one.image)}`" == names else ""
    outcome = "its pods cannot pull their image" if is_new else "these pods never get the new build"
    return Finding(
        f"the job deploys `{spelled(one.image)}`, but what is pushed is {names}, so {outcome}",
        "Work the tag out once, and push and deploy that very name.",
        f"job {rollout.job.id}",
        (*shared.places_of(rollout, one), (own or namesakes)[0][0].at.labelled("what is pushed")),
        "error" if is_renamed or (own and (is_new or is_migration or not is_shipped)) else "warning",
    )


def _may_be_meant(push: Push, image: Value, one: Shipped) -> bool:
    ours, theirs = (parts(text)[0].rpartition("/")[2] for text in (image.text, one.image))
    return ours == theirs or bool(one.dockerfile and push.dockerfile is one.dockerfile)


def _never_pushed(deliveries: Deliveries, rollout: Rollout, one: Shipped) -> Finding | None:
    is_new = is_new_each_run(one.image)
    for build in (build for build in deliveries.builds if precedes(build.when, rollout.when)):
        is_built = any(
            image.text == one.image or (is_new and _may_be_meant(build, image, one)) for image in build.images
        )
        # A cluster on the runner's own machine, or one that is handed an archive, needs no registry.
        is_carried = any({"save", "import"} & {*command.args} for command in build.job.commands)
        is_remote = build.job.runner or "." in one.image.partition("/")[0].partition(":")[0]
        is_tried = any(push.is_absent and push.job is build.job for push in deliveries.pushes)
        if is_built and is_remote and not (is_carried or is_tried) and one.image != UNKNOWN:
            return Finding(
                f"the job deploys `{spelled(one.image)}`, which is built and never pushed, so no pod can pull it",
                "Push it before the deploy: `docker push`, `--push`, or `push: true`.",
                f"job {rollout.job.id}",
                (*build.when.places, rollout.at.labelled("deploys it")),
            )
    return None


_PUSH = "docker build --push -t example.com/web:$GITHUB_SHA ."
_EDIT, _APPLY = 'sed -i "s/web:1.0/web:$GITHUB_SHA/" k8s/web.yaml', "kubectl apply -f k8s"

RULE = Rule(
    "ci/image-not-pushed",
    "error",
    "The image that is deployed is not one that is pushed",
    "The tag is followed through `sed`, `envsubst`, `yq`, `kustomize edit`, `--set` and `set image`. A commit's "
    "id equals itself in every spelling, and differs from its short form and from any fixed tag. A tag that cannot be "
    "known, or that any pipeline may push, is not reported. It is a warning when another deploy takes the new image.",
    Example(
        ".github/workflows/deploy.yml", shared.script(_PUSH, _APPLY), shared.script(_PUSH, _EDIT, _APPLY), shared.WEB
    ),
    check,
)

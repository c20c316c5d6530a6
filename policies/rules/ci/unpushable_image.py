import re
from collections.abc import Iterator

from policies.model.delivery import Push
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.symbols import names_in, spelled
from policies.rule import Example, Finding, Rule
from policies.rules.ci._deliveries import may_be_image, parts, precedes, script


def check(model: Model) -> Iterator[Finding]:
    deliveries, refused = model.deliveries, set[object]()
    for push in (*deliveries.builds, *deliveries.pushes):
        for image in push.images:
            if (flaw := _flaw(image.text)) and image.text not in refused:
                refused.add(image.text)
                message = f"`{spelled(image.text)}` is no name for an image: {flaw[0]}"
                yield Finding(message, flaw[1], f"job {push.job.id}", (image.at, *push.when.places[1:]))
            elif not flaw and push.is_absent and (finding := _absent(model, push, image)):
                yield finding


def _flaw(image: str) -> tuple[str, str] | None:
    if "ref" in names_in(parts(image)[1]):
        return "a ref such as `refs/heads/main` has slashes, which a tag may not", "Use the commit's id, or `ref_name`."
    if re.search(r"\$[{(A-Z]", image):
        return "no shell expands its `$` there", "Write it as `${{ env.NAME }}`, or in double quotes in a script."
    path = re.sub(r"^[^/]*[.:][^/]*/|[:@][^/]*$", "", image)
    if re.search("[A-Z]", path) and not re.search("[A-Z]{3}|[<{]", path):  # more capitals are a placeholder
        return "its repository must be in lower case", "Write it in lower case."
    return None


def _absent(model: Model, push: Push, image: Value) -> Finding | None:
    builds = [one for one in (*model.deliveries.builds, *model.deliveries.pushes) if one.images and not one.is_absent]
    # An image of quite another name may be the work of a tool that is not known.
    name = parts(image.text)[0].rpartition("/")[2]
    alike = (one for one in builds if any(parts(own.text)[0].rpartition("/")[2] == name for own in one.images))
    here = [one for one in alike if one.job is push.job and precedes(one.when, push.when)]
    same = [
        one
        for one in builds
        if one.when.pipeline is push.when.pipeline and any(may_be_image(own.text, image.text) for own in one.images)
    ]
    has_own_engine = any("dind" in service.image.text for service in push.job.services)
    if here and same and same[0] in here:
        cause, fix = "the build left it in buildx's cache", "Give the build `--load` (`load: true`), or let it push."
    elif here:
        cause, fix = (
            f"the job built `{spelled(here[-1].images[0].text)}`",
            "Push the name that was built, or `docker tag` it.",
        )
    elif same and (has_own_engine or (push.job.runner and push.job.platform == "github")):
        cause = "it is built later" if same[0].job is push.job else f"`{same[0].job.id}` built it on another machine"
        fix = "Build and then push in one job."
    else:
        return None
    return Finding(
        f"`{spelled(image.text)}` cannot be pushed, since this job has no such image: {cause}",
        fix,
        f"job {push.job.id}",
        (*push.when.places, (here or same)[-1].at.labelled("the build")),
        "warning" if push.when.command and push.when.command.conditional else "error",
    )


_BUILD = "docker build -t example.com/web:$GITHUB_SHA ."

RULE = Rule(
    "ci/unpushable-image",
    "error",
    "A job pushes an image that it does not have, or under a name that is not valid",
    "`docker push` needs that very name in the job's own engine. It is not there if it was built under another tag, "
    "in another job, or by buildx with no `--load`.",
    Example(
        ".github/workflows/deploy.yml",
        script(_BUILD, "docker push example.com/web:latest"),
        script(_BUILD, "docker push example.com/web:$GITHUB_SHA"),
    ),
    check,
)

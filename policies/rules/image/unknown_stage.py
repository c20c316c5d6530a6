import re
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.base_image import base_image
from policies.model.building.acts import built_stages
from policies.model.image import Copy, Dockerfile, Stage
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import failing
from policies.wording import some_of

# Docker Hub has no image by such a name.
_STAGE_LIKE = (
    r"(.*[-_])?(build(er)?|base|deps|dependencies|install(er)?|compiler?|stage|prod(uction)?|dev(elopment)?|runtime"
    r"|runner|frontend|backend|assets|venv|wheels|env)\d*"
)


def check(model: Model) -> Iterator[Finding]:
    local = {image for dockerfile in model.dockerfiles for image in dockerfile.images}
    for dockerfile in model.dockerfiles:
        yield from _targets(dockerfile)
        outside = {*local, *(name for build in dockerfile.builds for name in build.contexts)}
        for stage in built_stages(dockerfile):
            for name, is_base in _references(stage):
                if "$" in name.text:
                    yield from _variable(dockerfile, name)
                elif re.fullmatch(r"[\w.-]+", name.text) and name.text.lower() not in outside:
                    yield from _unknown(model, dockerfile, stage, name, is_base)


def _references(stage: Stage) -> Iterator[tuple[Value, bool]]:
    """What is not an earlier stage, and whether it stands in `FROM`."""
    if stage.parent is None:
        yield stage.base, True
    for step in stage.steps:
        if not isinstance(step, Copy):
            yield from ((Value(mount.image, mount.at), False) for mount in step.mounts if mount.image)
        elif step.origin and (step.image or "$" in step.origin.text):
            yield step.origin, False


def _unknown(model: Model, dockerfile: Dockerfile, stage: Stage, name: Value, is_base: bool) -> Iterator[Finding]:
    text, stages = name.text.lower(), dockerfile.stages
    earlier = {one.name: one for one in stages[: stage.number] if one.name}
    later = next((one for one in stages[stage.number + is_base :] if text in (one.name, str(one.number))), None)
    if base_image(text) and (is_base or not later):
        return
    if later and (not is_base or re.fullmatch(_STAGE_LIKE, text)):
        cause = f"the stage `{name.text}` is not finished before the line that uses it"
        yield failing(dockerfile, cause, "Move that stage up.", name.at, later.at.labelled("it starts here"))
        return
    near = nearest(text, earlier, 0.75)
    is_stage_like = re.fullmatch(rf"{_STAGE_LIKE}|\d+", text) and (not is_base or stage.number)
    if not is_stage_like and not (near and (re.fullmatch(_STAGE_LIKE, near) or not near.startswith(text))):
        return
    # A Bake file, which is not read, may give it as a named context.
    if not text.isdecimal() and any("bake" in path.rpartition("/")[2] for path in model.files.paths):
        return
    fix = f"Did you mean `{near}`?" if near else f"Write `AS {name.text}` after the `FROM` of the stage that is meant."
    sides = [earlier[near].at.labelled("the stage")] if near else []
    is_sure = bool(near or any(one.is_whole for one in dockerfile.builds) or (stage.number and not is_base))
    cause = f"no stage is called `{name.text}`, so Docker looks for an image of that name"
    yield failing(dockerfile, cause, fix, name.at, *sides, is_sure=is_sure)


def _variable(dockerfile: Dockerfile, name: Value) -> Iterator[Finding]:
    if all(build.is_buildkit for build in dockerfile.builds) and "containerfile" not in dockerfile.path.lower():
        fix = f"Add a stage `FROM {name.text} AS tools`, with its `ARG` above the first `FROM`, and copy from that."
        yield failing(dockerfile, "BuildKit expands no variable in `COPY --from`", fix, name.at)


def _targets(dockerfile: Dockerfile) -> Iterator[Finding]:
    names = [stage.name for stage in dockerfile.stages if stage.name]
    for build in dockerfile.builds:
        if build.target and UNKNOWN not in build.target and build.target not in names:
            fix = f"Use one of {some_of(f'`{name}`' for name in names)}." if names else "Name a stage with `AS`."
            cause = f"`{dockerfile.path}` has no stage `{build.target}`, which is this build's target"
            yield failing(dockerfile, cause, fix, build.at, dockerfile.stages[-1].at.labelled("its last stage"))


_DOCKERFILE = "FROM alpine:3.20 AS builder\nRUN date > /built\n\nFROM alpine:3.20\nCOPY --from=%s /built /built\n"

RULE = Rule(
    "image/unknown-stage",
    "error",
    "A `--from`, a `FROM` or a build's target names a stage that is not there",
    "Docker takes a name that is not an earlier stage for an image, and fails to pull it. A name is reported when it "
    "is a later stage, is spelt like an earlier one, or is one that only stages have, such as `builder`. Named "
    "contexts and the repository's own images pass. BuildKit also refuses a variable in `COPY --from`.",
    Example("Dockerfile", _DOCKERFILE % "build", _DOCKERFILE % "builder"),
    check,
)

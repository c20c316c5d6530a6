from collections.abc import Iterator

from policies.model.pod.confinement import (
    Confinement,
    confinements,
    is_surely_its_image,
    may_be_given_a_user,
    sets_images_later,
)
from policies.model.pod.image_user import ImageUser, image_user
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, example_pod
from policies.rules.wiring._containers import joined

_REFUSED = "so the kubelet refuses to start it (CreateContainerConfigError)"


def check(model: Model) -> Iterator[Finding]:
    by_image: list[tuple[Confinement, ImageUser]] = []
    for one in confinements(model):
        if (demand := one.setting("runAsNonRoot")).value is not True:
            continue
        if (given := one.setting("runAsUser")).text == "0":
            yield Finding(
                f"{one.name} has `runAsNonRoot` and `runAsUser: 0`, {_REFUSED}",
                "Give it another user, or set `runAsNonRoot: false` on this container if it needs root.",
                one.process.subject,
                (given.at, demand.at.labelled("forbids root")),
            )
        elif not given and (user := image_user(one)) and not (user.name.isdecimal() and int(user.name)):
            by_image.append((one, user))
    if by_image and not may_be_given_a_user(model):
        keeps_images = not sets_images_later(model)
        yield from joined(_finding(*pair) for pair in by_image if pair[0].process.dockerfile or keeps_images)


def _finding(one: Confinement, user: ImageUser) -> Finding:
    dockerfile, is_root = one.process.dockerfile, user.name in ("", "0", "root")
    cause = "runs as root" if is_root else f"names its user `{user.name}`, and only a number can be verified"
    is_sure = user.is_sure and is_surely_its_image(one.process)
    if dockerfile:
        uid = dockerfile.final.accounts.find(user.name).uid
        fix = f"Write `USER {uid}`" if uid.isdecimal() and not is_root else "End the stage with a numeric `USER`"
        fix += ", or set `runAsUser` in the pod."
    else:
        fix = "Set `runAsUser` to the id of a user that this image works with, or use an unprivileged variant of it."
    return Finding(
        f"{one.name} has `runAsNonRoot` and no `runAsUser`, but its image {cause}, {_REFUSED}",
        fix,
        one.process.subject,
        (
            user.at.labelled("sets no `USER`" if dockerfile and user.is_inherited else ""),
            one.setting("runAsNonRoot").at.labelled("forbids root"),
        ),
        "error" if is_sure else "warning",
    )


_DOCKERFILE = 'FROM alpine:3.21\nRUN adduser -D -u 10001 web\nUSER {}\nCMD ["sleep", "600"]\n'

RULE = Rule(
    "wiring/run-as-non-root",
    "error",
    "`runAsNonRoot` on a container whose user is root, or is given by name",
    "The kubelet does not read the image's `/etc/passwd`. Without `runAsUser` it starts the container only if the "
    "image's `USER` is a number other than 0. The user is known for the repository's own images and for common public "
    "ones. Nothing is reported where OpenShift or a mutating policy is seen, since those fill `runAsUser` in.",
    Example(
        "Dockerfile",
        _DOCKERFILE.format("web"),
        _DOCKERFILE.format("10001"),
        {"k8s/web.yaml": example_pod("image: web:1, securityContext: {runAsNonRoot: true}")},
    ),
    check,
)

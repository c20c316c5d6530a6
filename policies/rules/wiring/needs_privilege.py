from collections.abc import Iterator
from functools import cache, partial

from policies.model.pod.confinement import Confinement, confinements, is_surely_its_image, may_be_given_a_user
from policies.model.pod.image_user import base_name, base_of, image_user, starts_nginx
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Example, Finding, Rule, example_pod

_SWITCH = ("SETUID", "SETGID")
# What these images need when they start as root, to hand their files over and change to a user of their own.
_OF_IMAGES = {"nginx": ("CHOWN", *_SWITCH), **dict.fromkeys(("postgres", "mysql", "mariadb", "mongo"), _SWITCH)}
_SWITCHERS = ("gosu", "su-exec", "runuser")


def check(model: Model) -> Iterator[Finding]:
    gets_a_user = cache(partial(may_be_given_a_user, model))
    for one in confinements(model):
        if not (one.container["securityContext"] or one.pod["securityContext"]) or not (need := _need(one)):
            continue
        what, capabilities, at = need
        given, own = one.setting("runAsUser"), image_user(one)
        user = given.text if given else own.name if own else None
        is_root = user in ("", "0", "root")
        # Root under `runAsNonRoot` does not start at all.
        if user is None or one.is_unknown(given) or (is_root and one.setting("runAsNonRoot").value is True):
            continue
        dropped = next(filter(None, map(one.dropping, capabilities)), None)
        if is_root and dropped and not gets_a_user():
            cause, side = "drops the capabilities for that", dropped.at
            fix = f"Start it as its own user with `runAsUser`, or add {', '.join(capabilities)} back."
        elif not is_root and what.strip("`") in _SWITCHERS and (given or own):
            cause, side = f"already runs as `{user}`, who may not", given.at if given or not own else own.at
            fix = 'Change the user only under `if [ "$(id -u)" = 0 ]`, or start the program directly.'
        else:
            continue
        yield Finding(
            f"{what} changes from root to another user, but {one.name} {cause}, so it fails with EPERM as it starts",
            fix,
            one.process.subject,
            (side, at.labelled("changes the user")),
            "error" if is_surely_its_image(one.process) else "warning",
        )


def _need(one: Confinement) -> tuple[str, tuple[str, ...], Location] | None:
    process, commands = one.process, one.process.script.commands
    for command in commands:
        switcher = next((name for name in command.wrappers if name in _SWITCHERS), None)
        if switcher and process.surely_runs(command):
            return f"`{switcher}`", _SWITCH, command.at
    name = base_name(process)
    # The databases' entrypoints run any other program as it is, with no change of user.
    is_server = not commands and all(word.text.startswith("-") for word in process.args[:1])
    if name in _OF_IMAGES and (starts_nginx(process) if name == "nginx" else is_server):
        return f"the image `{name}`", _OF_IMAGES[name], base_of(process).at
    return None


_POD = example_pod("image: postgres:17, securityContext: {%scapabilities: {drop: [ALL]}}")

RULE = Rule(
    "wiring/needs-privilege",
    "error",
    "A container changes its user as it starts, and its pod does not let it",
    "The images of nginx and of the common databases start as root and change to a user of their own, as does an "
    "entrypoint that ends in `gosu` or `su-exec`. That takes capabilities, which `drop: [ALL]` takes away, and which "
    "no `runAsUser` other than root has.",
    Example("k8s/db.yaml", _POD % "", _POD % "runAsUser: 999, "),
    check,
)

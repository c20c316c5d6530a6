from collections.abc import Iterator
from functools import cache, partial

from policies.model.pod.confinement import Confinement, Mounted, confinements, is_surely_its_image, may_be_given_a_user
from policies.model.pod.image_user import image_user
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule

_OTHERS_READ, _GROUP_READS = 0o004, 0o040


def check(model: Model) -> Iterator[Finding]:
    gets_a_user = cache(partial(may_be_given_a_user, model))
    for one in confinements(model):
        closed = [mount for mount in one.mounts if _is_roots_alone(mount)] if one.pod["volumes"] else []
        if not closed or one.pod["securityContext"]["fsGroup"] or gets_a_user():
            continue
        given, own = one.setting("runAsUser"), image_user(one)
        user, at = (given.text, given.at) if given else (own.name, own.at) if own else ("", None)
        if at and user not in ("", "0", "root") and not one.is_unknown(given):
            for mount in closed:
                mode, is_sure = mount.volume[mount.kind]["defaultMode"], _is_named(one, mount)
                yield Finding(
                    f"the files at `{mount.path}` belong to root with mode {mode.value:04o}, and {one.name} runs as "
                    f"`{user}`, so it cannot read them",
                    "Set `fsGroup` in the pod's `securityContext`, which opens them to that group.",
                    one.process.subject,
                    (mode.at, at.labelled("not root"), mount.at.labelled("mounted here")),
                    "error" if is_sure and (given or is_surely_its_image(one.process)) else "warning",
                )


def _is_roots_alone(mount: Mounted) -> bool:
    """Their group is root's, which a user may well be in."""
    source = mount.volume[mount.kind]
    mode = source["defaultMode"].value
    is_closed = mount.kind in ("secret", "configMap") and type(mode) is int and not mode & (_OTHERS_READ | _GROUP_READS)
    return is_closed and not any(item["mode"] for item in source["items"])


def _is_named(one: Confinement, mount: Mounted) -> bool:
    """By a variable or an argument, which shows that the container reads there."""
    process = one.process
    return any(mount.path in value.text for value in (*process.env.values.values(), *process.command, *process.args))


_POD = """\
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1000%s}
  containers: [{name: web, image: web:1, args: [/keys/tls.key], volumeMounts: [{name: keys, mountPath: /keys}]}]
  volumes: [{name: keys, secret: {secretName: keys, defaultMode: 0400}}]
"""

RULE = Rule(
    "wiring/unreadable-volume",
    "error",
    "A Secret or a ConfigMap is mounted with a mode that the container's user cannot read",
    "The files of these volumes belong to root whatever `runAsUser` says, so `defaultMode: 0400` shuts every other "
    "user out unless the pod has an `fsGroup`. It is a warning when no variable or argument names the files.",
    Example("k8s/web.yaml", _POD % "", _POD % ", fsGroup: 1000"),
    check,
)

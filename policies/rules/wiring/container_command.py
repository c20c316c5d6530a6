from functools import partial

from policies.rule import Example, Rule, example_pod
from policies.rules.image._starting import findings

_CONTAINER = "image: 'alpine:3.20', command: [%s, -c, sleep 60]"

RULE = Rule(
    "wiring/container-command",
    "error",
    "A container's `command`, `args`, exec probe or hook that its image cannot run",
    "The checks of `image/command-form`, `image/command-not-found` and `image/missing-code`, for what a manifest asks "
    "of its image, be that built here or a well-known base image. Kubernetes starts no shell, and expands only "
    "`$(VAR)`. `command` replaces both `ENTRYPOINT` and `CMD`, and `args` replaces the whole of `CMD`. What lies under "
    "a volume is not judged. A `preStop` hook that fails is a warning.",
    Example("pod.yaml", example_pod(_CONTAINER % "bash"), example_pod(_CONTAINER % "sh")),
    partial(findings, rule="container-command"),
)

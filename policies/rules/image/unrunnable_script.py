from functools import partial

from policies.rule import Example, Rule
from policies.rules.image._starting import findings

_DOCKERFILE = 'FROM alpine:3.20\nCOPY --chmod=755 start.sh /\nCMD ["/start.sh"]\n'

RULE = Rule(
    "image/unrunnable-script",
    "error",
    "A file that a container starts is there, and cannot be run",
    "It is not executable for the container's user, or has CRLF line ends, a byte-order mark or no `#!`; its `#!` "
    "names an interpreter that the image lacks; or it is written for bash and read by dash. Modes and line ends are "
    "those of a fresh checkout, after the build's own `chmod`, `sed` and `dos2unix`.",
    Example("start.sh", "#!/bin/bash\necho started\n", "#!/bin/sh\necho started\n", {"Dockerfile": _DOCKERFILE}),
    partial(findings, rule="unrunnable-script"),
)

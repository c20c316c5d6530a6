from functools import partial

from policies.rule import Example, Rule
from policies.rules.image._starting import findings

_DOCKERFILE = 'FROM alpine:3.20\nCOPY --chmod=755 start.sh /app/\nCMD ["%s"]\n'

RULE = Rule(
    "image/command-not-found",
    "error",
    "The program that an image starts is not in it",
    "It was never copied, lies at another path or off `PATH`, or is kept out by .dockerignore; no list of packages has "
    "the server or its worker class; it is a development dependency; or the base image has no shell for shell form. "
    "The commands of entrypoint scripts count too, but for those that the script guards.",
    Example("Dockerfile", _DOCKERFILE % "/start.sh", _DOCKERFILE % "/app/start.sh", {"start.sh": "#!/bin/sh\n"}),
    partial(findings, rule="command-not-found"),
)

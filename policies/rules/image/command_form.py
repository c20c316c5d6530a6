from functools import partial

from policies.rule import Example, Rule
from policies.rules.image._starting import findings

_DOCKERFILE = "FROM python:3.12-slim\nENV PORT=8000\nCMD %s\n"

RULE = Rule(
    "image/command-form",
    "error",
    "A `CMD` or `ENTRYPOINT` whose form does not do what its words say",
    "A list is run with no shell, so `$PORT`, `&&` and a whole line in one item are taken as they are written, unless "
    "an entrypoint hands them to one. A list that is not JSON goes to the shell, brackets and all. An `ENTRYPOINT` in "
    'shell form drops `CMD`, and so does a script with no `exec "$@"`. A server that detaches ends the container.',
    Example(
        "Dockerfile",
        _DOCKERFILE % '["python", "-m", "http.server", "$PORT"]',
        _DOCKERFILE % "python -m http.server $PORT",
    ),
    partial(findings, rule="command-form"),
)

import posixpath
from collections.abc import Iterator

from policies.model.build_context import has_wildcard
from policies.model.building.acts import built_stages
from policies.model.contents.outputs import OUTPUTS
from policies.model.contents.view import image_files
from policies.model.image import Copy, Dockerfile, Stage
from policies.model.repository import Model
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._absent import is_excused, sides_of
from policies.rules.image._building import failing


def check(model: Model) -> Iterator[Finding]:
    for dockerfile in model.dockerfiles:
        steps = (step for stage in built_stages(dockerfile) for step in stage.steps)
        unbound = {one.stage for one in dockerfile.unbound if one.why != "not-given"}
        for copy in (step for step in steps if isinstance(step, Copy)):
            if copy.stage is not None and copy.stage not in unbound:
                for path, written in zip(copy.sources, copy.written, strict=True):
                    if not has_wildcard(path) and not (unbound and "$" in written.text):
                        yield from _missing(model, dockerfile, dockerfile.stages[copy.stage], path, written)


def _missing(model: Model, dockerfile: Dockerfile, origin: Stage, path: str, written: Value) -> Iterator[Finding]:
    tree = image_files(dockerfile, model.files).at_end(origin)
    entry = tree.find(path)
    if not entry.is_absent or is_excused(model, dockerfile, origin.place, path):
        return
    name, cwd = posixpath.basename(path), origin.place.cwd or "/"
    outputs = [one.text for command in origin.commands for one in command.options("-o")]
    guesses = (posixpath.normpath(posixpath.join(cwd, one)) for one in (written.text, name, *outputs))
    bundles = (
        command.place.absolute(OUTPUTS[command.program]) for command in origin.commands if command.program in OUTPUTS
    )
    meant = next((one for one in guesses if tree.find(one).is_present), "") or next(bundles, "")
    fix = f"Did you mean `{meant}`?" if meant else "Make it in that stage, or copy the path that the stage does make."
    if path == f"{meant}/standalone":
        fix = 'Set `output: "standalone"` in next.config.js.'
    if not written.text.startswith("/"):
        fix += " The path starts at that stage's root, and not at its `WORKDIR`."
    cause = f"the stage `{origin.name or origin.number}` has no `{path}` to copy"
    sides = sides_of(dockerfile, entry) or [origin.at.labelled("the stage")]
    yield failing(dockerfile, cause, fix, written.at, *sides)


_DOCKERFILE = """\
FROM golang:1.23 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go build -o /out/server .

FROM scratch
COPY --from=build %s /server
"""

RULE = Rule(
    "image/never-made",
    "error",
    "`COPY --from` takes a path that its stage does not have",
    "The path is traced through that stage's `COPY` lines and commands. It is reported only when none of them can "
    "have made it: a program that the gate does not know may make any file.",
    Example(
        "Dockerfile",
        _DOCKERFILE % "/src/server",
        _DOCKERFILE % "/out/server",
        {"go.mod": "module shop\n", "main.go": "package main\n"},
    ),
    check,
)

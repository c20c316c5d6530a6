import posixpath
import re
from collections.abc import Iterator

from policies.model.build_context import children, has_wildcard
from policies.model.building.acts import built_stages
from policies.model.contents.view import image_files
from policies.model.image import Copy, Dockerfile, Stage
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._absent import is_excused, sides_of
from policies.rules.image._building import failing

# Each bundler's folder, and what in its settings may change that.
_OUTPUTS = {
    "vite": ("dist", rb"outDir|root|svelte|remix|router|tanstack|laravel|nitro|merge|from ['\"]\."),
    "react-scripts": ("build", rb"BUILD_PATH"),
    "next": (".next", rb"output|distDir|(require\(|from )['\"]\."),
}
_MAKES_NO_BUNDLE = r"npm|yarn|pnpm|corepack|apk|apt-get|echo|rm|chown|chmod|(add|user|group)\w+|eslint"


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
    if not (entry := tree.find(path)).is_present and (found := _other_output(model, dockerfile, origin, path)):
        command, fix = found
        cause = f"`{command.program}` does not make `{path}`"
        yield failing(dockerfile, cause, fix, written.at, command.at.labelled("the build"))
        return
    if not entry.is_absent or is_excused(model, dockerfile, origin.place, path):
        return
    name, cwd = posixpath.basename(path), origin.place.cwd or "/"
    outputs = [one.text for command in origin.commands for one in command.options("-o")]
    guesses = (posixpath.join(cwd, one) for one in (written.text, name, *outputs))
    meant = next((posixpath.normpath(one) for one in guesses if tree.find(posixpath.normpath(one)).is_present), "")
    fix = f"Did you mean `{meant}`?" if meant else "Make it in that stage, or copy the path that the stage does make."
    if not written.text.startswith("/"):
        fix += " The path starts at that stage's root, and not at its `WORKDIR`."
    cause = f"the stage `{origin.name or origin.number}` has no `{path}` to copy"
    sides = sides_of(dockerfile, entry) or [origin.at.labelled("the stage")]
    yield failing(dockerfile, cause, fix, written.at, *sides)


def _other_output(model: Model, dockerfile: Dockerfile, origin: Stage, path: str) -> tuple[Command, str] | None:
    """The stage's only bundler, if `path` is another's usual output, or its own in another working folder."""
    commands = [command for stage in dockerfile.lineage(origin) for command in stage.commands]
    others = [one for one in commands if not re.fullmatch(_MAKES_NO_BUNDLE, one.program)]
    others = [one for one in others if "tsc" not in one.program or not any(other.program == "vite" for other in others)]
    if len(others) != 1 or others[0].program not in _OUTPUTS or others[0].args != ("build",):
        return None
    command, (output, setting) = others[0], _OUTPUTS[others[0].program]
    folder, made = command.place.find(".", model.files), command.place.absolute(output)
    if folder is None or not made or not re.search(r"/(build|dist|out|\.next(/standalone)?)$", path):
        return None
    paths = (*children(model.files, folder, f"{command.program}.config.*"), *children(model.files, folder, ".env*"))
    said = b"".join(found.data for found in map(model.files.checked_out, paths) if found)
    is_hidden = any(one.args[:1] in (("--filter",), ("-r",), ("-w",), ("workspace",)) for one in commands)
    if re.search(setting, said + " ".join(command.env.values).encode()) or is_hidden or path == made:
        return None
    if path == f"{made}/standalone":
        return command, 'Set `output: "standalone"` in next.config.js.'
    return command, f"It makes `{made}`."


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

import posixpath
import re
from collections.abc import Iterator

from assertions.names import nearest
from policies.model.build_context import Context, children, has_wildcard, within_context
from policies.model.building.artefacts import is_authored, is_made_first, looks_built, steps_until
from policies.model.files import join, parents
from policies.model.image import PIPELINE, Build, Copy, Dockerfile
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location, Value
from policies.rule import Example, Finding, Rule
from policies.rules.image._building import failing
from policies.wording import some_of

_TEMPLATES = (".example", ".sample", ".template", ".dist", ".in", ".j2")
_MAKES_NOTHING = (
    r"|docker(/.*)?|actions/checkout|.*(login|auth|credentials|setup)[\w-]*|echo|kubectl|helm|kustomize|sed"
)


def check(model: Model) -> Iterator[Finding]:
    yield from _lost_dockerfiles(model)
    for dockerfile in model.dockerfiles:
        # gate.yaml says how it is meant to be built, and a pipeline how it is. The others may be out of use.
        builds = [one for one in dockerfile.builds if one.context is not None]
        builds = [one for one in builds if one.rank <= max(PIPELINE, builds[0].rank)]
        checks = [_Check(model, dockerfile, build) for build in reversed(builds)] or [_Check(model, dockerfile, None)]
        yield from {finding.locations[0]: finding for one in checks for finding in one.findings()}.values()


def _lost_dockerfiles(model: Model) -> Iterator[Finding]:
    """One finding for a step, whatever its matrix."""
    lost: dict[Location, list[str]] = {}
    for build in model.lost_builds:
        if build.rank == PIPELINE and not _is_built(model, build.dockerfile, build.dockerfile):
            lost.setdefault(build.at, []).append(build.dockerfile)
    others = some_of(f"`{one.path}`" for one in model.dockerfiles)
    for at, paths in lost.items() if others else ():
        message = f"the image will not build: there is no {some_of(f'`{path}`' for path in paths)}"
        fix = f"The repository has {others}. `--file` starts from the working folder, and not from the context."
        yield Finding(message, fix, f"image {paths[0]}", (at,))


def _is_built(model: Model, path: str, inner: str) -> bool:
    """`inner` is the path from the context."""
    return model.files.may_exist(path) or looks_built(inner) or is_made_first(model, path)


def _sources(dockerfile: Dockerfile, build: Build | None) -> Iterator[Value]:
    """What the build takes from its context. What an argument names is known only for the deployed image."""
    named = (stage for stage in dockerfile.stages if build and build.target and stage.name == build.target)
    target = next(named, dockerfile.stages[-1] if build and build.rank else dockerfile.final)
    unbound = {one.at.line for one in dockerfile.unbound}
    for step in (step for stage in dockerfile.drawn_on(target) for step in stage.steps):
        if not isinstance(step, Copy):
            bound = (one for one in step.mounts if one.kind == "bind" and one.stage is None and not one.image)
            yield from (Value(one.source, one.at) for one in bound)
        elif not step.origin:
            for source, written in zip(step.sources, step.written, strict=True):
                is_own = target is dockerfile.final and (not build or build.context == dockerfile.context)
                if "$" not in written.text or (is_own and written.at.line not in unbound):
                    yield written._replace(text=source)


class _Check:
    def __init__(self, model: Model, dockerfile: Dockerfile, build: Build | None) -> None:
        self._model, self._dockerfile, self._build = model, dockerfile, build
        folder, ignores = (build.context or "", build.ignores) if build else (dockerfile.context, dockerfile.ignores)
        self._context = Context(model.files, folder, ignores)
        self._sides = (build.at.labelled(f"the context is `{folder or '.'}`"),) if build else ()

    def findings(self) -> Iterator[Finding]:
        missing, is_borne_out = [], False
        for source in _sources(self._dockerfile, self._build):
            # A wildcard may match nothing, but the folder that it looks in must be there.
            parts = within_context(source.text).split("/")
            inner = "/".join(parts[: next((n for n, part in enumerate(parts) if has_wildcard(part)), None)])
            if self._build and self._matches_only_elsewhere(source.text):
                missing.append((source, source.text))
                continue
            if UNKNOWN in source.text or re.match(r"\w+://|git@", source.text) or not inner:
                continue
            path = join(self._context.folder, inner) or ""
            exists = bool(self._context.matching(inner))
            is_borne_out |= exists
            if (exists or self._build) and (finding := self._ignored(source._replace(text=inner), path)):
                yield finding
            elif not exists and not self._may_be_there(source, path):
                missing.append((source, inner))
        if missing and (self._build or is_borne_out):
            yield self._missing(missing)

    def _matches_only_elsewhere(self, source: str) -> bool:
        is_needed = re.fullmatch(r"(\./)?(package\*?\.json|package\*|requirements\*(\.txt)?|go\.\*)", source)
        return bool(is_needed and "*" in source and not self._context.matching(source) and self._folders_with(source))

    def _ignored(self, source: Value, path: str) -> Finding | None:
        context = self._context
        if context.sends(path) or not (line := context.ignores.excluding(path)):
            return None
        exceptions = [one.text for one in context.ignores.lines if one.text[0] == "!"]
        if not context.matching(source.text) and any("*" in one or f"{source.text}/" in one for one in exceptions):
            return None  # part of what is built into it may be let through
        if not self._build and len(self._folders_with(source.text)) > 1:
            return None
        name = posixpath.basename(line.at.path)
        return failing(
            self._dockerfile,
            f"`{line.text}` in `{name}` keeps `{source.text}` out of the context, and it is copied from there",
            f"Add `!{source.text}` below that line, or narrow the pattern.",
            *(source.at, line.at.labelled("kept out here"), *self._sides),
        )

    def _may_be_there(self, source: Value, path: str) -> bool:
        has_template = any(self._model.files.is_file(path + ending) for ending in _TEMPLATES)
        if not self._build and (has_template or self._folders_with(source.text)):
            return True
        if self._folder_meant(source.text) is not None and is_authored(source.text.rstrip("/")):
            return is_made_first(self._model, path)
        return _is_built(self._model, path, within_context(source.text))

    def _folders_with(self, source: str) -> list[str]:
        files = self._model.files
        return [folder for folder in parents(self._dockerfile.path) if Context(files, folder).matching(source)]

    def _folder_meant(self, source: str) -> str | None:
        """The context in which the source would be found."""
        if source.startswith("../"):
            outside = join(self._context.folder, source)
            return "" if outside and Context(self._model.files, "").matching(outside) else None
        return next(iter(self._folders_with(source)), None)

    def _missing(self, missing: list[tuple[Value, str]]) -> Finding:
        files, folder = self._model.files, self._context.folder
        source, inner = missing[0]
        meant = self._folder_meant(source.text)
        above = join(folder, posixpath.dirname(inner)) or ""
        near = nearest(posixpath.basename(inner), map(posixpath.basename, children(files, above)), 0.8)
        elsewhere = [path for path in files.named(posixpath.basename(inner)) if files.purpose(path) == "deployed"]
        if source.text.startswith("../"):
            fix = "Nothing outside the context can be copied. Build from a folder above, and write the path from there."
        elif meant is not None:
            fix = f"Build with `{meant or '.'}` as the context, or write the path from `{folder or '.'}`."
        elif near or elsewhere:
            fix = f"Did you mean `{posixpath.join(posixpath.dirname(inner), near) if near else elsewhere[0]}`?"
        else:
            fix = "Correct the path, or commit the file. Git keeps no empty folder."
        is_sure = (
            bool(near and "." in inner)
            or meant is not None
            or any(is_authored(name) for _, name in missing)
            or self._is_first_step()
        )
        return failing(
            self._dockerfile,
            f"the context `{folder or '.'}` does not hold {some_of(f'`{one.text}`' for one, _ in missing)}",
            fix,
            *(one.at for one, _ in missing),
            *self._sides,
            is_sure=is_sure,
        )

    def _is_first_step(self) -> bool:
        """Whether a pipeline builds it from a checkout in which nothing has been compiled or unpacked."""
        steps = steps_until(self._model).get(self._build.at, ()) if self._build else ()
        said = [step.action for step in steps] + [one.program for step in steps for one in step.script.commands]
        # A GitLab job, which has no actions, receives the artefacts of earlier ones unasked.
        return any(step.uses for step in steps) and all(re.fullmatch(_MAKES_NOTHING, one) for one in said)


_DOCKERFILE = "FROM python:3.12-slim\nCOPY requirements.txt .\nRUN pip install -r requirements.txt\n"

RULE = Rule(
    "image/missing-source",
    "error",
    "A `COPY` source that is not in the build's context, or that .dockerignore keeps out",
    "Sources are read from the context, and not from the Dockerfile's folder; `../` cannot leave it. Each context that "
    "gate.yaml or a pipeline gives is checked, and so is the Dockerfile that a pipeline names. What git ignores, what "
    "a job or a script writes, and folders such as `dist` are taken to be built first. Where no build names the "
    "context, a source must be missing from every folder above the Dockerfile.",
    Example(
        ".dockerignore",
        "*.txt\n",
        "*.txt\n!requirements.txt\n",
        {"Dockerfile": _DOCKERFILE, "requirements.txt": "flask\n"},
    ),
    check,
)

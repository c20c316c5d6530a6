"""Reads one Dockerfile as the repository builds it."""

import posixpath
import re
from collections.abc import Sequence
from functools import cache, partial

from gate.readers.dockerfile.grammar import check_instructions
from gate.readers.dockerfile.ignore import read_ignore
from gate.readers.dockerfile.parser import Parsed, Refused, frontend, parse
from gate.readers.dockerfile.projects import read_manifest, unbundled_servers
from gate.readers.dockerfile.stages import read_stages
from gate.readers.reading import Reading
from policies.model.build_context import Context
from policies.model.files import FileIndex, parents
from policies.model.image import COMPOSE, PIPELINE, SPEC, Build, Dockerfile
from policies.model.source import UNKNOWN, Text, Value
from policies.patterns import lazy_pattern

_TEMPLATE = lazy_pattern(r"\{\{|\{%|<%|%%\w+%%|@\w+@|^\s*#(?:include|ifdef)\b|^\s*\$[{A-Z]|\b__[A-Z_]+__\b", re.M)
_NOT_DEPLOYED = lazy_pattern(r"(?:^|[-_.])(?:test\w*|lint\w*|dev\w*|debug|ci|check|docs|coverage)(?:$|[-_.])")


def read_dockerfile(reading: Reading, text: Text, builds: Sequence[Build] = ()) -> Dockerfile | None:
    path = text.at.path
    try:
        if (image := frontend(text)) and not re.match(r"(.*/)?docker/dockerfile(-upstream)?([:@]|$)", image):
            reading.skip_file(path, "its `# syntax=` line names a frontend with a language of its own")
            return None
        parsed = parse(text)
        check_instructions(parsed.instructions)
        dockerfile = _assemble(reading, path, parsed, builds)
    except Refused as error:
        if _TEMPLATE.search(text.value) and not builds:
            reading.skip_file(path, "it is a template, and not a Dockerfile until it is filled in")
            return None
        reading.refuse("dockerfile", f"the image will not build: {error.message}", error.fix, error.at)
        dockerfile = None
    reading.count("dockerfiles", path)
    return dockerfile


def _assemble(reading: Reading, path: str, parsed: Parsed, builds: Sequence[Build]) -> Dockerfile:
    names = [
        "".join(word.text.lower() for word in line.args[2:]) for line in parsed.instructions if line.keyword == "FROM"
    ]
    folder = next((build.context for build in builds if build.context is not None), None)
    if folder is None:
        folder = _likely_context(reading.index, path, parsed)
    here = [build for build in builds if build.context in (None, folder)]
    final = max((_stage_built(build, names) for build in _deploying(here)), default=len(names) - 1)
    # A build of another stage, or in another context, makes another image.
    same = [build for build in here if build.rank == SPEC or _stage_built(build, names) == final]
    ignores = read_ignore(reading, path, folder)
    context, given = Context(reading.index, folder, ignores), _agreed(_deploying(same))
    stages = read_stages(reading, parsed, context, given)
    images = tuple(dict.fromkeys(image for build in same for image in build.images))
    declared = (word for line in parsed.instructions if line.keyword == "ARG" for word in line.args)
    dockerfile = Dockerfile(path, folder, stages, stages[final], images, ignores, unbundled_servers(reading, stages))
    dockerfile = dockerfile._replace(
        builds=tuple(one._replace(ignores=read_ignore(reading, path, one.context or "")) for one in builds),
        arguments=tuple(word._replace(text=word.text.partition("=")[0]) for word in declared),
        manifest=cache(partial(read_manifest, reading)),
    )
    if any("$" in line.rest.raw or any("$" in flag.text for flag in line.flags) for line in parsed.instructions):
        from gate.readers.dockerfile.unbound import mark_unbound

        marked, unbound = mark_unbound(parsed, stages, [one for one in _deploying(same) if one.rank == PIPELINE])
        if unbound:
            return dockerfile._replace(unbound=tuple(unbound), marked=read_stages(reading, marked, context, given))
    return dockerfile


def _stage_built(build: Build, names: list[str]) -> int:
    return names.index(build.target) if build.target and build.target in names else len(names) - 1


def _deploying(builds: Sequence[Build]) -> list[Build]:
    """The builds that best show how the deployed image is made. gate.yaml names no target and no arguments."""
    pinned = {image for build in builds if build.rank == SPEC for image in build.images}
    others = [build for build in builds if build.rank != SPEC and not _NOT_DEPLOYED.search(build.target)]
    # A command that builds one stage and gives it no name only fills a cache or exports files.
    others = [build for build in others if build.images or not build.target or build.rank == COMPOSE]
    others = [build for build in others if pinned.intersection(build.images)] or others
    return [build for build in others if build.rank == others[0].rank]


def _agreed(builds: Sequence[Build]) -> dict[str, Value]:
    """An argument on which the builds differ is unknown."""
    given = {name: value for build in builds for name, value in build.arguments.items()}
    for name, value in given.items():
        if any(name not in build.arguments or build.arguments[name].text != value.text for build in builds):
            given[name] = Value(UNKNOWN, value.at)
    return given


def _likely_context(files: FileIndex, path: str, parsed: Parsed) -> str:
    """The nearest folder above the Dockerfile in which most of its sources exist."""
    sources = [
        word.text
        for instruction in parsed.instructions
        if instruction.keyword in ("COPY", "ADD") and not instruction.flag("from")
        for word in instruction.args[:-1]
    ]
    for instruction in parsed.instructions:
        for mount in instruction.flag("mount"):
            sources += [] if "from=" in mount.text else re.findall(r"(?:source|src)=([^,]+)", mount.text)
    folders = parents(path)
    # `COPY . .` in a folder that holds only build files means the folder above.
    if posixpath.basename(folders[0]).lstrip(".") in ("docker", "dockerfiles", "build", "deploy", "containers"):
        folders[:2] = reversed(folders[:2])
    return max(folders, key=lambda folder: sum(bool(Context(files, folder).matching(source)) for source in sources))

"""How the repository builds its images: which Dockerfile, in which context, with which arguments and names."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from gate.errors import CannotCheck
from gate.readers.reading import Reading
from gate.readers.yaml.dialects import GITLAB
from gate.readers.yaml.load import YamlError, load_documents
from policies.model.files import join
from policies.model.image import COMPOSE, PIPELINE, SCRIPT, SKAFFOLD, SPEC, Build
from policies.model.image_name import ImageName
from policies.model.node import Node
from policies.model.pipeline import Step
from policies.model.repository import Model
from policies.model.shell import Command, Place
from policies.model.source import UNKNOWN, Location, Value
from policies.model.spec import ServiceSpec

BUILDERS = ("docker", "podman", "buildah", "nerdctl", "buildx", "depot")
_SWITCHES = (
    *("--check", "--compress", "--debug", "--disable-content-trust", "--force-rm", "--layers", "--load", "--no-cache"),
    *("--pull", "--pull-always", "--pull-never", "--push", "--quiet", "--rm", "--save", "--squash", "--squash-all"),
    *("--tls-verify", "-D", "-q"),
)
# For each action: its inputs for the Dockerfile, and for the image's names.
_ACTIONS = {
    "docker/build-push-action": ("file", "tags"),
    "depot/build-push-action": ("file", "tags"),
    "redhat-actions/buildah-build": ("containerfiles", "image"),
}


def read_builds(reading: Reading, model: Model) -> dict[str, list[Build]]:
    """By Dockerfile, the best source first. Those whose Dockerfile is missing are under the empty name."""
    builds: list[Build | None] = []
    for service in model.spec.services.values():
        with reading.guard(service.at.path):
            builds.append(_of_service(reading, service))
    for job in model.jobs():
        builds += (build_of_action(reading, step, job.steps) for step in job.steps)
        builds += builds_of_commands(reading, job.commands, PIPELINE)
    for script in model.scripts:
        builds += builds_of_commands(reading, script.commands, SCRIPT)
    for path in reading.find("deployed"):
        if path.endswith((".yml", ".yaml")) and re.search(r"(compose|skaffold)[^/]*$", path):
            with reading.guard(path):
                builds += _of_project_file(reading, path)
    by_dockerfile: dict[str, list[Build]] = {}
    for build in sorted(filter(None, builds), key=lambda build: build.rank):
        by_dockerfile.setdefault(build.dockerfile * reading.index.is_file(build.dockerfile), []).append(build)
    return by_dockerfile


def _build(
    reading: Reading,
    origin: tuple[int, Location],
    context: str | None,
    dockerfiles: Iterable[str | None],
    names: Iterable[str],
    target: str = "",
    arguments: Iterable[Value] = (),
    contexts: Iterable[str] = (),
    is_whole: bool = False,
) -> Build | None:
    """`dockerfiles` are the places to look in. An argument with no `=` takes its value from the caller's env."""
    places = list(filter(None, dockerfiles))
    dockerfile = next(filter(reading.index.is_file, places), "".join(places[:1]))
    if not dockerfile:
        return None
    repositories = (ImageName.parse(name).repository for name in names)
    images = tuple(name for name in repositories if name and not name.endswith(UNKNOWN))
    pairs = ((*argument.text.partition("="), argument.at) for argument in arguments)
    given = {name: Value(value if equals else UNKNOWN, at) for name, equals, value, at in pairs}
    named = tuple(one.partition("=")[0].lower() for one in contexts)
    context = context if context is not None and reading.index.is_folder(context) else None
    is_whole = is_whole and UNKNOWN not in "".join((*given, *named))
    return Build(*origin, dockerfile, context, images, target.lower(), given, named, is_whole)


def _located(reading: Reading, place: Place, path: str) -> str | None:
    """The repository's path, even if nothing is there."""
    found = place.find(path, reading.index)
    return next(place.candidates(path), None) if found is None and "://" not in path and path != "-" else found


def _within(context: str | None, name: str = "") -> list[str | None]:
    names = [name] if name else ["Dockerfile", "Containerfile", "dockerfile"]
    return [] if context is None else [join(context, name) for name in names]


def _of_service(reading: Reading, service: ServiceSpec) -> Build | None:
    context = service.context.text if service.context else None
    if service.dockerfile and not reading.index.is_file(service.dockerfile.text):
        raise CannotCheck(f"the service `{service.name}` names `{service.dockerfile.text}`, which is not a file")
    dockerfiles = [service.dockerfile.text] if service.dockerfile else _within(context)
    return _build(
        reading,
        (SPEC, (service.context or service.dockerfile or service).at),
        context,
        dockerfiles,
        [service.image.text] if service.image else [],
    )


def build_of_action(reading: Reading, step: Step, steps: Iterable[Step]) -> Build | None:
    if step.action not in _ACTIONS:
        return None
    file, tags = (_items(step.inputs.get(name)) for name in _ACTIONS[step.action])
    folder = "".join(_items(step.inputs.get("context"))).removeprefix("{{defaultContext}}").lstrip(":")
    place = step.script.place
    context = _located(reading, place, folder or ".")
    if UNKNOWN in tags:
        describing = (other for other in steps if other.uses and other.uses.text.startswith("docker/metadata-action"))
        # With several, it is not known whose output this step takes.
        if len(described := [_items(other.inputs.get("images")) for other in describing]) == 1:
            tags += [name.removeprefix("name=") for name in described[0] if not name.startswith("enable=")]
    listed = step.inputs.get("build-args", Value("", step.at))
    arguments = [listed._replace(text=line.strip().strip('"')) for line in listed.text.splitlines() if line.strip()]
    dockerfiles = [_located(reading, place, file[0])] if file else _within(context)
    # With no `context`, or with one in git, BuildKit reads the Dockerfile from within the context.
    if file and "{{defaultContext}}" in "".join(_items(step.inputs.get("context"))):
        dockerfiles[:0] = _within(context, file[0])
    origin = PIPELINE, (step.inputs.get("context") or step.uses or step).at
    target, contexts = "".join(_items(step.inputs.get("target"))), _items(step.inputs.get("build-contexts"))
    build = _build(reading, origin, context, dockerfiles, tags, target, arguments, contexts, is_whole=True)
    return build and build._replace(
        is_buildkit="buildah" not in step.action, is_whole=build.is_whole and "extra-args" not in step.inputs
    )


def _items(value: Value | None) -> list[str]:
    return re.findall(r"[^\s,]+", value.text) if value else []


def builds_of_commands(reading: Reading, commands: Iterable[Command], rank: int) -> Iterator[Build | None]:
    commands = [command for command in commands if command.program in (*BUILDERS, "executor", "kaniko")]
    retagged = [command.args[-2:] for command in commands if "tag" in command.args[:2] and command.args[2:]]
    for command in commands:
        is_kaniko = command.program not in BUILDERS
        folder = command.option("--context", "-c").removeprefix("dir://") if is_kaniko else context_argument(command)
        if not folder:
            continue
        context = _located(reading, command.place, folder)
        file = command.option("-f", "--file", "--dockerfile")
        dockerfiles = [_located(reading, command.place, file)] if file else _within(context)
        if is_kaniko and file:
            dockerfiles += _within(context, file)
        names = [name.text for name in command.options("-t", "--tag", "-d", "--destination")]
        built = {ImageName.parse(name).repository for name in names} - {UNKNOWN}
        names += [new for old, new in retagged if ImageName.parse(old).repository in built]
        arguments = command.options("--build-arg")
        target, contexts = command.option("--target"), [one.text for one in command.options("--build-context")]
        is_whole = not any(word.text.startswith("--build-arg-") for word in command.words) and not any(
            word.text.startswith(UNKNOWN) and (not before.text.startswith("-") or before.text in _SWITCHES)
            for before, word in pairwise(command.words)
        )
        build = _build(reading, (rank, command.at), context, dockerfiles, names, target, arguments, contexts, is_whole)
        yield build and build._replace(is_buildkit=command.program not in ("podman", "buildah") and not is_kaniko)


def context_argument(command: Command) -> str | None:
    """The context of a build command; None for any other command."""
    operands, words = [], iter(command.args)
    for word in words:
        if word == "-" or not word.startswith("-"):
            operands.append(word)
        elif "=" not in word and word not in _SWITCHES:
            next(words, None)
    while operands and operands[0] in ("buildx", "image", "builder"):
        del operands[0]
    if not operands or operands[0] not in ("build", "bud", "b"):
        return None
    # An unknown word is more often a list of flags than the context.
    return next((word for word in operands[1:] if word != UNKNOWN), UNKNOWN if operands[1:] else ".")


def _of_project_file(reading: Reading, path: str) -> Iterator[Build | None]:
    """Compose and Skaffold files. They only lend facts: one that cannot be read lends none."""
    text, folder = reading.text(path), posixpath.dirname(path)
    try:
        documents = list(load_documents(text, GITLAB)) if text and "build" in text.value else []
    except YamlError:
        return
    for document in documents:
        for _, service in document["services"].items():
            if build := service["build"]:
                context = join(folder, with_defaults(build.text or build["context"].text))
                names = [with_defaults(name.text) for name in (service["image"], *build["tags"])]
                dockerfiles = _within(context, with_defaults(build["dockerfile"].text))
                target = with_defaults(build["target"].text)
                arguments, contexts = (
                    _arguments(build["args"]),
                    [one.text for one in _arguments(build["additional_contexts"])],
                )
                yield _build(
                    reading,
                    (COMPOSE, (build["context"] or build).at),
                    context,
                    dockerfiles,
                    names,
                    target,
                    arguments,
                    contexts,
                )
        for artifact in document["build"]["artifacts"]:
            context, docker = join(folder, artifact["context"].text), artifact["docker"] or artifact["kaniko"]
            dockerfiles = _within(context, docker["dockerfile"].text)
            names, arguments = [artifact["image"].text], _arguments(docker["buildArgs"])
            yield _build(
                reading, (SKAFFOLD, artifact.at), context, dockerfiles, names, docker["target"].text, arguments
            )


def _arguments(node: Node) -> list[Value]:
    named = [Value(f"{name}={with_defaults(value.text)}" if value else name, value.at) for name, value in node.items()]
    return [*named, *(Value(with_defaults(item.text), item.at) for item in node)]


def with_defaults(text: str) -> str:
    """Compose's `${NAME:-default}` is its default; any other variable, or a Skaffold template, is unknown."""
    return re.sub(r"\$\{\w+:?-([^${}]*)\}|\$\{[^}]*\}+|\$\w+|\{\{.*?\}\}", lambda found: found[1] or UNKNOWN, text)

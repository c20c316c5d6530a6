"""How the repository builds its images: which Dockerfile, in which context, with which arguments and names."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from gate.errors import CannotCheck
from gate.readers.reading import Reading
from gate.readers.yaml.dialects import GITLAB
from gate.readers.yaml.load import YamlError, load_documents
from policies.model.files import join
from policies.model.image_name import ImageName
from policies.model.node import Node
from policies.model.pipeline import Step
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Value
from policies.model.spec import ServiceSpec

# Who knows best how the deployed image is built.
SPEC, PIPELINE, SCRIPT, SKAFFOLD, COMPOSE = range(5)

_BUILDERS = ("docker", "podman", "buildah", "nerdctl", "buildx", "depot")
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


class Build(NamedTuple):
    rank: int
    dockerfile: str
    context: str | None  # None when it cannot be known
    images: tuple[str, ...] = ()
    target: str = ""
    arguments: Mapping[str, Value] = {}


def read_builds(reading: Reading, model: Model) -> dict[str, list[Build]]:
    """By Dockerfile, the best source first."""
    builds: list[Build | None] = []
    for service in model.spec.services.values():
        with reading.guard(service.at.path):
            builds.append(_of_service(reading, service))
    for job in model.jobs():
        builds += (_of_action(reading, step, job.steps) for step in job.steps)
        builds += _of_commands(reading, job.commands, PIPELINE)
    for script in model.scripts:
        builds += _of_commands(reading, script.commands, SCRIPT)
    for path in reading.find("deployed"):
        if path.endswith((".yml", ".yaml")) and re.search(r"(compose|skaffold)[^/]*$", path):
            with reading.guard(path):
                builds += _of_project_file(reading, path)
    by_dockerfile: dict[str, list[Build]] = {}
    for build in sorted(filter(None, builds), key=lambda build: build.rank):
        by_dockerfile.setdefault(build.dockerfile, []).append(build)
    return by_dockerfile


def _build(
    reading: Reading,
    rank: int,
    context: str | None,
    dockerfiles: Iterable[str | None],
    names: Iterable[str],
    target: str = "",
    arguments: Iterable[Value] = (),
) -> Build | None:
    """`dockerfiles` are the places to look in. An argument with no `=` takes its value from the caller's env."""
    dockerfile = next((path for path in dockerfiles if path and reading.index.is_file(path)), None)
    if dockerfile is None:
        return None
    repositories = (ImageName.parse(name).repository for name in names)
    images = tuple(name for name in repositories if name and not name.endswith(UNKNOWN))
    pairs = ((*argument.text.partition("="), argument.at) for argument in arguments)
    given = {name: Value(value if equals else UNKNOWN, at) for name, equals, value, at in pairs}
    context = context if context is not None and reading.index.is_folder(context) else None
    return Build(rank, dockerfile, context, images, target.lower(), given)


def _within(context: str | None, name: str = "") -> list[str | None]:
    names = [name] if name else ["Dockerfile", "Containerfile", "dockerfile"]
    return [] if context is None else [join(context, name) for name in names]


def _of_service(reading: Reading, service: ServiceSpec) -> Build | None:
    context = service.context.text if service.context else None
    if service.dockerfile and not reading.index.is_file(service.dockerfile.text):
        raise CannotCheck(f"the service `{service.name}` names `{service.dockerfile.text}`, which is not a file")
    dockerfiles = [service.dockerfile.text] if service.dockerfile else _within(context)
    return _build(reading, SPEC, context, dockerfiles, [service.image.text] if service.image else [])


def _of_action(reading: Reading, step: Step, steps: Iterable[Step]) -> Build | None:
    if step.action not in _ACTIONS:
        return None
    file, tags = (_items(step.inputs.get(name)) for name in _ACTIONS[step.action])
    folder = "".join(_items(step.inputs.get("context"))).removeprefix("{{defaultContext}}").lstrip(":")
    place = step.script.place
    context = place.find(folder or ".", reading.index)
    if UNKNOWN in tags:
        describing = (other for other in steps if other.uses and other.uses.text.startswith("docker/metadata-action"))
        # With several, it is not known whose output this step takes.
        if len(described := [_items(other.inputs.get("images")) for other in describing]) == 1:
            tags += [name.removeprefix("name=") for name in described[0] if not name.startswith("enable=")]
    listed = step.inputs.get("build-args", Value("", step.at))
    arguments = [listed._replace(text=line.strip().strip('"')) for line in listed.text.splitlines() if line.strip()]
    dockerfiles = [place.find(file[0], reading.index)] if file else _within(context)
    return _build(reading, PIPELINE, context, dockerfiles, tags, "".join(_items(step.inputs.get("target"))), arguments)


def _items(value: Value | None) -> list[str]:
    return re.findall(r"[^\s,]+", value.text) if value else []


def _of_commands(reading: Reading, commands: Iterable[Command], rank: int) -> Iterator[Build | None]:
    commands = [command for command in commands if command.program in (*_BUILDERS, "executor", "kaniko")]
    retagged = [command.args[-2:] for command in commands if "tag" in command.args[:2] and command.args[2:]]
    for command in commands:
        is_kaniko = command.program not in _BUILDERS
        folder = _last(command, "--context", "-c").removeprefix("dir://") if is_kaniko else _context_argument(command)
        if not folder:
            continue
        context = command.place.find(folder, reading.index)
        file = _last(command, "-f", "--file", "--dockerfile")
        dockerfiles = [command.place.find(file, reading.index)] if file else _within(context)
        if is_kaniko and file:
            dockerfiles += _within(context, file)
        names = [name.text for name in command.options("-t", "--tag", "-d", "--destination")]
        built = {ImageName.parse(name).repository for name in names} - {UNKNOWN}
        names += [new for old, new in retagged if ImageName.parse(old).repository in built]
        arguments = command.options("--build-arg")
        yield _build(reading, rank, context, dockerfiles, names, _last(command, "--target"), arguments)


def _last(command: Command, *names: str) -> str:
    return "".join(value.text for value in command.options(*names)[-1:])


def _context_argument(command: Command) -> str | None:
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
                yield _build(reading, COMPOSE, context, dockerfiles, names, target, _arguments(build["args"]))
        for artifact in document["build"]["artifacts"]:
            context, docker = join(folder, artifact["context"].text), artifact["docker"] or artifact["kaniko"]
            dockerfiles = _within(context, docker["dockerfile"].text)
            names, arguments = [artifact["image"].text], _arguments(docker["buildArgs"])
            yield _build(reading, SKAFFOLD, context, dockerfiles, names, docker["target"].text, arguments)


def _arguments(node: Node) -> list[Value]:
    named = [Value(f"{name}={with_defaults(value.text)}" if value else name, value.at) for name, value in node.items()]
    return [*named, *(Value(with_defaults(item.text), item.at) for item in node)]


def with_defaults(text: str) -> str:
    """Compose's `${NAME:-default}` is its default; any other variable, or a Skaffold template, is unknown."""
    return re.sub(r"\$\{\w+:?-([^${}]*)\}|\$\{[^}]*\}+|\$\w+|\{\{.*?\}\}", lambda found: found[1] or UNKNOWN, text)

"""Versions that a CI job sets up, runs in, or starts beside itself."""

import re
from collections.abc import Iterator, Sequence

from gate.readers.reading import Reading
from gate.readers.versions.files import set_up_from
from gate.readers.versions.projects import LANGUAGES, Projects, is_auxiliary
from gate.readers.versions.spellings import in_image, starts_server, version_of
from gate.readers.versions.work import downloaded_kubectl, is_bound, is_tooling, uses_uv, working
from policies.model.pipeline import Job, Step
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Value
from policies.model.version import DATABASES, VersionMention

# A part of an action's name, to its tool and its inputs for the version.
_ACTIONS = {
    **dict.fromkeys(("setup-python", "setup-uv", "setup-pdm", "setup-miniconda"), ("python", "python-version")),
    "setup-node": ("node", "node-version"),
    "setup-go": ("go", "go-version"),
    "setup-java": ("java", "java-version"),
    "setup-kubectl": ("kubectl", "version"),
    "setup-postgres": ("postgres", "postgres-version"),
    "action-setup-postgres": ("postgres", "postgres-version"),
    "postgresql-action": ("postgres", "postgresql version"),
    "setup-mysql": ("mysql", "mysql-version"),
    "setup-mariadb": ("mariadb", "mariadb-version"),
}
# `test-3.12`, `test:pg16` and `test-next` are a matrix that is written out.
_VARIANT = r"(?i)[\d\W_]|python|py|node|postgres|pg|next|latest|nightly|oldest|compat|min|max"


def in_job(reading: Reading, job: Job, projects: Projects) -> Iterator[VersionMention]:
    if projects.files.purpose(job.at.path) != "deployed":
        return
    commands = job.commands
    subject, choice = f"the job `{job.id}`", re.sub(_VARIANT, "", job.at.path + job.id)
    environment = job.environment.text if job.environment else ""
    for tool, value, step in _named(reading, job):
        via = (step.uses.at,) if step and step.uses and step.uses.at.path != value.at.path else ()
        mention = VersionMention(tool, value, "ci", subject, None, choice, "", environment, via)
        if tool == "kubectl":
            yield mention._replace(tool="kubernetes", use="kubectl")
        elif tool in LANGUAGES:
            mention = _of_language(mention, job, commands, projects)
            # setup-uv sets `UV_PYTHON`, so uv fetches no other.
            is_forced = bool(step and step.uses and "setup-uv" in step.uses.text) and uses_uv(commands)
            yield mention._replace(strict=True) if is_forced and not any(s.condition for s in job.steps) else mention
        else:
            folders = {command.place.find(".", projects.files) for command in commands} - {None}
            folder = max(folders, key=lambda folder: len(folder or ""), default=None) or projects.files.project
            yield mention._replace(folder=projects.of(tool, f"{folder}/_".lstrip("/")))


def _of_language(mention: VersionMention, job: Job, commands: Sequence[Command], projects: Projects) -> VersionMention:
    tool = mention.tool
    if not (work := working(tool, commands, projects.files)):
        is_for_actions = any(step.uses and not re.search(r"setup|checkout|cache", step.uses.text) for step in job.steps)
        return mention._replace(use="tooling" if is_for_actions or is_tooling(tool, commands) else "unsure")
    folder = projects.worked_on(tool, work)
    if job.tolerated or (folder and is_auxiliary(projects.files, folder + "/_")):
        return mention._replace(use="tooling")
    # Outside its official image, Go fetches the toolchain that go.mod asks for.
    strict = is_bound(tool, commands) and (tool != "go" or bool(job.container))
    return mention._replace(folder=folder, strict=strict and not any(step.condition for step in job.steps))


def _named(reading: Reading, job: Job) -> Iterator[tuple[str, Value, Step | None]]:
    set_up = [(tool, value, step) for step in job.steps for tool, value in _set_up(reading, step)]
    yield from set_up
    if job.container:
        # A job that runs in a database's image is there for the client.
        unused = {*DATABASES, *(tool for tool, _, _ in set_up)}
        yield from ((tool, value, None) for tool, value in _of_image(job.container.image) if tool not in unused)
    servers = [service.image for service in job.services]
    servers += (step.inputs["node_image"] for step in job.steps if "node_image" in step.inputs)
    servers += (image for command in job.commands for image in _started(command))
    for tool, value in (found for image in servers for found in _of_image(image)):
        if tool in (*DATABASES, "kubernetes"):
            yield tool, value, None
    yield from (("kubectl", value, None) for value in downloaded_kubectl(job.commands))


def _of_image(image: Value) -> Iterator[tuple[str, Value]]:
    return ((tool, Value(version, image.at)) for tool, version in in_image(image.text))


def _set_up(reading: Reading, step: Step) -> Iterator[tuple[str, Value]]:
    action = step.action.rpartition("/")[2]
    if action not in _ACTIONS:
        return
    tool, name = _ACTIONS[action]
    if (given := step.inputs.get(name)) and given.text.strip():
        for line in given.text.strip().splitlines():
            version = version_of(tool, line)
            yield tool, Value(UNKNOWN if version is None else version, given.at)
    elif file := step.inputs.get(name + "-file") or (action == "setup-python" and Value(".python-version", step.at)):
        path = step.script.place.find(file.text, reading.index)
        if path and reading.index.is_file(path):
            yield from ((tool, value) for value in set_up_from(reading, path, tool))


def _started(command: Command) -> Iterator[Value]:
    """The image of a server that `docker run` or `kind create cluster` starts."""
    if command.program == "kind":
        yield from command.options("--image")
    elif command.program in ("docker", "podman") and "run" in command.args[:2] and not command.options("--entrypoint"):
        for index, word in enumerate(command.words):
            if re.fullmatch(r"[\w./-]+:[\w.-]+", word.text) and any(in_image(word.text)):
                if starts_server(list(command.args[index:])):
                    yield word
                return

"""Versions in the images of Dockerfiles, manifests and Compose files."""

import re
from collections.abc import Iterable, Iterator

from gate.readers.dockerfile.builds import with_defaults
from gate.readers.reading import Reading
from gate.readers.versions.projects import LANGUAGES, Projects, is_auxiliary
from gate.readers.versions.spellings import in_image, starts_server
from gate.readers.versions.work import downloaded_kubectl, is_bound, uses_uv, working
from gate.readers.yaml.dialects import GITLAB
from gate.readers.yaml.load import YamlError, load_documents
from policies.model.files import names_development
from policies.model.image import Copy, Dockerfile, Execution, Stage
from policies.model.kubernetes import Environment
from policies.model.node import Node
from policies.model.source import Value
from policies.model.version import WITNESSES, Use, VersionMention

_FOR_TOOLS = r"(?i)(?:^|[/._-])(?:docs?|lint\w*|tools?|ci)(?:$|[._-])[^/]*$"
_PACKAGES = r"venv|site-packages|\.local/?$|^/install/?$|^/usr/local(?:/lib)?/?$"


def in_dockerfile(dockerfile: Dockerfile, projects: Projects) -> Iterator[VersionMention]:
    path, used = dockerfile.path, dockerfile.used
    subject = f"the image of `{path}`"
    is_helper = is_auxiliary(projects.files, path) or re.search(_FOR_TOOLS, path)
    by_base: dict[Value, list[Stage]] = {}
    for stage in used:
        by_base.setdefault(stage.base, []).append(stage)
    for base, stages in by_base.items():
        is_final = base == dockerfile.final.base
        for tool, version in in_image(base.text):
            use: Use = "local" if names_development(path, "e2e") else "deployed" if is_final else "build"
            mention = VersionMention(tool, Value(version, base.at), use, subject, dockerfile=path)
            if tool in LANGUAGES:
                mention = _of_language(mention, dockerfile, stages, projects)
            elif tool == "kubectl":
                mention = mention._replace(tool="kubernetes", use="kubectl")
            elif is_final and starts_server(_launch(dockerfile.final)):
                mention = mention._replace(use="local", folder=projects.of(tool, path))
            else:
                continue
            if given := next((value for value in stages[0].base_from if version and version in value.text), None):
                mention = mention._replace(value=Value(version, given.at), via=(base.at,))
            yield mention._replace(use="unsure") if is_helper and mention.use in WITNESSES else mention
    for value in downloaded_kubectl(command for stage in used for command in stage.commands):
        yield VersionMention("kubernetes", value, "kubectl", subject, dockerfile=path)


def _of_language(
    mention: VersionMention, dockerfile: Dockerfile, stages: list[Stage], projects: Projects
) -> VersionMention:
    tool, final = mention.tool, dockerfile.final
    commands = [command for stage in stages for command in stage.commands]
    work = working(tool, commands, projects.files)
    copied = {projects.around(tool, source) for stage in stages for _, source in stage.place.mounts} - {None}
    own = projects.of(tool, dockerfile.path)
    folder = own if own in copied or not copied else copied.pop() if len(copied) == 1 else None
    if folder is None and work:
        folder = projects.worked_on(tool, work)
    numbers = {stage.number for stage in stages}
    copies = (step for stage in dockerfile.stages if stage.base == final.base for step in stage.steps)
    taken = [
        step.at.line
        for step in copies
        if isinstance(step, Copy) and step.stage in numbers and _brings_packages(step, dockerfile)
    ]
    if final.number in numbers:
        strict = is_bound(tool, commands, runs=bool(final.place.mounts))
        return mention._replace(folder=folder, strict=strict or (tool == "python" and _loses_fetched(dockerfile)))
    if not work and not taken and not (copied and tool in ("go", "java")):
        return mention._replace(use="tooling")
    runtime = next((version for named, version in in_image(final.base.text) if named == "java"), "")
    if tool == "java" and _major(mention.value.text) < _major(runtime):
        return mention._replace(use="unsure", folder=folder)  # a newer Java runs what an older one compiled
    packages_from = taken[0] if taken and tool == "python" else None
    return mention._replace(folder=folder, strict=is_bound(tool, commands), packages_from=packages_from)


def _brings_packages(copy: Copy, dockerfile: Dockerfile) -> bool:
    """By their folder's name, or as a project's folder with the `.venv` that the final stage puts on `PATH`."""
    if any("UV_PYTHON_INSTALL_DIR" in stage.variables for stage in dockerfile.used):
        return False  # the packages are for a Python that uv fetched, and not the base image's
    if any(re.search(_PACKAGES, source) for source in copy.sources):
        return True
    final = dockerfile.final
    path = final.env.values["PATH"].text.split(":") if "PATH" in final.env.values else []
    is_used = any(f"{copy.destination.rstrip('/')}/{name}/bin" in path for name in (".venv", "venv"))
    return is_used and not any("venv" in c.args or uses_uv([c]) for c in final.commands)


def _loses_fetched(dockerfile: Dockerfile) -> bool:
    """Whether a Python that uv fetches would stay in root's home, which the image's user cannot read."""
    runs = [step for stage in dockerfile.used for step in stage.steps if isinstance(step, Execution)]
    syncs = [step for step in runs if uses_uv(step.commands)]
    commands = [command for step in runs for command in step.commands]
    is_moved = any({"UV_PYTHON_INSTALL_DIR", "HOME", "XDG_DATA_HOME"} & {*stage.variables} for stage in dockerfile.used)
    is_opened = any(command.program in ("chmod", "chown") and "/root" in " ".join(command.args) for command in commands)
    by_root = bool(syncs) and not any(step.user for step in syncs)
    user = dockerfile.final.user
    return by_root and not (is_moved or is_opened) and bool(user and not re.match(r"(?:root|0)\b", user.text))


def _major(version: str) -> int:
    return int(major) if (major := version.partition(".")[0]).isdigit() else 0


def _launch(stage: Stage) -> list[str]:
    launches = filter(None, (stage.entrypoint, stage.cmd))
    return [text for one in launches for text in ([one.script.value] if one.script else (w.text for w in one.words))]


def in_environment(environment: Environment, projects: Projects) -> Iterator[VersionMention]:
    name = environment.name
    for workload in environment.objects:
        for container in workload.containers():
            for tool, version in in_image(container["image"].text):
                value = Value(version, container["image"].at)
                if projects.files.purpose(value.at.path) != "deployed" and not environment.spec:
                    continue
                mention = VersionMention(tool, value, "unsure", workload.subject, environment=name)
                if tool == "kubectl":
                    yield mention._replace(tool="kubernetes", use="kubectl")
                elif tool in LANGUAGES:
                    yield mention
                elif starts_server(_words([*container["command"], *container["args"]])):
                    yield mention._replace(use="deployed", folder=projects.of(tool, value.at.path), choice=name)
        if workload.api_version.startswith("postgresql.cnpg.io/"):
            image = workload.node["spec"]["imageName"]
            for tool, version in in_image(image.text):
                folder = projects.of(tool, image.at.path)
                yield VersionMention(
                    tool, Value(version, image.at), "deployed", workload.subject, folder, name, "", name
                )


def in_compose(reading: Reading, path: str, projects: Projects) -> Iterator[VersionMention]:
    text = reading.text(path)
    try:
        documents = list(load_documents(text, GITLAB)) if text and "image" in text.value else []
    except YamlError:
        return  # a Compose file only lends facts
    for name, service in (entry for document in documents for entry in document["services"].items()):
        image = with_defaults(service["image"].text)
        for tool, version in in_image(image) if not service["build"] else ():
            use: Use = "deployed" if "prod" in path.rpartition("/")[2] else "local"
            words = _words([*service["entrypoint"].one_or_many(), *service["command"].one_or_many()])
            if tool in LANGUAGES:
                use = "unsure"
            elif tool in ("kubectl", "kubernetes") or not starts_server(words):
                continue
            use = "unsure" if is_auxiliary(projects.files, path) else use
            value, subject = Value(version, service["image"].at), f"`{name}` in `{path}`"
            yield VersionMention(tool, value, use, subject, projects.of(tool, path), path)


def _words(nodes: Iterable[Node]) -> list[str]:
    return [node.text for node in nodes]

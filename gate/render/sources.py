"""What makes up an environment: gate.yaml says so, or the commands that deploy it."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gate.readers.manifests import MANIFEST_SUFFIXES
from gate.readers.reading import Reading
from policies.model.kubectl.calls import Call, cluster_calls
from policies.model.kubernetes import Sources
from policies.model.repository import Model
from policies.model.source import Value
from policies.model.spec import EnvironmentSpec, HelmSpec

_APPLYING = ("apply", "create", "replace")
_HELM_SETTINGS = ("--set", "--set-string", "--set-json", "--set-literal")


def from_spec(reading: Reading, spec: EnvironmentSpec) -> Sources:
    files: list[str] = []
    for named in spec.manifests:
        found = _manifest_files(reading, named.text, recursive=True)
        if not found:
            reading.cannot_check(named.at, f"environment {spec.name}", f"`{named.text}` holds no YAML or JSON file")
        files += found
    return Sources(
        spec.name,
        spec.namespace.text if spec.namespace else "",
        spec,
        tuple(dict.fromkeys(files)),
        overlays=(spec.kustomize.text,) if spec.kustomize else (),
        charts=(spec.helm,) if spec.helm else (),
    )


def from_commands(reading: Reading, model: Model) -> list[Sources]:
    """What one run surely deploys to one place belongs together. Each of its branches stands alone."""
    if not any(command.program in ("kubectl", "helm") for run in model.runs() for command in run.commands):
        return []
    grouped: dict[object, Sources] = {}
    for call in cluster_calls(model):
        job, aim = call.run.job, call.aim
        name = job.environment.text if job and job.environment and job.environment.known else job and job.id
        namespace = aim.namespace.text if aim.namespace and aim.namespace.known else ""
        given = _given(reading, call, Sources(name or call.command.at.path, namespace))
        if given.is_empty:
            continue
        branch = (call.command.at, call.position) if call.command.conditional or given.overlays else None
        key = (id(call.run.commands[0]), aim.context and aim.context.text, namespace, branch)
        known = grouped.get(key, Sources(given.name, namespace))
        grouped[key] = known._replace(
            files=tuple(dict.fromkeys(known.files + given.files)),
            heredocs=known.heredocs + given.heredocs,
            overlays=known.overlays + given.overlays,
            charts=known.charts + given.charts,
        )
    alike = {(*one[:4], *one[5:], *((text.at, text.value) for text in one.heredocs)): one for one in grouped.values()}
    return list(alike.values())


def _given(reading: Reading, call: Call, sources: Sources) -> Sources:
    command, line, index = call.command, call.invocation, reading.index
    if not line:
        return sources._replace(charts=tuple(_chart(reading, call)))
    if line.name not in _APPLYING:
        return sources
    files, overlays = [], [command.place.find(value.text, index) for value in line.values("kustomize")]
    reads_stdin = False
    for value in line.values("filename"):
        reads_stdin |= value.text in ("-", "/dev/stdin")
        for path in command.place.candidates(value.text):
            files += _manifest_files(reading, path, bool(line.is_on("recursive")))
    if reads_stdin and (piped := command.piped_from) and {"kustomize"} & {piped.program, *piped.args[:1]}:
        folders = [arg for arg in piped.args[1:] if not arg.startswith("-")]
        overlays.append(piped.place.find([*folders, "."][0], index))
    return sources._replace(
        files=tuple(files),
        heredocs=(command.stdin,) if reads_stdin and command.stdin else (),
        overlays=tuple(path for path in overlays if path is not None),
    )


def _chart(reading: Reading, call: Call) -> Iterator[HelmSpec]:
    """A setting that cannot be known is left out, so the chart's default stands in for it."""
    command, index = call.command, reading.index
    if not {"install", "upgrade"} & set(command.args):
        return
    for before, word in zip(command.words, command.words[1:], strict=False):
        chart = command.place.find(word.text, index) if not word.text.startswith("-") else None
        if chart is None or not index.is_file(posixpath.join(chart, "Chart.yaml")):
            continue
        given = [Value(path, file.at) for file in command.options("-f", "--values") for path in file.text.split(",")]
        values = [file._replace(text=command.place.find(file.text, index) or "") for file in given]
        if all(value.text for value in values):
            settings = ((flag, one.text) for flag in _HELM_SETTINGS for one in command.options(flag) if one.known)
            release = before.text if re.fullmatch(r"[a-z0-9][a-z0-9.-]*", before.text) else ""
            yield HelmSpec(word._replace(text=chart), release, tuple(values), tuple(settings))
        return


def _manifest_files(reading: Reading, path: str, recursive: bool) -> list[str]:
    index = reading.index
    if index.is_file(path):
        return [path]
    if "*" in path:
        listed = index.under(posixpath.dirname(path.partition("*")[0]))
        inside = [f for f in listed if fnmatchcase(f, path) and (recursive or f.count("/") == path.count("/"))]
    else:
        inside = [file for file in index.under(path) if recursive or posixpath.dirname(file) == path]
    return [file for file in inside if file.endswith(MANIFEST_SUFFIXES)]

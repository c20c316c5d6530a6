"""Writes a commented gate.yaml from what a repository shows. It copies names and never a variable's value."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from assertions.env_names import names_database_url
from assertions.placeholders import words_of
from gate.report.text import printable
from policies.model.files import is_inside, names_development
from policies.model.image import Dockerfile
from policies.model.image_name import ImageName
from policies.model.kubernetes import Sources
from policies.model.regions import region_named
from policies.model.repository import Model
from policies.model.secret_names import secret_kind
from policies.model.version import suggested_pins


def first_spec(model: Model, environments: Sequence[Sources], faulty: Collection[str] = ()) -> str:
    """`faulty` are the files that have errors once the environments are taken to be deployed."""
    writer = _Writer(model)
    sections = (
        _section(
            "versions", "As typed: a prefix, or a range such as >=3.11,<3.13.", writer.versions(), 'python: "3.12"'
        ),
        _section("env", "The shape of a variable, wherever it is set.", writer.env(), "PG_DSN: {type: url}"),
        _section("services", "What is built, and what it must receive.", writer.services(), "web: {context: .}"),
        _section("database", "The variable that holds its URL.", writer.database(), "url_env: PG_DSN"),
        _section(
            "environments",
            "What is deployed together. Add `context:` to catch a command aimed at another cluster.",
            writer.environments([one for one in environments if one.is_real or not writer.draws_on(one, faulty)]),
            "production: {namespace: shop, manifests: [k8s]}",
        ),
        _section("packages", "What code must not import.", (), "forbid: [aiohttp]"),
        _section("policy", "What no command may use.", (), 'kubectl: {forbid: ["--record", "delete namespace"]}'),
    )
    return "\n".join(("# What `gate check` holds this repository to. Every key is optional.\n", *sections))


def without_lines(text: str, numbers: Collection[int]) -> str:
    """The same lines, with these made comments."""

    def commented(line: str) -> str:
        note = ", but not everywhere" if "  # " in line.strip() else "  # not so everywhere"
        return line.replace(line.lstrip(), f"# {line.lstrip()}{note}")

    return "\n".join(commented(line) if number in numbers else line for number, line in enumerate(text.split("\n"), 1))


def _section(key: str, comment: str, lines: Iterable[str], example: str) -> str:
    body = "".join(f"  {line}\n" for line in lines)
    return f"# {comment}\n" + (f"{key}:\n{body}" if body else f"# {key}:\n#   {example}\n")


class _Writer:
    def __init__(self, model: Model) -> None:
        self._model, self._project = model, model.files.project
        self._required = {read.name for start in model.starts if start.process for read in start.reads if read.required}

    def versions(self) -> Iterator[str]:
        for tool, pin in suggested_pins(self._model).items():
            yield f"{tool}: {json.dumps(pin.text)}  # as in {printable(self._relative(pin.at.path))}"

    def env(self) -> Iterator[str]:
        model = self._model
        deployed = [process for process in model.processes if process.deployed and process.dockerfile]
        from_secrets = {name for process in deployed for name in process.secret_names}
        for name in sorted(self._required | from_secrets | set(self._database_url())):
            shape = ["type: url"] if names_database_url(name) and not self._is_other_than_url(name) else []
            is_secret = name in from_secrets and (secret_kind(name) or shape) and not self._is_written_out(name)
            shape += ["secret: true"] if is_secret else []
            yield f"{_quoted(name)}: {{{', '.join(shape)}}}"
        envs = (*(process.env for process in deployed), *(step.env for job in model.jobs() for step in job.steps))
        regions = {env.values["AWS_REGION"].text for env in envs if "AWS_REGION" in env.values}
        if (
            len(regions := set(filter(region_named, regions))) == 1
            and "AWS_REGION" not in self._required | from_secrets
        ):
            yield f"AWS_REGION: {{equals: {_quoted(regions.pop())}}}"

    def services(self) -> Iterator[str]:
        taken: set[str] = set()
        for dockerfile in self._model.dockerfiles:
            image = self._image(dockerfile)
            if not image or names_development(dockerfile.path) or not is_inside(dockerfile.path, self._project):
                continue
            name = ImageName(image).basename
            if name in taken:
                continue
            taken.add(name)
            yield f"{_quoted(name)}:"
            yield f"  image: {_quoted(image)}"
            yield f"  dockerfile: {self._path(dockerfile.path)}"
            yield f"  context: {self._path(dockerfile.context)}"
            if needs := self._needs(dockerfile):
                yield f"  env: [{', '.join(map(_quoted, needs))}]"

    def database(self) -> Iterator[str]:
        yield from (f"url_env: {_quoted(name)}" for name in self._database_url())
        own = [one for one in self._model.histories if one.tool == "alembic" and self._is_own(one.folder)]
        if len(own) == 1:
            yield f"alembic: {self._path(own[0].config or own[0].folder)}"

    def environments(self, listed: Sequence[Sources]) -> Iterator[str]:
        """Those with a workload. A chart with `--set` is left to its command, which is still read."""
        shorts, taken = Counter(map(_short, listed)), Counter[str]()
        read = {
            environment.name for environment in self._model.environments if any(o.pod_spec for o in environment.objects)
        }
        for one in listed:
            paths = (*one.files, *one.overlays, *(chart.chart.text for chart in one.charts))
            is_plain = len(one.overlays) < 2 and len(one.charts) < 2 and not any(chart.set for chart in one.charts)
            if one.name not in read or not paths or not is_plain or not all(map(self._is_own, paths)):
                continue
            # A chart's defaults alone are not an install, unless a command is seen to make one of them.
            if any(not chart.complete and not chart.values for chart in one.charts):
                continue
            name = _short(one) if shorts[_short(one)] == 1 else one.name
            taken[name] += 1
            yield f"{_quoted(name if taken[name] == 1 else f'{name}-{taken[name]}')}:"
            yield from [f"  context: {_quoted(one.context)}"] if one.context else ()
            yield from [f"  namespace: {_quoted(one.namespace)}"] if one.namespace else ()
            yield from [f"  manifests: [{', '.join(map(self._path, self._folded(one.files)))}]"] if one.files else ()
            yield from (f"  kustomize: {self._path(folder)}" for folder in one.overlays)
            for chart in one.charts:
                values = ", ".join(self._path(file.text) for file in chart.values)
                release = f", release: {_quoted(chart.release)}" if chart.release else ""
                yield f"  helm: {{chart: {self._path(chart.chart.text)}{release}, values: [{values}]}}"

    def draws_on(self, sources: Sources, paths: Collection[str]) -> bool:
        rendered = (one.files or () for one in self._model.environments if one.name == sources.name)
        own = {*sources.files, *(path for files in rendered for path in files)}
        folders = (*sources.overlays, *(chart.chart.text for chart in sources.charts))
        return any(path in own or any(is_inside(path, folder) for folder in folders) for path in paths)

    def _folded(self, files: Sequence[str]) -> Sequence[str]:
        """Their folder, if they are all of it."""
        folder = posixpath.dirname(files[0])
        inside = {path for path in self._model.files.under(folder) if path.endswith((".yaml", ".yml", ".json"))}
        return [folder] if inside == set(files) and folder != self._project else files

    def _image(self, dockerfile: Dockerfile) -> str | None:
        used = (
            p.deployed for p in self._model.processes if p.dockerfile is dockerfile and p.deployed and not p.inferred
        )
        names = (*(ImageName.parse(one.container["image"].text).repository for one in used), *dockerfile.images)
        return next((name for name in names if re.fullmatch(r"[\w./:-]+", name)), None)

    def _needs(self, dockerfile: Dockerfile) -> list[str]:
        starts = (s for s in self._model.starts if s.process and s.process.dockerfile is dockerfile)
        own = [start for start in starts if start.process and start.process.own_command]
        given = {name for start in own for name in start.command.env.values}
        whole = (start for start in own if start.unmet and start.process and not start.process.at.doubtful)
        unmet = {need.read.name for start in whole for need in start.unmet if need.when == "start"}
        return sorted({read.name for start in own for read in start.reads if read.required} & (given | unmet))

    def _database_url(self) -> list[str]:
        """The name that the code uses most."""
        reads = (read.name for reads in self._model.env_reads.values() for read in reads)
        return [name for name, _ in Counter(filter(names_database_url, reads)).most_common(1)]

    def _is_other_than_url(self, name: str) -> bool:
        values = (process.env.values.get(name) for process in self._model.processes)
        return any(value and value.known and "://" not in value.text for value in values)

    def _is_written_out(self, name: str) -> bool:
        """To declare it a secret would turn what is silent or a warning into an error."""
        values = (process.env.values.get(name) for process in self._model.processes)
        written = (words_of(secret.name) for secret in self._model.secrets if secret.reach != "nowhere")
        return any(value and value.known and value.text for value in values) or words_of(name) in written

    def _is_own(self, path: str) -> bool:
        files = self._model.files
        return is_inside(path, self._project) and files.purpose(path + "/_" * files.is_folder(path)) == "deployed"

    def _relative(self, path: str) -> str:
        return posixpath.relpath(path or ".", self._project or ".")

    def _path(self, path: str) -> str:
        return _quoted(self._relative(path))


def _short(sources: Sources) -> str:
    return posixpath.basename(sources.name).removesuffix(".sh")


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z_.][\w./-]*", text) and text.lower() not in ("true", "false", "null")
    return text if is_plain else json.dumps(text, ensure_ascii=False)

"""A chart in memory with all of its dependencies, wherever each came from."""

import json
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from threading import Lock
from typing import NamedTuple

from gate.clients.renderers import helm_pull, helm_repositories
from gate.errors import CannotCheck
from gate.readers.files import MAX_FILE_BYTES, on_disk
from gate.readers.reading import Reading, decode
from gate.render.places import At, documents_in
from gate.render.scratch import NeedsFetch, Originals, temporary_copy
from policies.model.files import join
from policies.model.node import Node
from policies.model.source import UNKNOWN, Location

_READ_BY_HELM = r"(?:charts/[^/]+/)*(?:templates/|crds/|charts/[^/]+$|(?:Chart|values|requirements)\.yaml$)"
_TEMPLATE_OR_VALUES = r"(?:^|/)(?:templates/.*(?<!NOTES\.txt)|values\.yaml)$"
_MAX_DEPTH = 8


class ChartFile(NamedTuple):
    data: bytes
    path: str = ""  # in the repository; empty for one that came out of an archive


class Part(NamedTuple):
    """The chart itself, or a subchart."""

    folder: str  # within the chart: empty, or with a `/` at its end
    keys: tuple[str, ...]  # under which its values stand in those of the whole chart
    declared: Node | None = None  # the nearest entry of `dependencies` that leads to it and stands in the repository


class Chart:
    def __init__(self, files: Mapping[str, ChartFile]) -> None:
        self.files, self.name = files, _document(files, "Chart.yaml")["name"].text

    @cached_property
    def templates(self) -> dict[str, str]:
        """Values too, since a template may run them with `tpl`."""
        files = self.files
        names = (name for name in files if re.search(_TEMPLATE_OR_VALUES, name))
        others = (name for name in files if b"{{" in files[name].data and not name.endswith((".md", ".txt")))
        return {name: files[name].data.decode(errors="surrogateescape") for name in (*names, *others)}

    @cached_property
    def parts(self) -> dict[tuple[str, ...], Part]:
        return {part.keys: part for part in self._parts(Part("", ()))}

    def find(self, source: str) -> tuple[Part, str] | None:
        """The part and the file that Helm means by `web/charts/alias/templates/a.yaml`."""
        found = re.fullmatch(r"[^/]*/((?:charts/[^/]+/)*)(.*)", source)
        part = self.parts.get(tuple(found[1].split("/")[1::2])) if found else None
        return (part, name) if found and part and (name := part.folder + found[2]) in self.files else None

    def _parts(self, part: Part) -> Iterator[Part]:
        yield part
        dependencies = dependencies_of(self.files, part.folder)
        for folder, name in _subcharts(self.files, part.folder).items():
            entries = [entry for entry in dependencies if entry["name"].text == name]
            for entry in entries:
                is_own = bool(self.files[part.folder + "Chart.yaml"].path)
                keys = (*part.keys, entry["alias"].text or name)
                yield from self._parts(Part(folder, keys, entry if is_own else part.declared))
            yield from () if entries else self._parts(Part(folder, (*part.keys, name), part.declared))


class Charts:
    """Each chart is put together, or downloaded, once."""

    def __init__(self, reading: Reading, originals: Originals) -> None:
        self._reading, self._originals = reading, originals
        self._charts: dict[tuple[str, str, str], Chart | CannotCheck] = {}
        self._locks: dict[tuple[str, str, str], Lock] = {}

    def get(self, name: str, repository: str = "", version: str = "") -> Chart:
        """With no repository, `name` is a folder or an archive of this one."""
        key = (name, repository, version)
        with self._locks.setdefault(key, Lock()):
            if key not in self._charts:
                try:
                    self._charts[key] = Chart(self._download(*key) if repository else self._assemble(name, 0))
                except CannotCheck as error:
                    self._charts[key] = error
        if isinstance(chart := self._charts[key], CannotCheck):
            raise chart
        return chart

    def _assemble(self, folder: str, depth: int) -> dict[str, ChartFile]:
        if folder.endswith(".tgz") and self._reading.index.is_file(folder):
            return _unpacked(self._originals.read(folder), folder)
        files = self._read(folder)
        if "Chart.yaml" not in files or depth > _MAX_DEPTH:
            raise CannotCheck(f"`{folder}` " + ("depends on itself" if depth > _MAX_DEPTH else "has no Chart.yaml"))
        present = set(_subcharts(files, "").values())
        locks = (_document(files, name)["dependencies"] for name in ("Chart.lock", "requirements.lock"))
        locked = [entry for lock in locks for entry in lock]
        wanted = {
            (one["name"].text, _version(one, locked)): one["repository"].text for one in dependencies_of(files, "")
        }
        for number, ((name, version), repository) in enumerate(wanted.items()):
            if name not in present and repository:
                found = self._dependency(folder, name, repository, version, depth)
                files |= {f"charts/dependency-{number}/{inner}": file for inner, file in found.items()}
        return files

    def _read(self, folder: str) -> dict[str, ChartFile]:
        files = {}
        for inner, path in self._originals.under(folder).items():
            try:
                files[inner] = ChartFile(self._originals.read(path), path)
            except CannotCheck:
                if re.match(_READ_BY_HELM, inner):
                    raise
        return _with_archives_unpacked(files, 0)

    def _dependency(self, folder: str, name: str, repository: str, version: str, depth: int) -> Mapping[str, ChartFile]:
        if repository.startswith("file://"):
            if (path := join(folder, repository.removeprefix("file://"))) is None:
                raise CannotCheck(f"its dependency `{name}` lies outside the repository")
            return self._assemble(path, depth + 1)
        # `helm dependency build` leaves an archive that git usually ignores.
        built = posixpath.join(folder, "charts", f"{name}-{version}.tgz")
        if root := self._reading.root:
            with suppress(CannotCheck):
                return _unpacked(on_disk(root, ()).read(built), built)
        if not self._reading.fetch:
            raise NeedsFetch(f"its dependency `{name}` is not in `{posixpath.join(folder, 'charts')}`")
        return self.get(name, repository, version).files

    def _download(self, name: str, repository: str, version: str) -> dict[str, ChartFile]:
        if UNKNOWN in name + repository + version:
            raise CannotCheck("which chart it is, only the deploy knows")
        if not self._reading.fetch:
            raise NeedsFetch(f"the chart `{name}` is not in this repository")
        with temporary_copy({}) as root:
            if alias := re.fullmatch(r"(?:@|alias:)(.*)", repository):
                urls = (one["url"] for one in json.loads(helm_repositories(root)) if one["name"] == alias[1])
                repository = next(urls, "")
            if not repository.startswith(("https://", "http://", "oci://")):
                raise CannotCheck(f"the repository of the chart `{name}` is no HTTP or OCI address")
            helm_pull(root, repository, name, version)
            archive = next((found for found in os.listdir(root) if not found.startswith(".")), "")
            return _unpacked(on_disk(root, ()).read(archive), name)


def _version(dependency: Node, locked: list[Node]) -> str:
    versions = [one["version"].text for one in locked if one["name"].text == dependency["name"].text]
    asked = dependency["version"].text
    return versions[0] if len(set(versions)) == 1 and not re.fullmatch(r"v?\d+\.\d+\.\d+([-+]\S*)?", asked) else asked


def _document(files: Mapping[str, ChartFile], name: str) -> Node:
    found = documents_in(decode(files[name].data, files[name].path)) if name in files else []
    return found[0] if found else Node(None, At(Location("")))


def dependencies_of(files: Mapping[str, ChartFile], folder: str) -> list[Node]:
    lists = (_document(files, folder + name)["dependencies"] for name in ("Chart.yaml", "requirements.yaml"))
    return [entry for entries in lists for entry in entries]


def _subcharts(files: Mapping[str, ChartFile], folder: str) -> dict[str, str]:
    """Each one's folder and name."""
    own = re.compile(rf"{re.escape(folder)}charts/[^/_.][^/]*/Chart\.yaml")
    return {
        name.removesuffix("Chart.yaml"): _document(files, name)["name"].text for name in filter(own.fullmatch, files)
    }


def _with_archives_unpacked(files: dict[str, ChartFile], depth: int) -> dict[str, ChartFile]:
    """So that their schemas and templates can be looked at, as those of any other chart are."""
    for name in [name for name in files if re.fullmatch(r"(?:charts/[^/]+/)*charts/[^/]+\.tgz", name)]:
        inside = _unpacked(files.pop(name).data, name, depth + 1)
        files |= {f"{name.removesuffix('.tgz')}-archive/{inner}": file for inner, file in inside.items()}
    return files


def _unpacked(archive: bytes, name: str, depth: int = 0) -> dict[str, ChartFile]:
    import io
    import tarfile
    import zlib

    files, size = {}, 0
    try:
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r:gz") as tar:
            for member in tar:
                if (size := size + member.size) > MAX_FILE_BYTES or depth > _MAX_DEPTH:
                    raise CannotCheck(f"`{name}` unpacks to more than the gate reads")
                inner = join("", member.name.partition("/")[2])
                if inner and member.isfile() and (file := tar.extractfile(member)):
                    files[inner] = ChartFile(file.read())
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise CannotCheck(f"`{name}` is not a chart's archive") from error
    files.pop(".helmignore", None)  # it had its say when the chart was packed
    return _with_archives_unpacked(files, depth)

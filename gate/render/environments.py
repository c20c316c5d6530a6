"""Groups the repository's objects into environments."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from gate.clients.programs import MissingProgram
from gate.errors import CannotCheck
from gate.readers.manifests import MANIFEST_SUFFIXES, lacks_api_version, looks_like_manifest, read_manifests
from gate.readers.reading import Reading
from gate.render.kustomize import KUSTOMIZATION_NAMES, Overlay
from gate.render.scratch import Rendering, render_all
from gate.render.sources import from_commands, from_spec
from policies.model.files import parents
from policies.model.kubernetes import Environment, KubeObject, Sources
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location, Value
from policies.model.spec import HelmSpec
from policies.rule import Gap

Objects = Callable[[bytes], Iterable[KubeObject]]


def read_environments(reading: Reading, model: Model) -> Model:
    """gate.yaml's come first, then those that commands deploy, then each chart, overlay and folder that is left."""
    reader = _Reader(reading)
    named = [from_spec(reading, spec) for spec in reading.spec.environments.values()]
    commanded = from_commands(reading, model)
    for one in (*named, *commanded):
        files = reader.files_of(one) if one.is_real else ()
        reading.index.deployed.update(files)
        reading.applied.update(files if one.is_typed else ())
    deployed = [one for found in commanded if not (one := reader.without(found, named)).is_empty]
    listed = reading.environments = [*named, *deployed, *reader.others([*named, *deployed])]
    if reading.environment is not None:
        listed = [one for one in listed if one.name == reading.environment or reading.pasted.intersection(one.files)]
        for one in (one for one in listed if one.is_empty and one.spec and reading.search):
            reading.cannot_check(Location(""), f"environment {one.name}", "gate.yaml names no manifests for it")
    if not reading.search:  # a command is judged against plain manifests: rendering would cost more than all the rest
        listed = [one._replace(overlays=(), charts=()) for one in listed]
    return model._replace(environments=reader.read(listed, deployed))


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._found = reading.find("deployed", "example")  # before any is seen to be deployed
        self._charts = {posixpath.dirname(path) for path in reading.index.named("Chart.yaml")}
        self._overlays: dict[str, Overlay] = {}
        self._objects: dict[str, list[KubeObject]] = {}

    def files_of(self, sources: Sources) -> set[str]:
        index = self._reading.index
        files = {*sources.files, *(path for folder in sources.overlays for path in self._overlay(folder).files)}
        for chart in sources.charts:
            files.update(path for path in index.under(chart.chart.text) if self._is_in_chart(path))
            files.update(values.text for values in chart.values)
        return {path for path in files if "/templates/tests/" not in path}

    def without(self, sources: Sources, named: list[Sources]) -> Sources:
        """What gate.yaml describes is read as it says, and what only a test deploys is not read."""
        wanted = self.files_of(sources) if sources.is_real else set(self._found)
        files = {path for one in named for path in one.files}
        overlays = {folder for one in named for folder in one.overlays}
        charts = {_chart_identity(chart) for one in named for chart in one.charts}
        return sources._replace(
            files=tuple(path for path in sources.files if path in wanted and path not in files),
            overlays=tuple(f for f in sources.overlays if f not in overlays and wanted & self._overlay(f).files.keys()),
            charts=tuple(
                chart
                for chart in sources.charts
                if _chart_identity(chart) not in charts and posixpath.join(chart.chart.text, "Chart.yaml") in wanted
            ),
        )

    def others(self, listed: list[Sources]) -> Iterator[Sources]:
        charts = {chart.chart.text for one in listed for chart in one.charts}
        for path in self._found:
            folder, name = posixpath.split(path)
            if name == "Chart.yaml" and folder not in charts and not (folder and self._is_in_chart(folder)):
                yield Sources(folder or ".", charts=(HelmSpec(Value(folder, Location(path)), "", complete=False),))
            elif name in KUSTOMIZATION_NAMES:
                self._overlay(folder)
        used = {folder for one in listed for folder in one.overlays}
        overlays = [self._overlay(folder) for folder in (*used, *self._overlays)]
        used |= {base for overlay in overlays for base in overlay.folders[1:]}
        for overlay in self._overlays.values():
            if overlay.files and overlay.folder not in used and not overlay.is_component:
                yield Sources(overlay.folder or ".", overlays=(overlay.folder,))
        taken = {path for one in listed for path in one.files}.union(*(overlay.files for overlay in overlays))
        loose: dict[str, list[str]] = {}
        for path in self._found:
            if path.endswith(MANIFEST_SUFFIXES) and path not in taken and not self._is_in_chart(path):
                text = self._reading.peek(path) or self._reading.text(path)
                if text and (looks_like_manifest(text) or lacks_api_version(text)) and not self._is_pipeline(path):
                    self._reading.texts[path] = text
                    loose.setdefault(posixpath.dirname(path), []).append(path)
        yield from (Sources(folder or ".", files=tuple(paths)) for folder, paths in loose.items())

    def read(self, listed: list[Sources], deployed: list[Sources]) -> list[Environment]:
        reading = self._reading
        objects = [self._plain(one, is_applied=one in deployed) for one in listed]
        pending = [(index, *found) for index, one in enumerate(listed) for found in self._renderings(one)]
        outputs = render_all(reading.files, (rendering for _, rendering, _ in pending))
        for (index, rendering, read_output), output in zip(pending, outputs, strict=True):
            if isinstance(output, CannotCheck):
                self._not_rendered(listed[index], rendering, output)
                continue
            with reading.guard(rendering.folder):
                objects[index] += (made := list(read_output(output)))
                for path in rendering.needs:
                    reading.count("manifests", path, reading.checked["manifests", path])
                reading.count("manifests", rendering.needs[0], len(made))
        return [
            Environment(one.name, tuple(found), one.namespace, one.spec, self._overrides(one), sources=one)
            for one, found in zip(listed, objects, strict=True)
        ]

    def _overrides(self, sources: Sources) -> tuple[Location, ...]:
        values = [file.text for chart in sources.charts for file in chart.values]
        overlays = (overlay for overlay in map(self._overlay, sources.overlays) if overlay.folders[1:])
        paths = (*values, *(next(iter(overlay.files)) for overlay in overlays))
        return tuple(Location(path, label=f"makes the environment `{sources.name}`") for path in paths)

    def _plain(self, sources: Sources, is_applied: bool) -> list[KubeObject]:
        reading = self._reading
        objects: list[KubeObject] = []
        named = {path.text for path in sources.spec.manifests} if sources.spec else ()
        for path in sources.files:
            if path not in self._objects and not reading.is_excluded(path):
                self._objects[path] = []
                with reading.guard(path):
                    self._objects[path] = self._read_file(path, is_applied or path in named, bool(sources.spec))
            objects += self._objects.get(path, ())
        for text in sources.heredocs:
            with reading.guard(text.at.path):
                objects += read_manifests(reading, text, deployed=True)
        return objects

    def _read_file(self, path: str, is_applied: bool, is_in_spec: bool) -> list[KubeObject]:
        if posixpath.basename(path) in KUSTOMIZATION_NAMES or not (text := self._reading.text(path)):
            return []
        # A folder that gate.yaml names may also hold values, settings or data, which nothing gives to kubectl.
        is_meant = bool(re.search(r"(?im)^\W*(kind|apiVersion)\W*:", text.value))
        objects = read_manifests(
            self._reading, text, is_applied or (is_in_spec and is_meant) or lacks_api_version(text)
        )
        if objects or is_meant:
            self._reading.count("manifests", path, len(objects))
        return objects

    def _renderings(self, sources: Sources) -> Iterator[tuple[Rendering, Objects]]:
        reading = self._reading
        for overlay in map(self._overlay, sources.overlays):
            yield overlay.rendering(sources.mentioned), overlay.objects
        pins = {**reading.spec.versions, **(sources.spec.versions if sources.spec else {})}
        for chart in sources.charts:
            from gate.render.helm import helm_objects, helm_rendering

            rendering = helm_rendering(reading, chart, sources.namespace, pins.get("kubernetes"))
            yield rendering, partial(helm_objects, reading, chart)

    def _not_rendered(self, sources: Sources, rendering: Rendering, error: CannotCheck) -> None:
        from policies.redaction import redact

        # Both programs go on to quote the value or the object that they stumbled on.
        said = re.sub(r"(at <[^>]*>): (?!nil pointer|can't evaluate field).*|( map\[| ?\{).*", r"\1", str(error))
        what = f"environment {sources.name}" if sources.spec else rendering.folder or "."
        gap = Gap(what, f"it cannot be rendered: {redact(said)}", rendering.folder, rendering.needs)
        is_needed = sources.spec or (sources.is_real and (rendering.complete or isinstance(error, MissingProgram)))
        (self._reading.unverified if is_needed else self._reading.skipped).append(gap)

    def _overlay(self, folder: str) -> Overlay:
        if folder not in self._overlays:
            self._overlays[folder] = Overlay(self._reading, folder)
        return self._overlays[folder]

    def _is_in_chart(self, path: str) -> bool:
        """A chart at the root has the whole repository in its folder, but only these are its own."""
        return any(
            folder in self._charts and re.match(r"/?(templates/|charts/|crds/|ci/|values|Chart\.)", path[len(folder) :])
            for folder in (parents(path) if self._charts else ())
        )

    def _is_pipeline(self, path: str) -> bool:
        """A heredoc in a step can make it look like a manifest."""
        return ("pipelines", path) in self._reading.checked


def _chart_identity(chart: HelmSpec) -> object:
    known = sorted(setting for _, setting in chart.set if UNKNOWN not in setting)
    return chart.chart.text, *(values.text for values in chart.values), *known

"""Renders the charts and overlays of many environments at once, and says what a failure means for each."""

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property, partial
from typing import TYPE_CHECKING

from gate.clients.programs import MissingProgram
from gate.errors import CannotCheck
from gate.readers.clusters.known import capabilities
from gate.readers.reading import Reading
from gate.render.contents import Contents
from gate.render.inventory import Inventory
from gate.render.scratch import Broken, NeedsFetch, Originals, Rendered, Rendering, render_all, without_values
from policies.model.kubernetes import Sources
from policies.model.spec import HelmSpec
from policies.rule import Gap
from policies.wording import describe_crash

if TYPE_CHECKING:
    from gate.render.helm.releases import Helm
    from gate.render.kustomize.building import Build
    from gate.render.kustomize.overlays import Overlay

_UNRESTRICTED = r"LoadRestrictionsNone|load[-_]restrictor[= ]+none|kustomize\.toolkit\.fluxcd\.io/v"


class Renderer:
    def __init__(self, reading: Reading, inventory: Inventory) -> None:
        self._reading, self._inventory, self._originals = reading, inventory, Originals(reading)
        self._builds: dict[Overlay, Build] = {}
        self._counted: set[Rendering] = set()
        self._results: dict[Rendering, Rendered] = {}

    def fill(self, listed: Sequence[Contents]) -> None:
        pending = [(contents, rendering) for contents in listed for rendering in self._renderings(contents)]
        new = list(dict.fromkeys(rendering for _, rendering in pending if rendering not in self._results))
        self._results |= zip(new, map(_result, render_all(new)), strict=True)
        for contents, rendering in pending:
            rendered = self._results[rendering]
            contents.objects.extend(rendered.objects)
            contents.records.append(partial(self._record, contents.sources, rendering, rendered))

    def _renderings(self, contents: Contents) -> Iterator[Rendering]:
        sources = contents.sources
        for overlay in self._inventory.overlays_of(sources):
            from gate.render.kustomize.building import Build

            # Only a chart comes out differently for another cluster.
            if overlay not in self._builds or any(layer.charts for layer in overlay.layers):
                self._builds[overlay] = Build(overlay, self._originals, partial(self._chart, sources))
            yield self._builds[overlay].rendering(sources)
            if overlay.restricted and sources.is_restricted is not False:
                contents.records.append(partial(self._record_restriction, sources, overlay))
        yield from (self._chart(sources, chart) for chart in sources.charts)

    def _chart(self, sources: Sources, chart: HelmSpec) -> Rendering:
        pin = self._reading.spec.kubernetes_of(sources.spec)
        exact = re.fullmatch(r"v?1\.\d+\.(\d+)", pin.text) if pin else None
        chart = chart._replace(namespace=chart.namespace or sources.namespace)
        return self._helm.rendering(chart, capabilities(self._reading, sources), int(exact[1]) if exact else 0)

    @cached_property
    def _helm(self) -> "Helm":
        from gate.render.helm.releases import Helm

        return Helm(self._reading, self._originals)

    def _record(self, sources: Sources, rendering: Rendering, rendered: Rendered, name: str, is_asked: bool) -> None:
        reading = self._reading
        for remark in rendered.remarks:
            with reading.guard(rendering.at.path):
                remark()
        if not (error := rendered.failure):
            self._count(rendering, len(rendered.objects))
            return
        is_named = bool(sources.spec or sources.declared_at)
        what = f"environment {name}" if is_named else rendering.at.path or "."
        gap = Gap(what, f"it cannot be rendered: {without_values(error)}", rendering.at.path, rendering.needs)
        # A command's own run may fetch what it lacks, and a chart that others publish is not this repository's.
        is_elsewhere = isinstance(error, NeedsFetch) and (not is_named or rendering.is_remote)
        would_fail = rendering.complete or isinstance(error, MissingProgram) or bool(sources.declared_at)
        is_needed = is_asked or _is_in_spec(sources) or (sources.is_real and would_fail and not is_elsewhere)
        if is_needed or isinstance(error, _Crash):
            declaring = [sources.declared_at.path] if sources.declared_at else []
            reading.unverified.append(gap._replace(unread=(*gap.unread, *declaring)))
        else:
            reading.skipped.append(gap)
            if isinstance(error, Broken) and (rendering.complete or error.format == "chart"):
                message = f"nothing that uses this can be rendered: {without_values(error)}"
                reading.refuse(error.format, message, error.fix, error.at, sure=False)

    def _count(self, rendering: Rendering, objects: int) -> None:
        """Each of its files has been read, and the first stands for its objects."""
        if rendering not in self._counted:
            self._counted.add(rendering)
            first, *others = rendering.needs or [rendering.at.path]
            self._reading.checked.update({("manifests", first): objects, **{("manifests", path): 0 for path in others}})

    def _record_restriction(self, sources: Sources, overlay: "Overlay", name: str, is_asked: bool) -> None:
        from gate.render.kustomize.building import refuse_outside_files

        if sources.is_restricted or not self._lifts_restrictor:
            refuse_outside_files(overlay, is_sure=sources.is_restricted or _is_in_spec(sources))

    @cached_property
    def _lifts_restrictor(self) -> bool:
        """Whether Flux, a script, a pipeline or Argo CD's settings show that this repository is built without it."""
        paths = (p for p in self._inventory.found if re.search(r"(?:\.(?:ya?ml|sh|mk|tf)|[Mm]akefile|/[^./]+)$", p))
        return any((text := self._reading.peek(path)) and re.search(_UNRESTRICTED, text.value) for path in paths)


def _is_in_spec(sources: Sources) -> bool:
    """gate.yaml names it itself, and not only the GitOps tree that holds it."""
    return bool(sources.spec and not sources.declared_at)


class _Crash(CannotCheck):
    pass


def _result(outcome: Future[Rendered]) -> Rendered:
    try:
        return outcome.result()
    except CannotCheck as error:
        return Rendered(failure=error)
    except Exception as error:
        return Rendered(failure=_Crash(describe_crash(error)))

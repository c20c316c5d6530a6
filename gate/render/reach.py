"""To ask about an overlay, a chart, a file of values or a GitOps object is to ask about all that it deploys."""

import posixpath
from collections.abc import Callable, Iterator, Sequence

from policies.model.kubernetes import Environment, Sources
from policies.model.source import Location


class Reach:
    def __init__(self, environments: Sequence[Environment], is_asked: Callable[[str], bool]) -> None:
        self._files: set[str] = set()
        self._lines: set[tuple[str, int]] = set()  # of files that hold much else, such as a pipeline
        delivered: set[str] = set()
        everyones_values = {path for one in environments if one.sources for path in _values(one.sources)}
        for one, sources in ((one, one.sources) for one in environments if one.sources):  # parents come first
            declared = [sources.declared_at.path] if sources.declared_at else []
            if delivered.intersection(declared) or any(map(is_asked, (*declared, *_makers(one, sources)))):
                # A chart's folder may hold the values of other environments too.
                delivered.update(path for path in one.files or () if path not in everyones_values)
                self._files.update(declared, _values(sources))
                self._lines.update((at.path, at.line) for chart in sources.charts for at in chart.set_at)
        self._files |= delivered

    def holds(self, at: Location) -> bool:
        return at.path in self._files or (at.path, at.line) in self._lines


def _makers(environment: Environment, sources: Sources) -> Iterator[str]:
    """The files that make it what it is. A base and a template are only drawn on."""
    yield from _values(sources)
    yield from (path for path in environment.files or () if posixpath.dirname(path) in sources.overlays)
    for chart in (chart for chart in sources.charts if not chart.repository):
        yield from (posixpath.join(chart.chart.text, name) for name in ("Chart.yaml", "values.yaml"))


def _values(sources: Sources) -> list[str]:
    return [file.text for chart in sources.charts for file in chart.values]

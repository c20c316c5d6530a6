"""Finds the sources, ConfigMaps and Secrets that Flux's objects name."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from gate.readers.manifests import objects_in
from gate.readers.reading import Reading
from gate.render.gitops.branches import Branch
from gate.render.places import documents_in
from policies.model.kubernetes import KubeObject

_Index = dict[tuple[str, str], list[KubeObject]]
_HOLD_DATA = ("ConfigMap", "Secret")


class Lookup:
    """Good until more branches have been read."""

    def __init__(self, written: "WrittenSources") -> None:
        self._written = written
        self._indexes: dict[Branch, _Index] = {}

    def find(self, branch: Branch, kind: str, namespace: str, name: str) -> KubeObject | None:
        """In the branch that asks, or else further and further from it. Two that differ are as good as none."""
        indexes = (self._index(one) for one in reversed(branch.lineage()))
        for index in (*indexes, *(() if kind in _HOLD_DATA else [self._written.index])):
            found = [one for one in index.get((kind, name), ()) if not namespace or one.namespace in ("", namespace)]
            if found:
                is_settled = all(_essence(one) == _essence(found[0]) for one in found)
                return found[0] if is_settled else None
        return None

    def _index(self, branch: Branch) -> _Index:
        if branch not in self._indexes:
            self._indexes[branch] = _indexed(found for one in branch.with_descendants() for found in one.landed())
        return self._indexes[branch]


class WrittenSources:
    """The sources in any file of the repository, for one that a bootstrap or another tree applies."""

    def __init__(self, reading: Reading, paths: Iterable[str]) -> None:
        self._reading, self._paths = reading, paths

    @cached_property
    def index(self) -> _Index:
        texts = (self._reading.peek(path) for path in self._paths if path.endswith((".yaml", ".yml")))
        own = (text for text in texts if text and "\napiVersion: source." in "\n" + text.value)
        return _indexed(found for text in own for node in documents_in(text) for found in objects_in(node))


def _indexed(objects: Iterable[KubeObject]) -> _Index:
    index: _Index = {}
    for one in objects:
        for key in _keys(one):
            index.setdefault(key, []).append(one)
    return index


def _keys(one: KubeObject) -> Iterator[tuple[str, str]]:
    if one.kind == "ArtifactGenerator":
        yield from (("ExternalArtifact", artifact["name"].text) for artifact in one.node["spec"]["artifacts"])
    elif one.kind in _HOLD_DATA or one.group.endswith(".fluxcd.io"):
        yield one.kind, one.name


def _essence(one: KubeObject) -> object:
    spec = one.node["spec"]
    return spec["url"].value or spec.value, one.node["data"].value, one.node["stringData"].value

"""The objects of an environment. Reading them records nothing, since it may turn out not to be wanted."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from gate.readers.manifests import lacks_api_version, read_manifests
from gate.readers.reading import Reading
from gate.render.inventory import Inventory
from gate.render.names import KUSTOMIZATION_NAMES
from policies.model.kubernetes import KubeObject, Sources

if TYPE_CHECKING:
    from gate.render.renderer import Renderer


class Contents(NamedTuple):
    sources: Sources
    objects: list[KubeObject]
    # Each records what was counted, refused or left unchecked. It is told the name, and whether `--env` gave that.
    records: list[Callable[[str, bool], None]]
    is_asked: bool = False
    beside: tuple[KubeObject, ...] = ()


class ContentsReader:
    def __init__(self, reading: Reading, inventory: Inventory, applied: Sequence[Sources]) -> None:
        """Commands give the files of `applied` to kubectl."""
        self._reading, self._inventory, self._applied = reading, inventory, applied
        self._objects: dict[str, list[KubeObject]] = {}

    def read(self, listed: Sequence[Sources]) -> list[Contents]:
        """All are rendered at once."""
        found = [Contents(one, self._plain(one), [], one.name == self._reading.environment) for one in listed]
        if any(one.overlays or one.charts for one in listed):
            self._renderer.fill(found)
        return found

    @cached_property
    def _renderer(self) -> "Renderer":
        from gate.render.renderer import Renderer

        return Renderer(self._reading, self._inventory)

    def _plain(self, sources: Sources) -> list[KubeObject]:
        reading, is_applied = self._reading, sources in self._applied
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
        text = self._reading.text(path)
        if not text or (posixpath.basename(path) in KUSTOMIZATION_NAMES and "toolkit.fluxcd.io/" not in text.value):
            return []
        # A folder that gate.yaml names may also hold values, settings or data, which nothing gives to kubectl.
        is_meant = bool(re.search(r"(?im)^\W*(kind|apiVersion)\W*:", text.value))
        objects = read_manifests(
            self._reading, text, is_applied or (is_in_spec and is_meant) or lacks_api_version(text)
        )
        if objects or is_meant:
            self._reading.count("manifests", path, len(objects))
        return objects

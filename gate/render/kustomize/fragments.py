"""Patches, and files that may be: those that lie among an overlay's files, and that nothing deploys."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from gate.readers.manifests import objects_in
from gate.render.kustomize.overlays import Kustomizations, Overlay
from gate.render.names import is_custom
from policies.model.files import parents
from policies.model.kubernetes import KubeObject


class Fragments:
    def __init__(self, kustomizations: Kustomizations, overlays: Sequence[Overlay]) -> None:
        self._kustomizations, self._overlays = kustomizations, overlays
        self._patches = {path for one in overlays for path in one.patches}
        self._folders = {posixpath.dirname(path) for one in overlays for path in one.files}
        self._unreadable = {one.folder for one in overlays if one.top and not one.top.root}

    def holds(self, path: str, is_deployed: bool) -> bool:
        if path in self._patches or not self._unreadable.isdisjoint(parents(path)):
            return True
        is_stray = not is_deployed and not self._folders.isdisjoint(parents(path)[:2])
        return is_stray and ("patch" in path or any(map(self._may_be_patch, self._objects(path))))

    def _may_be_patch(self, found: KubeObject) -> bool:
        """Any custom resource, a workload with neither a selector nor an image, or what repeats a resource."""
        has_substance = found.node["spec"]["selector"] or any(one["image"] for one in found.containers())
        if is_custom(found.api_version) or (found.pod_spec and not has_substance):
            return True
        paths = self._resource_files.get(found.name, ())
        return any(one.subject == found.subject for path in paths for one in self._objects(path))

    def _objects(self, path: str) -> Iterator[KubeObject]:
        return (found for node in self._kustomizations.documents(path) for found in objects_in(node))

    @cached_property
    def _resource_files(self) -> dict[str, list[str]]:
        """By each name that they hold. Few have to be parsed, and CRDs make many of them large."""
        files: dict[str, list[str]] = {}
        for path in {path for overlay in self._overlays for path, _ in overlay.resources}:
            text = self._kustomizations.reading.peek(path)
            for name in set(re.findall(r"""name["']?: *["']?([\w.:-]+)""", text.value)) if text else ():
                files.setdefault(name, []).append(path)
        return files

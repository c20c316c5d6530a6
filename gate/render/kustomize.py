"""A Kustomize overlay's objects."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from gate.clients.renderers import kustomize_build
from gate.errors import CannotCheck
from gate.readers.manifests import MANIFEST_SUFFIXES, looks_like_manifest, read_manifests, read_rendered
from gate.readers.reading import Reading
from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import YamlError, load_documents
from gate.render.origins import InLayers, InTemplate
from gate.render.scratch import Rendering
from policies.model.files import join
from policies.model.kubernetes import KubeObject
from policies.model.node import Node

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_NAMES_FILES = (
    *("resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators"),
    *("patches", "patchesStrategicMerge", "path", "paths", "files", "env", "envs"),
)
_HOLDS_DATA = ("labels", "commonLabels", "commonAnnotations", "metadata", "options", "fieldSpecs", "helmCharts")


class Overlay:
    """A kustomization, with every file that it draws on: bases first, and patches after what they patch."""

    def __init__(self, reading: Reading, folder: str) -> None:
        self._reading, self.folder = reading, folder
        self.files: dict[str, None] = {}
        self.folders: list[str] = []
        self.is_component = False
        self._outside = ""  # why Kustomize would look outside the repository
        self._lacks: list[str] = []
        self._may_be_fetched = False  # or be made by a build
        self._enter(folder)

    def rendering(self, may_be_written: Collection[str]) -> Rendering:
        def run(root: str) -> bytes:
            if self._outside:
                raise CannotCheck(self._outside)
            if not self.files:
                raise CannotCheck("it has no kustomization.yaml")
            return kustomize_build(root, self.folder)

        complete = not self._may_be_fetched and not any(name in may_be_written for name in self._lacks)
        return Rendering(self.folder, tuple(self.files), run, complete)

    def objects(self, output: bytes) -> Iterator[KubeObject]:
        written: dict[str, list[Node]] = {}
        for path in self.files:
            for node in self._documents(path) if path.endswith(MANIFEST_SUFFIXES) else ():
                written.setdefault(node["kind"].text, []).append(node)
        kustomizations = [text for folder in self.folders if (text := self._reading.text(self._own_file(folder) or ""))]
        others = (
            path for path in reversed(self.files) if not path.endswith((*MANIFEST_SUFFIXES, *KUSTOMIZATION_NAMES))
        )
        settings = [text for path in others if (text := self._reading.peek(path))]
        for found in read_rendered(self._reading, output.decode(errors="replace"), kustomizations[0].at.path):
            # A prefix, a suffix or a hash may have been added to the name.
            alike = [node for node in written.get(found.kind, ()) if node["metadata"]["name"].text in found.name]
            longest = max((len(node["metadata"]["name"].text) for node in alike), default=0)
            layers = [node for node in alike if len(node["metadata"]["name"].text) == longest]
            generator = next((text for text in kustomizations if f"{found.kind}Gen"[1:] in text.value), None)
            rest = InTemplate(found.node.value, generator or kustomizations[0], [*settings, *kustomizations])
            yield found._replace(node=Node(found.node.value, InLayers(found.node.value, layers, rest)))

    def _own_file(self, folder: str) -> str | None:
        paths = (posixpath.join(folder, name) for name in KUSTOMIZATION_NAMES)
        return next(filter(self._reading.index.is_file, paths), None)

    def _enter(self, folder: str) -> None:
        if folder in self.folders or not (own := self._own_file(folder)):
            return
        self.folders.append(folder)
        self.files[own] = None
        for root in self._documents(own)[:1]:
            self.is_component |= folder == self.folder and root["kind"].text == "Component"
            self._take(root, own)

    def _take(self, node: Node, holder: str) -> None:
        for name in _references(node):
            path = join(posixpath.dirname(holder), name)
            if path is not None and self._own_file(path):
                self._enter(path)
            elif not path or not self._reading.index.is_file(path):
                self._outside = self._outside or f"`{holder}` names `{name}`, which is not in the repository"
                self._lacks.append(posixpath.basename(name))
                is_remote = re.match(r"\w+://|git@|[\w.-]+\.\w+[/:]", name)
                self._may_be_fetched |= bool(is_remote or not path or self._reading.index.may_exist(path))
            elif path not in self.files:
                self.files[path] = None
                text = self._reading.text(path)
                if text and path.endswith(MANIFEST_SUFFIXES) and looks_like_manifest(text):
                    read_manifests(self._reading, text)  # for its faults, which Kustomize gives no line for
                # A transformer's own configuration may name further files.
                for inner in self._documents(path) if text and "builtin" in text.value else ():
                    if inner["apiVersion"].text == "builtin":
                        self._take(inner, holder)

    def _documents(self, path: str) -> list[Node]:
        text = self._reading.text(path)
        with suppress(YamlError):  # Kustomize says what is wrong with it
            return list(load_documents(text, KUBERNETES)) if text else []
        return []


def _references(node: Node, key: str = "") -> Iterator[str]:
    """The files and folders that a kustomization names. Kustomize would fetch one that is a URL."""
    if isinstance(node.value, str) and key in _NAMES_FILES:
        inline = "\n" in node.value
        yield from re.findall(r"\bpath: *(\w+://.*)", node.value) if inline else [node.value.rpartition("=")[2]]
    for item in node:
        yield from _references(item, key)
    for name, child in node.items():
        if name not in _HOLDS_DATA:
            yield from _references(child, name)

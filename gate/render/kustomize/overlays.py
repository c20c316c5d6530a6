"""What a kustomization draws on. Kustomize is only run on one whose every reference has been seen here."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from gate.readers.reading import Reading
from gate.render.kustomize.ksops import with_files_as_resources
from gate.render.names import KUSTOMIZATION_NAMES, kustomization_in
from gate.render.places import Assembled, At, documents_in, embedded
from policies.model.files import is_inside, join, parents
from policies.model.kubernetes import Amendment
from policies.model.node import Node, Path
from policies.model.source import Location

# In lower case, since Kustomize takes a key in any case.
_RESOURCES = ("resources", "bases")
_PLUGINS = ("generators", "transformers", "validators")
_PATCHES = ("patches", "patchesstrategicmerge", "patchesjson6902")
_NAMES_FILES = (*_RESOURCES, *_PLUGINS, *_PATCHES, "components", "crds", "configurations", "path", "paths")
_GENERATOR_FILES = ("files", "env", "envs")
_HOLDS_DATA = (
    *("labels", "commonlabels", "annotations", "commonannotations", "metadata", "options", "fieldspecs"),
    *("helmcharts", "valuesinline"),
)
_REMOTE = r"(?i)[a-z][\w+.-]*://|git::|gh:|[\w.-]+@[\w.-]+[:/]|(?:[\w-]+\.)+(?:com|org|io|net|dev)[/:]"


class Reference(NamedTuple):
    node: Node
    name: str
    field: str  # of the kustomization
    path: str | None  # in the repository; None if it lies elsewhere

    @property
    def is_remote(self) -> bool:
        return bool(re.match(_REMOTE, self.name)) and "file://" not in self.name.lower()

    @property
    def is_resource(self) -> bool:
        return self.field in _RESOURCES

    @property
    def is_plugin(self) -> bool:
        return self.field in _PLUGINS

    @property
    def is_generator_input(self) -> bool:
        return self.field in ("configmapgenerator", "secretgenerator")

    @property
    def is_patch(self) -> bool:
        return self.field in _PATCHES


class Kustomization(NamedTuple):
    folder: str
    path: str
    root: Node
    references: tuple[Reference, ...]
    charts: tuple[tuple[Node, str], ...]  # each of `helmCharts`, and each generator of a chart with its file's name
    is_amended: bool = False  # it is not as its file has it

    def local_chart(self, entry: Node) -> list[str]:
        """The folders in which Kustomize looks for one of `helmCharts` before it downloads that."""
        home, name = (entry["chartHome"] or self.root["helmGlobals"]["chartHome"]).text or "charts", entry["name"].text
        paths = (f"{home}/{name}-{entry['version'].text}/{name}", f"{home}/{name}")
        return [found for path in paths if (found := join(self.folder, path)) is not None]


class Kustomizations:
    """Each file is parsed once, however many overlays draw on it."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self._documents: dict[str, list[Node]] = {}
        self._kustomizations: dict[str, Kustomization | None] = {}

    def documents(self, path: str) -> list[Node]:
        if path not in self._documents:
            self._documents[path] = documents_in(self.reading.text(path))
        return self._documents[path]

    def of(self, folder: str) -> Kustomization | None:
        if folder not in self._kustomizations:
            self._kustomizations[folder] = None
            if path := kustomization_in(self.reading.index, folder):
                root = [*self.documents(path), Node(None, At(Location(path)))][0]
                self._kustomizations[folder] = self._made(posixpath.dirname(path), path, root)
        return self._kustomizations[folder]

    def amended(self, amendment: Amendment) -> Kustomization:
        folder, fields, own = amendment.folder, amendment.fields, self.of(amendment.folder)
        root = own.root if own and isinstance(own.root.value, dict) else Node({}, At(fields))
        if own and not own.root:
            return own  # Kustomize says what is wrong with it
        value = dict(root.value)
        parts: list[tuple[Path, Node]] = [((), root)]
        for key, node in fields.items():
            value[key] = node.value
            if isinstance(node.value, list):
                replaced = {item["name"].text for item in node} if key in ("images", "replicas") else ()
                items = [*(item for item in root[key] if item["name"].text not in replaced), *node]
                value[key] = [item.value for item in items]
                parts += [((key, number), item) for number, item in enumerate(items)]
            else:
                if isinstance(node.value, dict) and isinstance(root[key].value, dict):
                    value[key] = root[key].value | node.value
                parts.append(((key,), node))
        path = own.path if own else posixpath.join(folder, KUSTOMIZATION_NAMES[0])
        return self._made(folder, path, Node(value, Assembled(tuple(parts))))._replace(is_amended=True)

    def real(self, path: str) -> str:
        """Past a link to a folder of the repository."""
        index = self.reading.index
        if index.is_folder(path):
            return path
        for link in filter(index.is_file, (path, *parents(path))):
            if (target := self.reading.files.target(link)) is not None and index.is_folder(target):
                return (target + path[len(link) :]).lstrip("/")
        return path

    def _made(self, folder: str, path: str, written: Node) -> Kustomization:
        named = [Reference(item, item.text, "generators", join(folder, item.text)) for item in written["generators"]]
        files = [(one, one.path) for one in named if one.path and self.reading.index.is_file(one.path)]
        generators = {one.name: self.documents(file) for one, file in files}
        root = with_files_as_resources(written, generators)
        found = (self._references(folder, key.lower(), node, key.lower()) for key, node in root.items())
        references = (*(reference for some in found for reference in some), *(one for one, _ in files))
        charts = [(entry, "") for entry in root["helmCharts"]]
        for name, documents in generators.items():
            if all(document["kind"].text == "HelmChartInflationGenerator" for document in documents):
                charts += ((document, name) for document in documents)
        return Kustomization(folder, path, root, references, tuple(charts), is_amended=root is not written)

    def _references(self, folder: str, field: str, node: Node, key: str) -> Iterator[Reference]:
        if key in _HOLDS_DATA:
            return
        if isinstance(node.value, str) and key in (*_NAMES_FILES, *_GENERATOR_FILES):
            inline = [found for found in embedded(node) if isinstance(found.value, dict)] if ": " in node.text else []
            if not inline and "\n" not in node.text.strip() and node.text:
                name = re.sub(r"^[^=/]*=", "", node.text) if key == "files" else node.text
                path = None if "://" in name else join(folder, name)
                yield Reference(node, name, field, path)
                inline = self._configurations(path, 0) if field in _PLUGINS and key == field and path else []
            # A transformer's own configuration may name further files.
            for inner in (found for found in inline if found["apiVersion"].text == "builtin"):
                is_patch = inner["kind"].text.startswith("Patch")
                yield from self._references(folder, "patches" if is_patch else "builtin", inner, "")
        for item in node:
            yield from self._references(folder, field, item, key)
        for name, child in node.items():
            yield from self._references(folder, field, child, name.lower())

    def _configurations(self, path: str, depth: int) -> list[Node]:
        """Those in a file, or in the resources of a folder."""
        index = self.reading.index
        if not (own := kustomization_in(index, path)):
            return self.documents(path) if index.is_file(path) else []
        names = (item.text for root in self.documents(own) for field in _RESOURCES for item in root[field])
        inner = filter(None, (join(path, name) for name in names)) if depth < 4 else ()
        return [found for one in inner for found in self._configurations(one, depth + 1)]


class Overlay:
    """A kustomization, with every file that it draws on."""

    def __init__(self, kustomizations: Kustomizations, folder: str, amendment: Amendment | None = None) -> None:
        self.kustomizations, self.folder, self.amendment = kustomizations, folder, amendment
        self.layers: list[Kustomization] = []  # bases before what builds on them
        self.files: dict[str, None] = {}
        self.links: dict[str, str] = {}  # for each path that leads through a link, the real one
        self.resources: list[tuple[str, tuple[Kustomization, ...]]] = []  # each file, and what stands over it
        self.patches: set[str] = set()
        self.absent: list[tuple[Kustomization, Reference]] = []
        self.restricted: list[tuple[Kustomization, Reference]] = []  # files outside their kustomization's folder
        self._entered: set[str] = set()
        self.top = kustomizations.amended(amendment) if amendment else kustomizations.of(folder)
        if self.top:
            self._enter(self.top, ())

    @property
    def bases(self) -> list[str]:
        return [layer.folder for layer in self.layers if layer is not self.top]

    @property
    def is_component(self) -> bool:
        return bool(self.top and self.top.root["kind"].text == "Component")

    def _enter(self, layer: Kustomization, above: tuple[Kustomization, ...]) -> None:
        reading = self.kustomizations.reading
        is_new = layer.folder not in self._entered
        self._entered.add(layer.folder)
        self.files |= {layer.path: None} if reading.index.is_file(layer.path) else {}
        for reference in layer.references:
            path = reference.path
            real = None if path is None else self.kustomizations.real(path)
            self.links |= {path: real} if path is not None and real is not None and real != path else {}
            if real is not None and (base := self.kustomizations.of(real)):
                if base.folder not in (one.folder for one in (layer, *above)) and len(self.resources) < 100_000:
                    self._enter(base, (layer, *above))
            elif real is None or not reading.index.is_file(real):
                self.absent += [(layer, reference)] if is_new else []
            else:
                self._take(layer, reference, real, above, is_new)
        self.layers += [layer] if is_new else []
        for entry, _ in layer.charts:
            values = (join(layer.folder, node.text) for node in (entry["valuesFile"], *entry["additionalValuesFiles"]))
            self.files |= {path: None for path in values if path and reading.index.is_file(path)}
            self.files |= {path: None for folder in layer.local_chart(entry) for path in reading.index.under(folder)}

    def _take(
        self, layer: Kustomization, reference: Reference, path: str, above: tuple[Kustomization, ...], is_new: bool
    ) -> None:
        self.files[path] = None
        self.resources += [(path, (layer, *above))] if reference.is_resource else []
        self.patches.update([path] if reference.is_patch else ())
        target = self.kustomizations.reading.files.target(path) or path
        self.restricted += [(layer, reference)] if is_new and not is_inside(target, layer.folder) else []

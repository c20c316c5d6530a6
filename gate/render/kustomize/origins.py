"""Finds where a value that Kustomize rendered was written: in a resource, a patch, or a kustomization."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from gate.render.kustomize.writings import Writings
from gate.render.places import existing, scalar_text
from policies.model.files import join
from policies.model.image_name import name_as_written
from policies.model.kubernetes import KubeObject
from policies.model.node import Node, Path
from policies.model.source import UNKNOWN, Location, Text

_LISTS_BY_NAME = ("containers", "initContainers", "env", "volumes", "volumeMounts")
_MERGE_KEYS = ("mountPath", "name", "containerPort", "port", "host", "path", "key", "type")


class InLayers:
    """Of a resource and its patches, the one that gives the value."""

    def __init__(self, found: KubeObject, writings: Writings) -> None:
        self._found, self._writings = found, writings

    def written(self, path: Path, key: bool) -> Text:
        there, values = existing(self._found.node.value, path)
        value, key = values[-1], key or there != path
        if there != path and (removal := self._removal(there, path)):
            return Text("", removal.at)
        if (file := self._generated_from(there)) and file.value == value and not key:
            return file
        reached = [found for layer in self._layers for found in _reach(layer, there, values)]
        whole = [node for depth, node in reached if depth == len(there)]
        if key or isinstance(value, dict | list):
            at = whole[0].key_at if whole else self._set_by_kustomization(there, values)
        elif there == ("metadata", "name") and (affix := self._unfit_affix()):
            at = affix.at
        elif whole and (giver := _giver(whole, there, value)) is not None:
            return giver.written if giver.value == value else Text(scalar_text(value), giver.at)
        else:
            at = self._set_by_kustomization(there, values) or (whole[-1].at if whole else None)
        at = at or (max(reached, key=lambda found: found[0])[1].key_at if reached else self._last_resort)
        return Text(scalar_text(value) if there == path else "", at)

    @cached_property
    def _layers(self) -> list[Node]:
        resource = self._writings.resource(self._found)
        return [*filter(None, [resource]), *self._writings.patches(self._found, resource)]

    @cached_property
    def _last_resort(self) -> Location:
        overlay = self._writings.overlay
        remote = (reference.node for _, reference in overlay.absent)
        entries = (entry["name"] for _, entry in self._writings.generator(self._found))
        top = [overlay.top.root] if overlay.top else []
        return next(iter((*entries, *remote, *top))).at

    def _removal(self, there: Path, path: Path) -> Node | None:
        """The operation that took away what `path` lacks after `there`."""
        pointer = "".join(f"/{step}" for step in path[: len(there) + 1])
        operations = (one for layer in reversed(self._layers) for one in layer if one["op"].text == "remove")
        return next((one["path"] for one in operations if one["path"].text == pointer), None)

    def _unfit_affix(self) -> Node | None:
        affixes = (layer.root[key] for layer in self._writings.overlay.layers for key in ("namePrefix", "nameSuffix"))
        return next((one for one in affixes if re.search(r"[A-Z_ ]", one.text) and one.text in self._found.name), None)

    def _generated_from(self, path: Path) -> Text | None:
        """The file that a generator took as this value."""
        overlay = self._writings.overlay
        for layer, entry in reversed(self._writings.generator(self._found)) if path[:-1] == ("data",) else ():
            for item in (item for item in entry["files"] if _gives_key(item, str(path[1]))):
                file = join(layer.folder, item.text.rpartition("=")[2])
                return overlay.kustomizations.reading.text(file) if file and file in overlay.files else None
        return None

    def _set_by_kustomization(self, path: Path, values: Sequence[Any]) -> Location | None:
        text, last = scalar_text(values[-1]), path[-1] if path else ""
        if len(path) == 2 and path[0] in ("data", "binaryData", "stringData"):
            return self._generated(str(last))
        for root in (layer.root for layer in reversed(self._writings.overlay.layers)):
            pairs = (root["commonLabels"], root["commonAnnotations"], *(one["pairs"] for one in root["labels"]))
            images = (one[name] for one in root["images"] if _names_image(one, text) for name in ("newTag", "digest"))
            candidates: list[Node] = {
                "image": [*images, *(one["newName"] for one in root["images"] if _names_image(one, text))],
                "replicas": [one["count"] for one in root["replicas"] if one["name"].text in self._found.name],
                "namespace": [root["namespace"]],
            }.get(str(last), [])
            candidates += (given[last] for given in pairs)
            for node in (node for node in candidates if node.text and node.text in text):
                return node.at
            for replacement in root["replacements"]:
                own = (one for one in replacement["targets"] if one["select"]["kind"].text in ("", self._found.kind))
                for field in (field for one in own for field in one["fieldPaths"] if field.text.endswith(f".{last}")):
                    return self._writings.replaced_by(replacement["source"], text) or field.at
        return None

    def _generated(self, key: str) -> Location | None:
        overlay = self._writings.overlay
        for layer, entry in reversed(self._writings.generator(self._found)):
            for item in chain(entry["literals"], entry["files"]):
                if _gives_key(item, key):
                    return item.at
            for path in (join(layer.folder, item.text) for item in (*entry["envs"], entry["env"])):
                text = overlay.kustomizations.reading.text(path) if path and path in overlay.files else None
                if text and (line := re.search(rf"(?m)^\s*{re.escape(key)}=(.*)", text.value)):
                    return text.locate(line.start(1), len(line[1]))
        return None


def _gives_key(item: Node, key: str) -> bool:
    return key in (item.text.partition("=")[0], item.text.rpartition("/")[2])


def _giver(nodes: list[Node], path: Path, value: Any) -> Node | None:
    """The last to give the value. But a patch must repeat a name to find what it patches, and a prefix changes it."""
    text = scalar_text(value)
    giving = [node for node in nodes if node.text == text or "${" in node.text or UNKNOWN in text]
    if path == ("metadata", "name"):
        return next((node for node in (*giving, *nodes) if node.text in text), None)
    if not giving or giving[-1] is not nodes[-1]:
        return None
    return giving[0] if path[-1] in _MERGE_KEYS else giving[-1]


def _reach(layer: Node, path: Path, values: Sequence[Any]) -> Iterator[tuple[int, Node]]:
    """How far along the path a resource, a patch, or each operation of a patch goes."""
    if not isinstance(layer.value, list):
        yield _follow(layer, 0, path, values)
    for operation in (one for one in layer if "value" in one and one["op"].text != "test"):
        steps = [step.replace("~1", "/").replace("~0", "~") for step in operation["path"].text.split("/")[1:]]
        if len(steps) > len(path):
            continue
        pairs = [(step, own) for step, own in zip(steps, path, strict=False) if step != str(own)]
        # Other patches may have moved an item since, and `-` is no place at all.
        is_same = _is_same_item(operation["value"].value, values[len(steps)])
        if not pairs or (is_same and all(isinstance(own, int) for _, own in pairs)):
            yield _follow(operation["value"], len(steps), path, values)


def _follow(node: Node, start: int, path: Path, values: Sequence[Any]) -> tuple[int, Node]:
    for depth in range(start, len(path)):
        step, value = path[depth], values[depth + 1]
        if isinstance(step, str):
            child = next((found for key, found in node.items() if key == step), None)
        else:
            alike = [item for item in node if _is_same_item(item.value, value)]
            is_unmoved = isinstance(node.value, list) and len(node.value) == len(values[depth])
            is_named = path[depth - 1] in _LISTS_BY_NAME
            by_place = node[step] if is_unmoved and not is_named else None
            child = next((item for item in alike if item.path[-1] == step), alike[0] if alike else by_place)
        if child is None:
            return depth, node
        node = child
    return len(path), node


def _is_same_item(written: Any, rendered: Any) -> bool:
    if not isinstance(written, dict) or not isinstance(rendered, dict):
        return bool(written == rendered)
    key = next((key for key in _MERGE_KEYS if key in written and key in rendered), None)
    return bool(written[key] == rendered[key] or "${" in str(written[key]) if key else written == rendered)


def _names_image(entry: Node, image: str) -> bool:
    return name_as_written(image) in (entry["newName"].text, entry["name"].text)

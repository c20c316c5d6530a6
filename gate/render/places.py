"""Documents for values that stand in no file as they are."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from gate.errors import CannotCheck
from gate.readers.yaml.dialects import KUBERNETES
from gate.readers.yaml.load import YamlError, load_documents
from policies.model.node import Node, Path
from policies.model.source import Location, Text
from policies.model.spec import HelmSwitch


class At(NamedTuple):
    """All of a value is put down to one place."""

    place: Node | Location

    def written(self, path: Path, key: bool) -> Text:
        return Text("", self.place.at if isinstance(self.place, Node) else self.place)


class Assembled(NamedTuple):
    """A value whose parts were written in several places. The first of `parts` stands for all the rest."""

    parts: tuple[tuple[Path, Node], ...]

    def written(self, path: Path, key: bool) -> Text:
        start, node = next((part for part in reversed(self.parts) if path[: len(part[0])] == part[0]), self.parts[0])
        return node.document.written((*node.path, *path[len(start) :]), key)


def documents_in(text: Text | None) -> list[Node]:
    """There are none if it is not YAML, which whatever reads it for real will say."""
    with suppress(YamlError, CannotCheck):
        return list(load_documents(text, KUBERNETES)) if text else []
    return []


def embedded(node: Node) -> list[Node]:
    """The documents in a string that holds YAML."""
    return [Node(found.value, _Embedded(node, found)) for found in documents_in(Text(node.text, Location("")))]


class _Embedded(NamedTuple):
    holder: Node
    alone: Node  # the document, with places that count from the start of the string

    def written(self, path: Path, key: bool) -> Text:
        outer, inner = self.holder.written, self.alone.document.written(path, key)
        is_whole_file = outer.at == Location(outer.at.path)
        if outer.value != self.holder.text or (outer.raw is outer.value and not is_whole_file):
            return Text(inner.value, outer.at)
        at = outer.locate(Text(outer.value, Location("")).offset_of(inner.at), inner.at.length)
        return Text(inner.value, at._replace(doubtful=outer.at.doubtful))


def existing(value: Any, path: Path) -> tuple[Path, list[Any]]:
    """As much of `path` as `value` has, and the value at each step of it, starting with its own."""
    values = [value]
    for step in path:
        is_there = step in value if isinstance(value, dict) else isinstance(value, list) and step in range(len(value))
        if not is_there:
            break
        values.append(value := value[step])
    return path[: len(values) - 1], values


def switched_on(flags: Mapping[HelmSwitch, object]) -> frozenset[HelmSwitch]:
    return frozenset(name for name, is_on in flags.items() if is_on)


def scalar_text(value: Any) -> str:
    return Node(value, At(Location(""))).text

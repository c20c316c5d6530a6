"""Finds where a rendered value was written, as nearly as that can be known."""

import re
from collections.abc import Sequence
from typing import Any

from policies.model.node import Node, Path
from policies.model.source import Location, Text

_NEARBY = 200  # characters


class InTemplate:
    """Searches a template's text for the keys on the way to a value. A value that is not there may be in `values`."""

    def __init__(self, value: Any, template: Text, values: Sequence[Text] = (), doubtful: bool = False) -> None:
        self._value, self._template, self._values, self._doubtful = value, template, values, doubtful

    def written(self, path: Path, key: bool) -> Text:
        found = self._search(path, key)
        return Text(found.value, found.at._replace(doubtful=self._doubtful))

    def _search(self, path: Path, key: bool) -> Text:
        source, value, offset, item = self._template.value, self._value, 0, ""
        for step in path:
            value = Node(value, self)[step].value
            name = value.get("name") if isinstance(value, dict) and isinstance(step, int) else None
            item = str(name or item)
            sought = rf"\b{re.escape(step)}[\"']?[:=]" if isinstance(step, str) else name and _as_scalar(str(name))
            if found := sought and re.compile(sought).search(source, offset):
                offset = found.start() if isinstance(step, str) else source.rfind("\n", 0, found.start()) + 1
        text = "" if isinstance(value, dict | list) else Node(value, self).text
        if text and not key:
            line_end = source.find("\n", offset) % (len(source) + 1)
            if (column := source.find(text, offset, line_end)) >= 0:
                return Text(text, self._template.locate(column, len(text)))
        sought = str(path[-1]) if key and path else text
        if sought and not (key and source.startswith(sought, offset)):
            for values in self._values:
                if place := _place_in(values, sought, "" if key or not path else str(path[-1]), item):
                    return Text(text, place)
        return Text(text, self._template.locate(offset))


class InLayers:
    """Of a resource and its patches, the last one that gives the value. List items are matched by their names."""

    def __init__(self, value: Any, layers: Sequence[Node], rest: InTemplate) -> None:
        self._value, self._layers, self._rest = value, layers, rest

    def written(self, path: Path, key: bool) -> Text:
        nodes, rendered = list(self._layers), Node(self._value, self)
        for step in path:
            rendered = rendered[step]
            deeper = [child for node in nodes if (child := _counterpart(node, step, rendered))]
            if not deeper:
                break
            nodes = deeper
        if not nodes:
            return self._rest.written(path, key)
        is_scalar = not isinstance(rendered.value, dict | list)
        node = next((node for node in reversed(nodes) if is_scalar and node.value == rendered.value), nodes[0])
        at: Location = node.key_at if key else node.at
        return Text(rendered.text, at)


def _counterpart(node: Node, step: str | int, rendered: Node) -> Node | None:
    if isinstance(step, int) and (name := rendered["name"].text):
        return next((item for item in node if item["name"].text == name), None)
    return node[step]


def _as_scalar(text: str) -> str:
    return rf"(?m)[:=-] *[\"']?({re.escape(text)})[\"']? *(?:[,}}#]|$)"


def _place_in(values: Text, text: str, key: str, item: str) -> Location | None:
    """Where the text stands after its key, or else as a value or a key: once, or just below the name of its `item`."""
    after_key = rf"(?m)\b{re.escape(key)}[\"']?[:=] *[\"']?({re.escape(text)})[\"']? *(?:[,}}#]|$)"
    as_key = rf"(?m)^[ -]*({re.escape(text)})[:=]"
    named = re.search(rf"\b{re.escape(item)}\b", values.value) if item else None
    for pattern in (after_key, _as_scalar(text), as_key) if len(text) > 3 else (after_key,):
        found = list(re.finditer(pattern, values.value))
        if len(found) > 1:
            found = [one for one in found if named and 0 <= one.start() - named.start() < _NEARBY][:1]
        if found:
            return values.locate(found[0].start(1), len(text))
    return None

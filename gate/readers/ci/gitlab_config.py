"""A GitLab configuration as GitLab assembles it: `include`, `extends` and `!reference`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from gate.readers.ci.documents import GITLAB_CI, load_pipeline_file
from gate.readers.reading import Reading
from gate.readers.yaml.load import Reference
from policies.model.files import join
from policies.model.node import Node, Path
from policies.model.source import UNKNOWN, Text

_MAX_NESTING = 11  # GitLab's own limit on `extends`
_SCANS = r"^Security/|SAST|Secret-Detection|-Scanning|Code-Quality"


class Configuration:
    def __init__(self, reading: Reading, folder: str, paths: Sequence[str]) -> None:
        self._reading, self.folder = reading, folder  # the one that GitLab takes for the repository
        self.files: list[str] = []
        self.complete = True  # false when a part of it lies elsewhere
        self.only_adds_scans = True  # what lies elsewhere has jobs of its own, and changes no other
        self.root = merged([layer for path in paths for layer in self._layers(path)])
        self._entries: dict[str, Node] = {}

    def entry(self, name: str, above: tuple[str, ...] = ()) -> Node:
        """A job or a template, with what it extends."""
        if name not in self._entries:
            node, parents = self.root[name], []
            for parent in node["extends"].one_or_many():
                if parent.text in (name, *above) or len(above) > _MAX_NESTING:
                    self._refuse(f"`{name}` extends itself, or too many templates in turn", "Break the chain.", parent)
                elif parent.text in self.root:
                    parents.append(self.entry(parent.text, (*above, name)))
                elif self.complete:
                    self._refuse(f"`{name}` extends `{parent.text}`, which does not exist", "Correct the name.", parent)
            self._entries[name] = merged([*parents, node]) if parents else node
        return self._entries[name]

    def resolved(self, node: Node, depth: int = 0) -> Node:
        """What a `!reference` points to; it is left standing if that cannot be found."""
        if not isinstance(node.value, Reference) or not node.value or depth > _MAX_NESTING:
            return node
        target = self.entry(node[0].text)
        for key in list(node)[1:]:
            target = self.resolved(target[key.value if isinstance(key.value, int) else key.text], depth + 1)
        if not target and self.complete and not depth:
            self._refuse("this `!reference` points to nothing", "Correct its job or key.", node)
        return target or node

    def flattened(self, node: Node, depth: int = 0) -> Iterator[Node]:
        node = self.resolved(node)
        if type(node.value) is not list or depth > _MAX_NESTING:
            yield from [node] if node else []
            return
        for item in node:
            yield from self.flattened(item, depth + 1)

    def local_files(self, include: Node) -> Iterator[str]:
        index = self._reading.index
        for item in include.one_or_many():
            named = item["local"] or item
            path = join(self.folder, named.text.lstrip("/"))
            if not path or not named.text or "$" in path or "://" in named.text:
                self.complete = False
                self.only_adds_scans &= bool(re.search(_SCANS, item["template"].text))
                self._reading.skip(item.at, "what this includes is not in the repository, and is not read")
            elif "*" in path:
                pattern = re.escape(path).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
                yield from (found for found in index.paths if re.fullmatch(pattern, found))
            elif index.is_file(path):
                yield path
            elif not item["rules"]:
                self.complete = self.only_adds_scans = False
                self._refuse(f"the included file `{named.text}` does not exist", "Correct the path.", named)

    def _layers(self, path: str) -> Iterator[Node]:
        if path in self.files:
            return
        self.files.append(path)
        text = self._reading.source(path)
        if text and "$[[" in text.value:
            self.complete = self.only_adds_scans = False  # inputs may stand in the names of jobs and templates
        if root := text and load_pipeline_file(self._reading, text, GITLAB_CI):
            for included in list(self.local_files(root["include"])):
                yield from self._layers(included)
            yield root
        else:
            self.complete = self.only_adds_scans = False

    def _refuse(self, message: str, fix: str, node: Node) -> None:
        self._reading.refuse("workflow", f"GitLab refuses this file: {message}", fix, node.at)


def without_inputs(text: str) -> str:
    return re.sub(r"\$\[\[.*?\]\]", UNKNOWN, text)


def merged(layers: Sequence[Node]) -> Node:
    """Mappings merge key by key; for anything else the last layer wins."""
    value: Any = None
    for layer in layers:
        value = _merge(value, layer.value)
    return Node(value, _Layered(layers))


def _merge(under: Any, over: Any) -> Any:
    if not isinstance(under, dict) or not isinstance(over, dict):
        return over
    return under | {key: _merge(under.get(key), value) for key, value in over.items()}


class _Layered:
    def __init__(self, layers: Sequence[Node]) -> None:
        self._layers = layers

    def written(self, path: Path, key: bool) -> Text:
        nodes = list(self._layers)
        for step in path:
            if not (deeper := [node[step] for node in nodes if node[step] or str(step) in node]):
                break
            nodes = deeper
        return nodes[-1].document.written(nodes[-1].path, key)

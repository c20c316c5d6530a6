"""The file that `gate snapshot` writes. It is JSON, laid out so that a change shows as a few lines."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from gate.clients.cluster.facts import Facts, key_of, without_status
from gate.errors import CannotCheck
from gate.readers.snapshot_mark import MARK
from gate.readers.yaml.positions import SourceDocument
from policies.model.kubernetes import DEFINITION
from policies.model.node import Path
from policies.model.source import Location, Text
from policies.model.submission import Object

FORMAT = 1
_WIDTH = 100
_SCHEMA_DEPTH = 11  # as far as the fields of a custom resource's `spec`; each of those takes one line


def snapshot_text(facts: Facts) -> str:
    existing: dict[str, dict[str, Any]] = {}
    for (namespace, kind), names in sorted(facts.existing.items()):
        existing.setdefault(namespace, {})[kind] = names
    # What a quota has left changes with every Pod.
    objects = {key: without_status(one) for key, one in facts.objects.items()}
    document = {
        MARK: FORMAT,
        "kubernetes": f"1.{facts.minor}",
        "identity": facts.identity,
        "namespace": facts.namespace,
        "namespaces": facts.namespaces,
        "unknown": sorted(facts.unknown),
        "unavailable": facts.unavailable,
        "served": facts.served,
        "existing": existing,
        "objects": objects,
    }
    return _laid_out(document, ()) + "\n"


def _laid_out(value: Any, path: Path) -> str:
    is_schema = len(path) >= _SCHEMA_DEPTH and str(path[1]).startswith(f"{DEFINITION}/")
    if is_schema or not value or not isinstance(value, dict | list | tuple):
        return json.dumps(value, sort_keys=True, separators=(",", ":"))
    is_index = len(path) < 2 or (path[0] == "existing" and len(path) < 4) or (path[0] == "objects" and len(path) < 3)
    if not (is_index and isinstance(value, dict)) and len(flat := json.dumps(value, sort_keys=True)) <= _WIDTH:
        return flat
    if isinstance(value, dict):
        lines = [
            f"{json.dumps(key)}: {_laid_out(value[key], (*path, key))}" for key in (sorted(value) if path else value)
        ]
    else:
        lines = [_laid_out(item, (*path, index)) for index, item in enumerate(value)]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    indent = "\n" + "  " * len(path)
    return opening + ",".join(f"{indent}  {line}" for line in lines) + indent + closing


class Snapshot:
    def __init__(self, text: Text) -> None:
        self._text = text
        try:
            document = json.loads(text.value)
            if document[MARK] > FORMAT:
                raise CannotCheck(f"it is in format {document[MARK]}, which a newer gate wrote; upgrade Infragate")
            self.facts = _facts(document)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            what = "it is damaged" if MARK in text.value else "it is not a snapshot"
            raise CannotCheck(f"{what}; write it again with `gate snapshot`") from error

    @property
    def version_at(self) -> Location:
        return self._text.locate(max(self._text.value.find('"kubernetes"'), 0))

    def place_of(self, key: str) -> Text:
        """The text of one object. Mapping the whole file would take long with big CRDs."""
        if key not in self._starts:
            return Text("", self._text.at)
        return self._text.part(start := self._starts[key], json.JSONDecoder().raw_decode(self._text.value, start)[1])

    @cached_property
    def _starts(self) -> dict[str, int]:
        return {found[1]: found.end() for found in re.finditer(r'\n {1,8}"(\w+/[^"\n]+)": (?=\{)', self._text.value)}


class InSnapshot:
    def __init__(self, snapshot: Snapshot, key: str) -> None:
        self._snapshot, self._key = snapshot, key

    def written(self, path: Path, key: bool) -> Text:
        return self._document.written(path, key)

    @cached_property
    def _document(self) -> SourceDocument:
        text = self._snapshot.place_of(self._key)
        return SourceDocument(text, 0, len(text.value))


def _facts(document: Object) -> Facts:
    return Facts(
        int(document["kubernetes"].removeprefix("1.")),
        _text(document["identity"]),
        _text(document["namespace"]),
        _texts(document["namespaces"]),
        {api_version: list(_texts(kinds)) for api_version, kinds in document["served"].items()},
        dict(_objects(document["objects"])),
        {
            (namespace, kind): {name: _texts(keys) for name, keys in names.items()}
            for namespace, kinds in document["existing"].items()
            for kind, names in kinds.items()
        },
        frozenset((namespace, kind) for namespace, kind in map(_texts, document["unknown"])),
        _texts(document["unavailable"]),
    )


def _objects(objects: Object) -> Iterator[tuple[str, Object]]:
    for key, one in objects.items():
        if key != key_of(one) or not _text(one["apiVersion"]):
            raise ValueError(key)
        yield key, one


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _texts(values: object) -> tuple[str, ...]:
    if not isinstance(values, list):
        raise TypeError
    return tuple(map(_text, values))

"""Makes one mistake in a valid manifest. Nothing here knows a rule of the server's."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path as File
from random import Random
from typing import Any, NamedTuple

import yaml

from benchmarks.admission.oracle import Oracle
from policies.model.node import Path
from policies.model.submission import Object, field_name

_NUMBERS = (-1, 0, 1, 2, 7, 100, 101, 256, 512, 644, 1801, 3601, 65535, 65536, 100_001, 2**31 - 1, 2**31)
_TEXTS = ("x", "None", "0", "10", "-1", "1.5", "0%", "50%", "150%", "*", "/", ".", "..", "a/b", "a.b", "10.0.0.1", "é")
_EDITS: tuple[Callable[[str], str], ...] = (
    *(str.upper, str.lower, str.capitalize, str.swapcase),
    *(lambda text, end=end: text + end for end in ("-", ".", "_", " ", "/", "s", "0", ":80", "/..", "\n")),
    *(lambda text, start=start: start + text for start in ("-", "/", " ", "1", "../", "*.", "https://")),
    *(lambda text, size=size: text.ljust(size, "a") for size in (16, 53, 63, 64, 254)),
    lambda text: text[:-1],
    lambda text: text[1:],
    lambda text: text[: len(text) // 2] + "_" + text[len(text) // 2 + 1 :],
    lambda text: text[: len(text) // 2] + " " + text[len(text) // 2 :],
    lambda text: text.replace("0", "9").replace("1", "77"),
)


class Variant(NamedTuple):
    manifest: Object
    mistake: str
    original: Object


def own_seeds() -> list[Object]:
    files = sorted(File(__file__).with_name("seeds").glob("*.yaml"))
    return [copied(seed) for file in files for seed in yaml.load_all(file.read_text(), yaml.CSafeLoader)]


def copied(value: Any) -> Any:
    """With no part shared, as YAML's aliases leave them."""
    return json.loads(json.dumps(value))


def paths_in(value: Any, path: Path = ()) -> Iterator[Path]:
    steps = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for step in steps:
        yield (*path, step)
        yield from paths_in(value[step], (*path, step))


def value_at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


class Mutator:
    def __init__(self, seeds: Sequence[Object], oracle: Oracle, seed: int) -> None:
        self._random, self._oracle = Random(seed), oracle
        self._places = [(manifest, path) for manifest in seeds for path in paths_in(manifest)]
        self._by_key: dict[str | int, list[Any]] = {}
        for manifest, path in self._places:
            self._by_key.setdefault(path[-1], []).append(value_at(manifest, path))
        self._texts = [value for values in self._by_key.values() for value in values if isinstance(value, str)]

    def variants(self, count: int) -> list[Variant]:
        """Each field of each seed is as likely to be hit as any other."""
        ways = [self._drop, self._rename, self._retype, self._move, self._duplicate, self._empty, self._borrow]
        ways += [self._drop, self._swap, self._add, self._add, self._alter, self._alter, self._alter, self._alter]
        found: dict[str, Variant] = {}
        while len(found) < count:
            (original, path), way = self._random.choice(self._places), self._random.choice(ways)
            way(manifest := copied(original), value_at(manifest, path[:-1]), path)
            if (text := json.dumps(manifest)) != json.dumps(original):
                mistake = f"{way.__name__[1:]} {original['kind']} {field_name(path)}"
                found.setdefault(text, Variant(manifest, mistake, original))
        return list(found.values())

    def _drop(self, manifest: Object, parent: Any, path: Path) -> None:
        del parent[path[-1]]

    def _rename(self, manifest: Object, parent: Any, path: Path) -> None:
        if isinstance(key := path[-1], str):
            parent[self._random.choice(_EDITS)(key)] = parent.pop(key)

    def _retype(self, manifest: Object, parent: Any, path: Path) -> None:
        value = parent[path[-1]]
        inner = value[0] if value and isinstance(value, list) else json.dumps(value)
        parent[path[-1]] = self._random.choice([inner, inner, [value], {"name": value}, 8, 1.5, True])

    def _move(self, manifest: Object, parent: Any, path: Path) -> None:
        """As a wrong indent does."""
        if isinstance(key := path[-1], str):
            above = (value_at(manifest, path[:depth]) for depth in range(len(path) - 1))
            homes = [*[one for one in above if isinstance(one, dict)][-1:]]
            homes += [one for name, one in parent.items() if name != key and isinstance(one, dict)]
            if homes:
                self._random.choice(homes)[key] = parent.pop(key)

    def _duplicate(self, manifest: Object, parent: Any, path: Path) -> None:
        if isinstance(parent, list):
            parent.append(copied(parent[int(path[-1])]))

    def _empty(self, manifest: Object, parent: Any, path: Path) -> None:
        parent[path[-1]] = self._random.choice([None, type(parent[path[-1]])()])

    def _borrow(self, manifest: Object, parent: Any, path: Path) -> None:
        """What a field of the same name holds elsewhere."""
        parent[path[-1]] = copied(self._random.choice(self._by_key[path[-1]]))

    def _swap(self, manifest: Object, parent: Any, path: Path) -> None:
        if isinstance(parent[path[-1]], str):
            parent[path[-1]] = self._random.choice(self._random.choice([_TEXTS, self._texts]))

    def _alter(self, manifest: Object, parent: Any, path: Path) -> None:
        value = parent[path[-1]]
        if isinstance(value, bool):
            parent[path[-1]] = not value
        elif isinstance(value, int):
            parent[path[-1]] = self._random.choice([*_NUMBERS, -value, value * 10, value + 1])
        elif isinstance(value, str):
            parent[path[-1]] = self._random.choice(_EDITS)(value)

    def _add(self, manifest: Object, parent: Any, path: Path) -> None:
        """A field that the schema has at this place."""
        schemas = self._oracle.schemas(manifest["apiVersion"])
        schema = schemas[self._oracle.definition(manifest) or ""]
        for step in path[:-1]:
            child = schema.get("items") if isinstance(step, int) else schema.get("properties", {}).get(step)
            schema = _resolved(child or {}, schemas)
        if absent := [key for key in schema.get("properties", ()) if key not in parent]:
            key = self._random.choice(absent)
            parent[key] = self._sample(key, schema["properties"][key], schemas)

    def _sample(self, key: str, schema: Object, schemas: Object) -> Any:
        schema, choice = _resolved(schema, schemas), self._random.choice
        if key in self._by_key and self._random.random() < 0.6:
            return copied(choice(self._by_key[key]))
        if schema.get("type") == "array":
            return [self._sample("", schema["items"], schemas)]
        if schema.get("type") == "object":
            names = schema.get("required", ())
            return {name: self._sample(name, schema["properties"][name], schemas) for name in names}
        by_type: dict[str, Sequence[Any]] = {"integer": _NUMBERS, "boolean": (True, False)}
        return choice(schema.get("enum") or by_type.get(schema.get("type", ""), _TEXTS))


def _resolved(schema: Object, schemas: Object) -> Object:
    reference = schema.get("allOf", [schema])[0].get("$ref")
    return schemas[reference.rpartition("/")[2]] if reference else schema

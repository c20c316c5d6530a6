"""Reads fields and items, and keeps track of which were read."""

from collections.abc import Callable, Mapping
from typing import Any

from policies.apiserver.cel.outcomes import Failure, Undecided, Unknown, mismatch
from policies.apiserver.cel.values import LISTS, NONE, NUMBERS, Optional
from policies.model.node import Path

Read = tuple[Any, Any]  # a map or a list, and a key of it, which may be absent
_ABSENT = object()


class Scope:
    """The names that an expression sees. `reads` ends up with those reads that decided its value."""

    __slots__ = ("names", "reads")

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names
        self.reads: list[Read] = []


Code = Callable[[Scope], Any]


class Variables:
    """A policy's `variables`. Each is evaluated when it is first read, and once."""

    def __init__(self, code: Mapping[str, Code], names: Mapping[str, Any]) -> None:
        self._code, self._names = code, names
        self._results: dict[str, tuple[Any, list[Read]]] = {}

    def read(self, name: str, scope: Scope) -> Any:
        if name not in self._results:
            self._evaluate(name)
        value, reads = self._results[name]
        scope.reads += reads
        if isinstance(value, Exception):
            raise value.with_traceback(None)
        return value

    def _evaluate(self, name: str) -> None:
        if name not in self._code:
            raise Undecided(f"it reads `variables.{name}`, which the policy does not define")
        own = Scope({**self._names, "variables": self})
        try:
            value = self._code[name](own)
        except (Failure, Undecided) as error:
            value = error
        self._results[name] = value, own.reads[-200:]


def get(container: Any, key: Any, scope: Scope, is_literal: bool = True) -> Any:
    """An absent key that was computed may be a secret, so it is neither named nor kept among the reads."""
    if type(container) is Optional:
        return find(container, key, scope, is_literal)
    if type(container) is Variables:
        return container.read(key, scope)
    if type(container) is Unknown:
        rest = container._replace(known={})
        return container.known.get(key, rest) if type(key) is str else rest
    if (value := _look_up(container, key, scope, is_literal)) is _ABSENT:
        shown = key if is_literal else "one that it computes"
        raise Failure("index out of bounds" if type(container) in LISTS else f"no such key: {shown}")
    return value


def find(container: Any, key: Any, scope: Scope, is_literal: bool = True) -> Optional:
    while type(container) is Optional:
        if not container.has_value:
            return NONE
        container = container.value
    value = _look_up(container, key, scope, is_literal)
    return NONE if value is _ABSENT else Optional(True, value)


def _look_up(container: Any, key: Any, scope: Scope, is_literal: bool) -> Any:
    kind = type(container)
    if type(key) not in (str, bool, *NUMBERS):
        raise mismatch("an index", container, key)
    if kind is dict:
        if is_literal or key in container:
            scope.reads.append((container, key))
        return container.get(key, _ABSENT)
    if kind in LISTS:
        if type(key) not in NUMBERS or key % 1:
            raise Failure("unsupported index type in list")
        scope.reads.append((container, int(key)))
        return container[int(key)] if 0 <= key < len(container) else _ABSENT
    if kind is Variables:
        return container.read(key, scope)
    if kind is Unknown:
        if key not in container.known:
            raise container.undecided
        return container.known[key]
    return _ABSENT  # to cel-go, null and the scalars have no fields


def deciding_path(reads: list[Read], root: Any) -> Path:
    """The deepest of the reads that were in `root`, and of those the last."""
    places: dict[int, Path] = {}
    pending: list[tuple[Any, Path]] = [(root, ())]
    for value, path in pending:
        if isinstance(value, dict | list):
            places.setdefault(id(value), path)
            steps = value.items() if isinstance(value, dict) else enumerate(value)
            pending += ((child, (*path, step)) for step, child in steps)
    paths = ((*places[id(container)], key) for container, key in reversed(reads) if id(container) in places)
    return max(paths, key=len, default=())

"""A cursor into a YAML or JSON document."""

from collections.abc import Iterator
from typing import Any, Protocol

from policies.model.source import Location, Text, Value

Path = tuple[str | int, ...]


class Document(Protocol):
    def written(self, path: Path, key: bool) -> Text:
        """What stands in the file for the value (or its key) at `path`, or for the nearest one above it."""
        ...


class Node:
    """A value, and the way to its line. Whatever is missing, or of the wrong type, reads as empty."""

    __slots__ = ("document", "path", "value")

    def __init__(self, value: Any, document: Document, path: Path = ()) -> None:
        self.value, self.document, self.path = value, document, path

    def __bool__(self) -> bool:
        return self.value is not None

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def __getitem__(self, key: str | int) -> "Node":
        value = self.value
        if isinstance(value, dict):
            child = value.get(key)
        else:
            child = value[key] if isinstance(value, list) and isinstance(key, int) and key < len(value) else None
        return Node(child, self.document, (*self.path, key))

    def __iter__(self) -> Iterator["Node"]:
        return (self[index] for index in range(len(self.value) if isinstance(self.value, list) else 0))

    def follow(self, path: Path) -> "Node":
        node = self
        for step in path:
            node = node[step]
        return node

    def items(self) -> Iterator[tuple[str, "Node"]]:
        return ((key, self[key]) for key in (self.value if isinstance(self.value, dict) else ()))

    def descendants(self) -> Iterator["Node"]:
        for child in (*self, *(child for _, child in self.items())):
            yield child
            yield from child.descendants()

    def one_or_many(self) -> list["Node"]:
        """For keys that take either a value or a list of them."""
        return list(self) if isinstance(self.value, list) else [self] if self else []

    @property
    def text(self) -> str:
        """A scalar as its tool turns it into text, so an unquoted `3.10` may be `3.1`."""
        value = self.value
        if isinstance(value, str):
            return value
        if isinstance(value, bool):
            return str(value).lower()
        return str(value) if isinstance(value, int | float) else ""

    @property
    def written(self) -> Text:
        """The scalar as typed, with its place in the file."""
        return self.document.written(self.path, False)

    @property
    def at(self) -> Location:
        return self.written.at

    @property
    def key_at(self) -> Location:
        return self.document.written(self.path, True).at

    def as_value(self) -> Value:
        return Value(self.text, self.at)

    def optional(self) -> Value | None:
        return self.as_value() if self.text else None

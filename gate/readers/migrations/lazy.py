"""A revision's operations, read on first use: most commands want only the graph."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from policies.model.database.migration import Operation


class LazyOperations(Sequence[Operation]):
    def __init__(self, read: Callable[[], list[Operation]]) -> None:
        self._read = cache(read)

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __iter__(self) -> Iterator[Operation]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

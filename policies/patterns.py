"""Regular expressions that are compiled when first used. A small check uses only half of the gate's."""

import re
from typing import Any, cast


def lazy_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """Use it by its methods: the functions of `re` do not take it."""
    return cast("re.Pattern[str]", _Lazy(source, flags))


class _Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, member := getattr(re.compile(self._source, self._flags), name))
        return member

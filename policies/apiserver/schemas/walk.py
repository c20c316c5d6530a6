"""What the decoding of one object notes on its way, whether the kind is built in or custom."""

from collections.abc import Callable
from typing import Any

from policies.apiserver.schemas.scalars import whole
from policies.model.node import Path
from policies.model.submission import Problem

_PATCH_DIRECTIVES = ("$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")


class Walk:
    def __init__(self, is_unknown: Callable[[str], bool]) -> None:
        self.is_unknown = is_unknown
        self.misfits: list[Problem] = []
        self.unknown: list[Path] = []

    def is_placeholder(self, value: Any) -> bool:
        if type(value) is dict and list(value.values()) == [None]:
            value = f"{{{next(iter(value))}}}"  # YAML reads `{NAME}` as a mapping
        return type(value) is str and self.is_unknown(value)

    def holds_placeholder(self, value: Any) -> bool:
        if isinstance(value, dict | list):
            return any(map(self.holds_placeholder, value.values() if isinstance(value, dict) else value))
        return self.is_placeholder(value)

    def refuse_type(self, path: Path, wanted: str, value: Any) -> None:
        if self.is_placeholder(value):
            self.unknown.append(path)
        else:
            from policies.apiserver.schemas.wrong_types import wrong_type

            self.misfits.append(wrong_type(path, wanted, value))

    def refuse_field(self, path: Path, value: Any, fix: Callable[[], str], doubt: str = "") -> None:
        """`doubt` says why the server may know the field after all."""
        key = str(path[-1])
        if key.startswith(_PATCH_DIRECTIVES) or self.is_unknown(key):
            self.unknown.append(path[:-1])
            return
        if doubt:
            message = f"is no known field, so the server probably refuses it; {doubt}"
        elif value is None:
            message = "is no known field; as it is empty, only `kubectl apply` from 1.31 on leaves it out"
        else:
            message = "is no known field, so the server refuses the object, or drops the field for a lax client"
        self.misfits.append(Problem(path, message, fix(), "unknown-field", is_warning=bool(doubt) or value is None))


def without_nulls(value: Any) -> Any:
    """A copy, as `kubectl apply` sends it: no key has a null, and `1.0` is `1`."""
    if type(value) is float and (number := whole(value)) is not None:
        return number
    if type(value) is dict:
        return {key: without_nulls(child) for key, child in value.items() if child is not None}
    return [without_nulls(item) for item in value] if type(value) is list else value

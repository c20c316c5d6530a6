"""What the decoding of one object notes on its way, whether the kind is built in or custom."""

from collections.abc import Callable
from typing import Any

from policies.apiserver.schemas.scalars import whole
from policies.model.node import Path
from policies.model.submission import Problem

_PATCH_DIRECTIVES = ("$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/")
_MOST_NAMED = 20
REFUSED = "so the server refuses the object"
_DROPPED = "so the server drops it, since the deploy relaxes `--validate`"


class Walk:
    def __init__(self, is_unknown: Callable[[str], bool], is_lax: bool = False) -> None:
        """`is_lax` says that the client lets the server drop the fields that it does not know."""
        self.is_unknown, self._is_lax = is_unknown, is_lax
        self.misfits: list[Problem] = []
        self.unknown: list[Path] = []
        self._strays: dict[tuple[Path, str, str], int] = {}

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
        if self._is_lax:
            outcome = _DROPPED
        elif doubt:
            outcome = f"so the server probably refuses the object; {doubt}"
        elif value is None:
            outcome = "and empty, so only `kubectl apply` from 1.31 on gets the object past the server"
        else:
            outcome = "so the server refuses the object, or drops the field for a lax client"
        is_warning = self._is_lax or bool(doubt) or value is None
        problem = Problem(path, f"is no known field, {outcome}", "", "unknown-field", is_warning=is_warning)
        if ":" in key or "=" in key:  # the key has swallowed a value, which may be a secret
            start = key.replace("=", ":").partition(":")[0]
            message = f"has `{start}…`, which {problem.message}"
            advice = "Write `key: value`, with a space after the colon."
            self.misfits.append(problem._replace(path=path[:-1], message=message, fix=advice))
        else:
            self._add_stray(problem._replace(fix=fix()))

    def object_to_field(self, path: Path, objection: Problem) -> None:
        """For a field that some of the cluster's possible versions lack, or drop."""
        if self._is_lax:
            message = objection.message.replace(REFUSED, _DROPPED)
            objection = objection._replace(message=message, is_warning=True)
        self.misfits.append(objection._replace(path=path))

    def _add_stray(self, problem: Problem) -> None:
        """Neighbours that one edit mends, such as a block at the wrong level, are one problem."""
        alike = (problem.path[:-1], problem.message, problem.fix)
        index = self._strays.setdefault(alike, len(self.misfits))
        if index == len(self.misfits):
            self.misfits.append(problem)
        else:
            others = (*self.misfits[index].others, problem.path)[:_MOST_NAMED]
            names = ", ".join(f"`{other[-1]}`" for other in others)
            self.misfits[index] = self.misfits[index]._replace(others=others, fix=f"{problem.fix} So too for {names}.")


def without_nulls(value: Any) -> Any:
    """A copy, as `kubectl apply` sends it: no key has a null, and `1.0` is `1`."""
    if type(value) is float and (number := whole(value)) is not None:
        return number
    if type(value) is dict:
        return {key: without_nulls(child) for key, child in value.items() if child is not None}
    return [without_nulls(item) for item in value] if type(value) is list else value

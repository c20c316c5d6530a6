"""The table's structs, made ready for decoding on the versions that one cluster may run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from policies.apiserver.schemas import table
from policies.apiserver.schemas.defaults import DEFAULTERS
from policies.apiserver.schemas.feature_gates import gates
from policies.apiserver.schemas.walk import REFUSED
from policies.model.submission import Object, Problem

_PLAIN = {"string": str, "bool": bool}


class Field(NamedTuple):
    type_name: str
    plain: type | None  # a value of this class is stored as it is
    keeps_empty: bool
    objection: Problem | None  # to using it at all, on these versions; without its path
    is_dropped: bool


class Shape(NamedTuple):
    fields: Mapping[str, Field]
    defaults: Sequence[tuple[str, Any]]  # scalars
    nested_defaults: Sequence[tuple[str, str, Any]]  # with their types, to be decoded into a new copy
    defaulter: Callable[[Object, Object], None] | None


class Shapes(dict[str, Shape]):
    def __init__(self, minors: tuple[int, ...], is_pinned: bool) -> None:
        self.minors, self._is_pinned = minors, is_pinned

    def __missing__(self, name: str) -> Shape:
        struct = table.struct(name)
        fields = {key: self._field(name, struct, key) for key in struct.fields}
        defaults = [(key, value) for key, value in struct.defaults.items() if not fields[key].is_dropped]
        self[name] = shape = Shape(
            fields,
            [(key, value) for key, value in defaults if not isinstance(value, dict | list)],
            [(key, fields[key].type_name, value) for key, value in defaults if isinstance(value, dict | list)],
            DEFAULTERS.get(name),
        )
        return shape

    def _field(self, name: str, struct: table.Struct, key: str) -> Field:
        type_name = struct.fields[key]
        if type_name == "{}quantity" and name.startswith("core."):
            type_name = "{}resourceQuantity"
        objections = [found for found in (self._absence(struct.minors.get(key)), self._gating(name, key)) if found]
        objection = objections[0] if objections else None
        is_dropped = any(len(found.minors or ()) == len(self.minors) for found in objections)
        plain = None if objection else _PLAIN.get(type_name)
        is_struct = "." in type_name and type_name[0] not in "[{"
        keeps_empty = is_struct or key in struct.keeps or type_name in ("intOrString", "any", "schemaOrBool")
        return Field(type_name, plain, keeps_empty, objection, is_dropped)

    def _absence(self, span: Sequence[int] | None) -> Problem | None:
        lacking = table.lacking(span, self.minors) if span else []
        if not span or not self._is_worth_saying(lacking):
            return None
        if lacking[0] < span[0]:
            message, fix = f"came with Kubernetes 1.{span[0]}", "Remove it, or upgrade the cluster first."
        else:
            message, fix = f"was removed in Kubernetes 1.{span[1] + 1}", "Remove it."
        message += f", {REFUSED}"
        return Problem((), message, fix, "unknown-field", minors=lacking, is_warning=len(lacking) < len(self.minors))

    def _gating(self, name: str, key: str) -> Problem | None:
        gate = gates().get(f"{name.rpartition('.')[2]}.{key}")
        dropping = [minor for minor in self.minors if minor <= gate.off_until] if gate else []
        if not gate or not self._is_worth_saying(dropping):
            return None
        message = f"has no effect: the server drops it unless the feature gate {gate.name} is turned on"
        fix = "Remove it, or make sure that the cluster has the gate on."
        return Problem((), message, fix, "unknown-field", minors=dropping, is_warning=True)

    def _is_worth_saying(self, minors: Sequence[int]) -> bool:
        """With no pin, who uses a new field has a cluster that is new enough."""
        return bool(minors) and (self._is_pinned or minors[-1] == self.minors[-1])


shapes_for = cache(Shapes)

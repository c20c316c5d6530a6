"""Decodes a built-in kind strictly, into a copy with the server's defaults."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from policies.apiserver.schemas import table
from policies.apiserver.schemas.scalars import READERS
from policies.apiserver.schemas.shapes import Shapes
from policies.apiserver.schemas.walk import Walk, without_nulls
from policies.model.node import Path
from policies.model.submission import Object

_SCHEMA = "apiextensions.v1.JSONSchemaProps"
_EMPTY = {"string": "", "bytes": "", "bool": False, "int32": 0, "int64": 0}


class BuiltinDecoder:
    """Decodes `written`, which stands at `base` in its object, as the type `root`. None stands for what is left out."""

    def __init__(self, walk: Walk, shapes: Shapes, root: str, written: Any, base: Path = ()) -> None:
        self._walk, self._shapes, self._root, self._written, self._base = walk, shapes, root, written, base

    def decode(self) -> Any:
        return self._value(self._written, self._root, self._base)

    def _value(self, written: Any, type_name: str, path: Path) -> Any:
        if reader := READERS.get(type_name):
            if (value := reader(written)) is None:
                self._walk.refuse_type(path, type_name, written)
            return value
        if type_name[0] == "[":
            return self._list(written, type_name[2:], path)
        if "." not in type_name and type_name[0] != "{":
            return self._loose(written, type_name, path)
        if type(written) is not dict:
            self._walk.refuse_type(path, "mapping", written)
            return None
        if type_name[0] == "{":
            return self._map(written, type_name[2:], path)
        return self._struct(written, type_name, path)

    def _struct(self, written: Object, type_name: str, path: Path) -> Object | None:
        fields, defaults, nested_defaults, defaulter = self._shapes[type_name]
        value: Object = {}
        left_out: tuple[str, ...] = ()
        has_dropped = False
        for key, child in written.items():
            if (field := fields.get(key)) is None:
                self._refuse_field((*path, key), child, type_name)
                continue
            if type(child) is not field.plain:
                if child is None:
                    continue
                if field.objection:
                    self._walk.object_to_field((*path, key), field.objection)
                    if field.is_dropped and not field.objection.is_warning:
                        continue
                if (child := self._value(child, field.type_name, (*path, key))) is None:
                    left_out += (key,)
                    continue
                if field.is_dropped:
                    has_dropped = True
                    continue
            if child or field.keeps_empty:
                value[key] = child
        if has_dropped and not value:
            return None  # such as a hook whose only action is gated, which is not to be blamed for having none
        for key, default in defaults:
            if key not in value and key not in left_out:
                value[key] = default
        for key, its_type, default in nested_defaults:
            if key not in value:
                value[key] = self._value(default, its_type, path)
        if defaulter:
            defaulter(value, written)
        return value

    def _list(self, written: Any, item_type: str, path: Path) -> list[Any] | None:
        if type(written) is not list:
            self._walk.refuse_type(path, "list", written)
            return None
        items = []
        for index, item in enumerate(written):
            if type(item) is not str or item_type != "string":
                item = None if item is None else self._value(item, item_type, (*path, index))
            # A null becomes an empty item. So does one that is left out, and the others keep their paths.
            items.append(self._empty(item_type, path) if item is None else item)
        return items

    def _map(self, written: Object, value_type: str, path: Path) -> Object:
        entries = {}
        for key, child in written.items():
            if type(child) is str and value_type == "string":
                entries[key] = child
            elif child is None:
                if path == ("metadata", "annotations"):
                    entries[key] = ""  # kubectl rewrites these before it leaves nulls out
            elif (value := self._value(child, value_type, (*path, key))) is not None:
                entries[key] = value
            elif value_type in _EMPTY:  # its key is there, whatever the value turns out to be
                entries[key] = json.dumps(child) if value_type == "string" and type(child) in (bool, int) else ""
        return entries

    def _loose(self, written: Any, type_name: str, path: Path) -> Any:
        """The types that take more than one form."""
        if type_name == "any" or (type_name == "schemaOrBool" and type(written) is bool):
            return without_nulls(written)
        # The server decodes these schemas with a reader of their own, which lets unknown fields pass.
        inner = Walk(self._walk.is_unknown)
        as_list = "[]" * (type_name == "schemaOrList" and type(written) is list)
        value = BuiltinDecoder(inner, self._shapes, as_list + _SCHEMA, written, path).decode()
        self._walk.misfits += (misfit for misfit in inner.misfits if misfit.kind != "unknown-field")
        self._walk.unknown += inner.unknown
        return value

    def _empty(self, type_name: str, path: Path) -> Any:
        if "." in type_name:
            return self._struct({}, type_name, path)
        return None if type_name == "any" else _EMPTY.get(type_name, "")

    def _refuse_field(self, path: Path, child: Any, holder: str) -> None:
        def fix() -> str:
            from policies.apiserver.schemas.mixups import FIXES, OWN_NAMES
            from policies.apiserver.schemas.near import field_fix

            struct, root = holder.rpartition(".")[2], self._root.removeprefix("[]")
            known = FIXES.get(f"{struct}.{path[-1]}")
            return known or field_fix(path, self._base, self._written, root, _fields_of, OWN_NAMES.get(struct, ""))

        doubt = "the gate has no schema of the pinned version" if table.is_beyond_table(self._shapes.minors) else ""
        self._walk.refuse_field(path, child, fix, doubt)


def decode_metadata(walk: Walk, shapes: Shapes, written: Any, path: Path = ("metadata",)) -> Object:
    return BuiltinDecoder(walk, shapes, "meta.v1.ObjectMeta", written, path).decode() or {}


@cache
def _fields_of(type_name: str) -> Mapping[str, tuple[str, bool]]:
    if type_name[0] == "{":
        return {"*": (type_name[2:], False)}
    if "." not in (type_name := _SCHEMA if type_name.startswith("schemaOr") else type_name):
        return {}
    return {key: (held.removeprefix("[]"), held[0] == "[") for key, held in table.struct(type_name).fields.items()}

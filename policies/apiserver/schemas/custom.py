"""Decodes a custom resource by its CRD's structural schema: types, unknown fields and defaults."""

from collections.abc import Mapping
from typing import Any

from policies.apiserver.schemas.builtin import decode_metadata
from policies.apiserver.schemas.scalars import whole
from policies.apiserver.schemas.shapes import Shapes
from policies.apiserver.schemas.walk import Walk, without_nulls
from policies.model.node import Path
from policies.model.submission import Object

PRESERVES = "x-kubernetes-preserve-unknown-fields"
EMBEDDED = "x-kubernetes-embedded-resource"
INT_OR_STRING = "x-kubernetes-int-or-string"
# By OpenAPI type: its name in a message, and the classes of its values.
TYPES: Mapping[str, tuple[str, tuple[type, ...]]] = {
    "string": ("string", (str,)),
    "boolean": ("bool", (bool,)),
    "integer": ("int64", (int,)),
    "number": ("number", (int, float)),
    "array": ("list", (list,)),
    "object": ("mapping", (dict,)),
}
_LEFT_OUT = object()


class CustomDecoder:
    """Decodes `written`, which stands at `base` in its object, by the schema `root`."""

    def __init__(self, walk: Walk, shapes: Shapes, root: Object, written: Any, base: Path = ()) -> None:
        self._walk, self._shapes, self._root, self._written, self._base = walk, shapes, root, written, base

    def decode(self) -> Any:
        """None if it is not even of the right type."""
        value = self._value(self._written, self._root, self._base)
        return None if value is _LEFT_OUT else value

    def _value(self, written: Any, schema: Object, path: Path, is_open: bool = False) -> Any:
        """What `is_open` keeps its unknown fields, as the items of a list that does."""
        written = without_nulls(written) if type(written) is float else written
        wanted = ("intOrString", (int, str)) if schema.get(INT_OR_STRING) else TYPES.get(schema.get("type", ""))
        is_huge = type(written) is int and whole(written) is None  # the server reads it as a float
        if wanted and (float if is_huge else type(written)) not in wanted[1]:
            self._walk.refuse_type(path, wanted[0], written)
            if type(written) is list and wanted[0] == "string" and "format" in schema:
                message = "must be text, and is a list; the server may let that pass, and leave it to the controller"
                self._walk.misfits[-1] = self._walk.misfits[-1]._replace(message=message, is_warning=True)
            return _LEFT_OUT
        is_open = is_open or bool(schema.get(PRESERVES))
        if type(written) is dict:
            return self._mapping(written, schema, path, is_open)
        if type(written) is not list:
            return written
        items = schema.get("items")
        items = items if isinstance(items, dict) else {}
        return [self._item(item, items, (*path, index), is_open) for index, item in enumerate(written)]

    def _item(self, written: Any, schema: Object, path: Path, is_open: bool) -> Any:
        if written is None and schema.get("nullable"):
            return None
        if written is None and "default" in schema:
            return self._default(schema, path)
        value = self._value(written, schema, path, is_open)
        return None if value is _LEFT_OUT else value

    def _mapping(self, written: Object, schema: Object, path: Path, is_open: bool) -> Object:
        properties, others = schema.get("properties", {}), schema.get("additionalProperties", False)
        is_resource = not path or schema.get(EMBEDDED)
        value = {}
        for key, child in written.items():
            if is_resource and key in ("apiVersion", "kind", "metadata"):
                if child is not None:
                    value[key] = self._envelope(child, (*path, key))
            elif key in properties or others is not False:
                own = properties.get(key, {} if others is True else others)
                if child is not None and (child := self._value(child, own, (*path, key))) is not _LEFT_OUT:
                    value[key] = child
            elif not is_open:
                self._refuse_field((*path, key), child)
            elif child is not None:
                value[key] = without_nulls(child)
        for key, own in properties.items():
            if "default" in own and written.get(key) is None and not (is_resource and key == "metadata"):
                value[key] = self._default(own, (*path, key))
        return value

    def _default(self, schema: Object, path: Path) -> Any:
        """One that does not fit is the CRD's mistake, and not this object's."""
        return CustomDecoder(Walk(self._walk.is_unknown), self._shapes, schema, schema["default"], path).decode()

    def _envelope(self, written: Any, path: Path) -> Any:
        if path[-1] == "metadata":
            return decode_metadata(self._walk, self._shapes, written, path)
        if type(written) is not str:
            self._walk.refuse_type(path, "string", written)
        return written

    def _refuse_field(self, path: Path, child: Any) -> None:
        def fix() -> str:
            from policies.apiserver.schemas.near import field_fix

            root = {**self._root, "properties": {**self._root.get("properties", {}), "metadata": _METADATA}}
            return field_fix(path, self._base, self._written, self._root if self._base else root, _fields_of)

        self._walk.refuse_field(path, child, fix)


_METADATA: Object = {"properties": {key: {} for key in ("name", "namespace", "labels", "annotations")}}


def _fields_of(schema: Object) -> Mapping[str, tuple[Object, bool]]:
    others = schema.get("additionalProperties")
    fields = {"*": others} if isinstance(others, dict) else schema.get("properties", {})
    return {
        key: (own["items"], True) if isinstance(own.get("items"), dict) else (own, False) for key, own in fields.items()
    }

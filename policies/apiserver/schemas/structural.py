"""The mistakes in a CRD's schemas for which the server refuses the CRD itself."""

from collections.abc import Iterator

from policies.apiserver.schemas.constraints import violations
from policies.apiserver.schemas.custom import EMBEDDED, INT_OR_STRING, PRESERVES, TYPES, CustomDecoder
from policies.apiserver.schemas.shapes import Shapes
from policies.apiserver.schemas.walk import Walk
from policies.model.node import Path
from policies.model.submission import Object, Problem
from policies.wording import listed, shown

_UNSUPPORTED = {
    "$ref": "Write the schema out in its place.",
    "uniqueItems": "Write `x-kubernetes-list-type: set`.",
    "patternProperties": "Use `additionalProperties`.",
    **dict.fromkeys(("definitions", "dependencies", "additionalItems", "id", "$schema"), "Remove it."),
}
_CHOICES = {
    "type": tuple(TYPES),
    "x-kubernetes-list-type": ("atomic", "set", "map"),
    "x-kubernetes-map-type": ("atomic", "granular"),
}
_METADATA_MAY_HAVE = {"type", "default", "properties"}


def schema_mistakes(definition: Object, shapes: Shapes) -> Iterator[Problem]:
    """`definition` is decoded."""
    for index, version in enumerate(definition["spec"].get("versions", ())):
        if root := version.get("schema", {}).get("openAPIV3Schema"):
            path = ("spec", "versions", index, "schema", "openAPIV3Schema")
            yield from _mistakes(root, path, shapes)
            metadata = root.get("properties", {}).get("metadata", {})
            if metadata.keys() - _METADATA_MAY_HAVE or metadata.get("properties", {}).keys() - {"name", "generateName"}:
                message = "may say nothing but what `name` and `generateName` must be"
                yield Problem((*path, "properties", "metadata"), message, "Leave only `type: object`.")


def _mistakes(schema: Object, path: Path, shapes: Shapes) -> Iterator[Problem]:
    its_type, properties = schema.get("type"), schema.get("properties", {})
    items, others = schema.get("items"), schema.get("additionalProperties")
    if not schema.keys().isdisjoint(_UNSUPPORTED):
        used = (key for key in _UNSUPPORTED if schema.get(key))
        yield from (Problem((*path, key), "is not supported in a CRD", _UNSUPPORTED[key]) for key in used)
    elif not (its_type or schema.get(INT_OR_STRING) or schema.get(PRESERVES)):
        fix = f"Add it, or `{PRESERVES}: true` for a field that may hold anything."
        yield Problem((*path, "type"), "is missing, and every field of a CRD needs one", fix, rests_on_absence=True)
    for key, choices in _CHOICES.items():
        if key in schema and schema[key] not in choices:
            yield Problem(
                (*path, key), f"must be {listed(choices)}, and is {shown(schema[key])}", "Write one of those."
            )
    if its_type == "array" and not isinstance(items, dict):
        message = "must be one schema for all the items of an array"
        yield Problem((*path, "items"), message, "Write `items: {type: string}`, say.", rests_on_absence=True)
    if properties and others is not None and others is not True:
        yield Problem((*path, "additionalProperties"), "may not stand beside `properties`", "Remove one of the two.")
    if schema.get(PRESERVES) is False:
        yield Problem((*path, PRESERVES), "must be true or absent", "Remove it.")
    if schema.get(EMBEDDED) and not (properties or schema.get(PRESERVES)):
        yield Problem(
            (*path, EMBEDDED), "needs `properties`", f"Add them, or `{PRESERVES}: true`.", rests_on_absence=True
        )
    if schema.get("x-kubernetes-list-type") == "map":
        yield from _list_map_mistakes(schema, path)
    if "default" in schema:
        yield from _default_mistakes(schema, path, shapes)
    for key, own in properties.items():
        yield from _mistakes(own, (*path, "properties", key), shapes)
    for key, own in (("items", items), ("additionalProperties", others)):
        if isinstance(own, dict):
            yield from _mistakes(own, (*path, key), shapes)


def _list_map_mistakes(schema: Object, path: Path) -> Iterator[Problem]:
    items, at = schema.get("items", {}), (*path, "x-kubernetes-list-map-keys")
    if not (keys := schema.get(str(at[-1]), ())):
        yield Problem(at, "is missing for a list of type map", "Name the fields that tell its items apart.")
    for index, key in enumerate(keys if isinstance(items, dict) else ()):
        if key not in items.get("required", ()) and "default" not in items.get("properties", {}).get(key, {}):
            yield Problem((*at, index), "must name a field that is required or has a default", "Require that field.")


def _default_mistakes(schema: Object, path: Path, shapes: Shapes) -> Iterator[Problem]:
    """The server holds a default against its schema as it is written, before the defaults within it."""
    walk, default, at = Walk(lambda _: False), schema["default"], (*path, "default")
    CustomDecoder(walk, shapes, schema, default, at).decode()
    yield from walk.misfits or violations(default, schema, at)

"""A custom resource as its CRD's rules see it: typed by the schema, and with the names of properties escaped."""

import base64
from typing import Any

from policies.apiserver.cel.library.times import duration, timestamp
from policies.apiserver.cel.outcomes import Failure, Unknown
from policies.apiserver.cel.values import Duration, Unordered
from policies.model.submission import Object
from policies.patterns import lazy_pattern

_KEYWORDS = "as break const continue else for function if import let loop package namespace return var void while"
_RESERVED = frozenset(("true", "false", "null", "in", *_KEYWORDS.split()))
_ESCAPES = {"__": "__underscores__", ".": "__dot__", "-": "__dash__", "/": "__slash__"}
_UNESCAPES = {escaped: plain for plain, escaped in _ESCAPES.items()} | {f"__{word}__": word for word in _RESERVED}
_SPECIAL, _ESCAPED = lazy_pattern(r"__|[-./]"), lazy_pattern(r"__[a-z]+__")
_DAYS = lazy_pattern(r"([0-9]{1,4})([dw])")


def escaped(name: str) -> str:
    return f"__{name}__" if name in _RESERVED else _SPECIAL.sub(lambda found: _ESCAPES[found[0]], name)


def unescaped(name: str) -> str:
    return _ESCAPED.sub(lambda found: _UNESCAPES.get(found[0], found[0]), name)


def typed(value: Any, schema: Object) -> Any:
    kind = type(value)
    if kind is dict:
        return _object(value, schema)
    if kind is list:
        items = [typed(item, schema.get("items") or {}) for item in value]
        return Unordered(items) if schema.get("x-kubernetes-list-type") in ("set", "map") else items
    if kind is int and schema.get("type") == "number":
        return float(value)
    if kind is str and schema.get("type") == "string" and (parse := _FORMATS.get(schema.get("format", ""))):
        try:
            return parse(value)
        except (Failure, ValueError):
            return Unknown(f"it reads a {schema['format']} in a form that the gate does not know")
    return value


def _object(value: Object, schema: Object) -> Object:
    properties, others = schema.get("properties", {}), schema.get("additionalProperties")
    fields = {}
    for name, child in value.items():
        if name not in properties:
            fields[name] = typed(child, others) if isinstance(others, dict) else child
        elif child is not None:
            fields[escaped(name)] = typed(child, properties[name])
            if name in _RESERVED:  # since Kubernetes 1.31, `self.namespace` will do too
                fields[name] = fields[escaped(name)]
    return fields


def _duration(text: str) -> Duration:
    days = _DAYS.fullmatch(text)
    return duration(f"{int(days[1]) * (24 if days[2] == 'd' else 168)}h" if days else text)


_FORMATS: dict[str, Any] = {
    "byte": base64.urlsafe_b64decode,
    "date": lambda text: timestamp(f"{text}T00:00:00Z"),
    "date-time": timestamp,
    "duration": _duration,
}

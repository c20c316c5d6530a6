"""What a column's type allows, in terms that the dialects share."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from migrations_check.sql import INTEGER_BITS
from migrations_check.writer import Writer
from policies.model.database.schema import Dialect

# The first that matches the start of a type's name.
_FAMILIES = {
    "range": r"\w*range$",
    "interval": r"interval",
    "boolean": r"bool|tinyint\(1\)",
    "integer": r"(tiny|small|medium|big|unsigned big )?(int(eger)?\d?|serial)\b|oid",
    "decimal": r"numeric|decimal|number|money",
    "float": r"real|double|float",
    "timestamp": r"timestamp|datetime",
    "date": r"date",
    "time": r"time",
    "year": r"year",
    "uuid": r"uuid",
    "json": r"jsonb?$",
    "binary": r"bytea|\w*blob|(var)?binary",
    "bit": r"bit|varbit",
    "enum": r"enum\(|set\(",
    "vector": r"vector|halfvec",
    "geometry": r"geometry|geomcollection|geography|multi(point|line|polygon)|linestring",
    "text": r"\w*char|\w*text|n?clob|string|name$",
}
_QUOTED = re.compile(r"'((?:[^']|'')*)'")
_USER_TYPES = """
SELECT format_type(t.oid, NULL), t.typtype, format_type(coalesce(r.rngsubtype, t.typbasetype), t.typtypmod),
  CASE t.typtype
    WHEN 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder)
    WHEN 'd' THEN ARRAY(SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contypid = t.oid ORDER BY conname)
    ELSE ARRAY(SELECT format_type(atttypid, atttypmod) FROM pg_attribute
      WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
  END
FROM pg_type t LEFT JOIN pg_class c ON c.oid = t.typrelid LEFT JOIN pg_range r ON r.rngtypid = t.oid
WHERE t.typtype IN ('e', 'd', 'r') OR c.relkind = 'c'"""


class Shape(NamedTuple):
    family: str  # one of `_FAMILIES`, `array` or `record`; or else the type's own name
    name: str = ""  # as the catalog spells it
    size: int = 0  # a length or a precision; an integer's bits
    scale: int = 0
    labels: tuple[str, ...] = ()
    parts: tuple["Shape", ...] = ()  # an array's element, a range's bound, a record's fields
    conditions: tuple[str, ...] = ()  # a domain's


class Types:
    def __init__(self, writer: Writer) -> None:
        self.dialect: Dialect = writer.dialect
        self._writer = writer
        self._allowed: dict[str, bool] = {}
        rows = writer.run(_USER_TYPES) if self.dialect == "postgresql" else []
        self._own: Mapping[str, tuple[str, str, list[str]]] = {
            name: (kind, base, more) for name, kind, base, more in rows
        }

    def shape_of(self, name: str) -> Shape:
        if name.endswith("[]"):
            return Shape("array", name, parts=(self.shape_of(name[:-2]),))
        if name in self._own:
            return self._own_shape(name)
        plain = re.sub(r'^[^(]*\.|"', "", name).lower()  # an extension's type may have its schema before it
        family = next((family for family, start in _FAMILIES.items() if re.match(start, plain)), plain)
        if family == "range":  # a multirange holds the range of the same name
            single = plain.replace("multi", "")
            return Shape("multirange", name, parts=(self.shape_of(single),)) if single != plain else Shape("text", name)
        if family == "enum":
            return Shape(family, name, labels=quoted_in(name))
        if family == "integer":
            bits = INTEGER_BITS.get(re.split(r"\W", plain)[0], 32)
            return Shape(family, name, bits)
        if plain in ("tinytext", "tinyblob"):
            return Shape(family, name, 255)
        numbers = re.search(r"\((\d+)(?:, ?(-?\d+))?\)", plain)
        return Shape(family, name, int(numbers[1]), int(numbers[2] or 0)) if numbers else Shape(family, name)

    def allows(self, name: str, sql: str) -> bool:
        if (cast := f"SELECT CAST({sql} AS {name})") not in self._allowed:
            self._allowed[cast] = self._writer.attempt(cast)
        return self._allowed[cast]

    def _own_shape(self, name: str) -> Shape:
        kind, base, more = self._own[name]
        if kind == "e":
            return Shape("enum", name, labels=tuple(more))
        if kind == "d":
            shape = self.shape_of(base)
            return shape._replace(conditions=(*shape.conditions, *more))
        if kind == "r":
            return Shape("range", name, parts=(self.shape_of(base),))
        return Shape("record", name, parts=tuple(map(self.shape_of, more)))


def quoted_in(sql: str) -> tuple[str, ...]:
    return tuple(text.replace("''", "'") for text in _QUOTED.findall(sql))

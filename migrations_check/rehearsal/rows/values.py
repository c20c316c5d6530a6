"""Values of each type, as the text that a database reads. Each follows from its number alone."""

import re
from datetime import datetime, timedelta

from migrations_check.rehearsal.rows.shapes import Shape
from migrations_check.sql import text_literal
from policies.model.database.schema import Dialect

_EPOCH = datetime(2024, 1, 1, 12)
_LONG = 300  # for text with no limit: past the 255 that such a column is often narrowed to
_LONGEST = 2000
_FORMS = {
    "boolean": "{odd}",
    "float": "{n}",
    "interval": "{n} days",
    "year": "2{low:03}",
    "uuid": "00000000-0000-4000-8000-{n:012}",
    "json": '{{"n": {n}}}',
    "inet": "192.0.2.{low}",
    "inet4": "192.0.2.{low}",
    "inet6": "2001:db8::{low}",
    "cidr": "192.0.2.{low}/32",
    "macaddr": "02:00:00:00:00:{low:02x}",
    "macaddr8": "02:00:00:00:00:00:00:{low:02x}",
    "xml": "<n>{n}</n>",
    "hstore": "n=>{n}",
    "jsonpath": "$.n{n}",
    "pg_lsn": "0/{n}",
    "regclass": "pg_class",
    "regconfig": "simple",
    "point": "({n},1)",
    "line": "{{1,1,{n}}}",
    "lseg": "((0,0),({n},1))",
    "box": "((0,0),({n},1))",
    "path": "((0,0),({n},1))",
    "polygon": "((0,0),({n},0),(0,1))",
    "circle": "<(0,0),{n}>",
}
_GEOMETRIES = {
    "multipoint": "MULTIPOINT(({n} 1))",
    "multilinestring": "MULTILINESTRING((0 0,{n} 1))",
    "multipolygon": "MULTIPOLYGON(((0 0,{n} 0,0 1,0 0)))",
    "linestring": "LINESTRING(0 0,{n} 1)",
    "polygon": "POLYGON((0 0,{n} 0,0 1,0 0))",
    "collection": "GEOMETRYCOLLECTION(POINT({n} 1))",
    "": "POINT({n} 1)",
}
_SMALLEST = {"integer": "0", "decimal": "0", "float": "0", "text": "", "binary": "", "array": "{}", "json": "{}"}


def plain(shape: Shape, n: int) -> str:
    """The same `n` gives the same value in any table, and as text it still reads as a number."""
    moment = _EPOCH + timedelta(days=n % 3000, seconds=n)
    match shape.family:
        case "integer":
            return str(n % 2 ** (shape.size - 1))
        case "decimal" if shape.size and shape.scale > 0:
            whole = 10 ** max(shape.size - shape.scale, 0)
            return f"{n % whole}.0" if whole > 1 else f"{n % 10**shape.size / 10**shape.scale:.{shape.scale}f}"
        case "decimal":
            return str(n % 10 ** (shape.size or 9) * 10**-shape.scale)
        case "timestamp" | "date" | "time":
            return moment.strftime({"timestamp": "%Y-%m-%d %H:%M:%S", "date": "%Y-%m-%d"}.get(shape.family, "%H:%M:%S"))
        case "enum":
            return shape.labels[(n - 1) % len(shape.labels)] if shape.labels else ""
        case "bit":
            return f"{n:b}".zfill(shape.size or 1)[-(shape.size or 1) :]
        case "vector":
            return "[" + ",".join([str(n)] * (shape.size or 3)) + "]"
        case "geometry":
            return _geometry(shape, n)
        case "array":
            return array_of(plain(shape.parts[0], n))
        case "record":
            return "(" + ",".join(_element(plain(part, n)) for part in shape.parts) + ")"
        case "range":
            return f"[{_element(plain(shape.parts[0], 2 * n))},{_element(plain(shape.parts[0], 2 * n + 1))})"
        case "multirange":
            return "{" + plain(shape.parts[0], n) + "}"
    text = _FORMS.get(shape.family, "{n}").format(n=n, low=n % 150, odd=n % 2)
    return text[-shape.size :] if shape.size and shape.family in ("text", "binary") else text


def wordy(shape: Shape, n: int) -> str:
    """Text that is no number, and numbers with a fraction."""
    if shape.family == "text" and not 0 < shape.size < 10:
        return f"Text {n}"
    if shape.family == "text":
        return (chr(ord("a") + n % 26) + str(n))[: shape.size]
    return f"{n}.5" if shape.family == "float" else plain(shape, n)


def largest(shape: Shape, n: int) -> str:
    """Too large for the next narrower type, with room left for arithmetic."""
    match shape.family:
        case "text" | "binary":
            return wordy(shape, n).ljust(min(shape.size or _LONG, _LONGEST), "x")
        case "integer":
            return str({8: 100, 16: 300, 24: 40_000, 32: 40_000, 64: 3_000_000_000}[shape.size] + n % 20)
        case "decimal" if shape.size > shape.scale >= 0:
            return "9" * min(shape.size - shape.scale, 6) + ("." + "1" * shape.scale if shape.scale else "")
    return wordy(shape, n)


def smallest(shape: Shape, n: int) -> str:
    return _SMALLEST.get(shape.family, plain(shape, n))


def unusual(shape: Shape, n: int) -> str:
    if shape.family == "text":
        return f"{n} O'Brien, Zoë"[: shape.size or None]
    return f"-{plain(shape, n)}" if shape.family in ("integer", "decimal", "float") else plain(shape, n)


def array_of(*texts: str) -> str:
    return "{" + ",".join(map(_element, texts)) + "}"


def as_sql(shape: Shape, text: str, dialect: Dialect) -> str:
    if shape.family == "binary" and dialect != "postgresql":
        return f"X'{text.encode().hex()}'"
    if dialect == "sqlite" and shape.family == "uuid":
        text = text.replace("-", "")
    if dialect == "mysql":
        if shape.family == "bit":
            return "b" + text_literal(text, dialect)
        if shape.family == "vector":
            return "X'" + "0000803f" * (shape.size or 3) + "'"
        if shape.family in ("geometry", "point", "polygon"):
            return f"ST_GeomFromText('{_geometry(shape, len(text))}')"
    return text_literal(text, dialect)


def _geometry(shape: Shape, n: int) -> str:
    return next(form for kind, form in _GEOMETRIES.items() if kind in shape.name.lower()).format(n=n % 80 + 1)


def _element(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

"""Whether two spellings of a type mean the same. One that is not listed here is never said to differ."""

import re
from functools import cache
from math import inf
from typing import Literal, NamedTuple

from migrations_check.sql import INTEGER_BITS
from policies.model.database.schema import Dialect

Fit = Literal["same", "wider", "narrower", "other", "unknown"]


class _Type(NamedTuple):
    family: str
    room: tuple[float, ...] = ()


_INTEGER_BITS = {
    **INTEGER_BITS,
    **dict.fromkeys(("int2", "smallserial"), 16),
    **dict.fromkeys(("int4", "serial"), 32),
    **dict.fromkeys(("int8", "bigserial"), 64),
}
_SIZED_TEXTS = ("varchar", "character varying", "char", "character", "nvarchar", "nchar", "national varchar")
_MYSQL_LENGTHS = {"tiny": 2**8 - 1, "": 2**16 - 1, "medium": 2**24 - 1, "long": inf}
_FLOATS = ("float", "real", "double", "double precision", "float4", "float8")
_OF_POSTGRESQL = {
    **dict.fromkeys(("boolean", "bool"), _Type("boolean")),
    **dict.fromkeys(("timestamp", "timestamp without time zone", "datetime"), _Type("timestamp")),
    **dict.fromkeys(("timestamptz", "timestamp with time zone", "datetime with time zone"), _Type("timestamptz")),
    **{name: _Type(name) for name in ("date", "uuid", "bytea", "interval")},
    "text": _Type("text", (inf,)),
    "json": _Type("json", (0,)),
    "jsonb": _Type("json", (1,)),  # it has operators that `json` lacks
}
_OF_MYSQL = {
    **dict.fromkeys(("boolean", "bool"), _Type("integer", (7,))),
    **dict.fromkeys(("datetime", "timestamp"), _Type("timestamp")),
    **{name: _Type(name) for name in ("date", "time")},
    **{size + kind: _Type(kind, (most,)) for size, most in _MYSQL_LENGTHS.items() for kind in ("text", "blob")},
}
_TRIMMINGS = re.compile(r"\s(collate|character set|charset|zerofill|ascii|unicode|binary)\b.*|\sunsigned|\(.*?\)")


def fit_of(dialect: Dialect, wanted: str, actual: str) -> Fit:
    """How `actual` holds the values of `wanted`. SQLite stores any value in any column."""
    one, other = _parsed(dialect, wanted), _parsed(dialect, actual)
    if dialect == "sqlite" or not one or not other:
        return "unknown"
    if one.family != other.family:
        return "other"
    if any(has < needs for has, needs in zip(other.room, one.room, strict=True)):
        return "narrower"
    return "same" if one.room == other.room else "wider"


@cache
def _parsed(dialect: Dialect, written: str) -> _Type | None:
    text = " ".join(written.lower().split())
    if text.endswith("]"):
        item = _parsed(dialect, text.partition("[")[0])
        return item and item._replace(family=item.family + "[]")
    inside = text.partition("(")[2].partition(")")[0]
    if not re.fullmatch(r"[0-9, ]*", inside):
        return None
    sizes = [int(size) for size in re.findall(r"[0-9]+", inside)]
    name = _TRIMMINGS.sub("", text).strip()
    if name in _INTEGER_BITS:
        return _Type("integer", (_INTEGER_BITS[name] - ("unsigned" not in text),))
    if name in _SIZED_TEXTS:
        return _Type("text", (sizes[0] if sizes else inf if "var" in name else 1,))
    if name in ("numeric", "decimal"):
        digits, scale, *_ = *(sizes or [10]), 0
        return _Type("decimal", (digits - scale, scale) if sizes or dialect == "mysql" else (inf, inf))
    if name in _FLOATS:
        return _Type("float")
    if dialect == "mysql":
        return None if sizes and name in ("text", "blob") else _OF_MYSQL.get(name)  # the server picks by the charset
    return _OF_POSTGRESQL.get(name)

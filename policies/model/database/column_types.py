"""Column types as migrations write them, and which changes of type leave the stored rows as they are."""

import re
from typing import Literal, NamedTuple

from policies.model.source import UNKNOWN

Server = Literal["postgresql", "mysql", "mariadb"]

_ALIASES = {
    **dict.fromkeys(("int", "int4", "serial"), "integer"),
    **dict.fromkeys(("int8", "bigserial"), "bigint"),
    **dict.fromkeys(("int2", "smallserial"), "smallint"),
    **dict.fromkeys(("datetime", "timestamp without time zone"), "timestamp"),
    **dict.fromkeys(("datetime with time zone", "timestamp with time zone", "timestamptz"), "timestamp"),
    **dict.fromkeys(("float", "float8", "double"), "double precision"),
    "character varying": "varchar",
    "character": "char",
    "decimal": "numeric",
    "bool": "boolean",
    "blob": "bytea",
}
_UNCHANGED_BY_POSTGRES = {("varchar", "text"), ("text", "varchar"), ("cidr", "inet"), ("xml", "text")}
_UNCHANGED_BY_POSTGRES |= {("text", "citext"), ("varchar", "citext"), ("citext", "text"), ("citext", "varchar")}
# The types of one kind, from the narrowest on.
_ORDERS = {
    "number": ("smallint", "integer", "bigint", "real", "numeric", "double precision"),
    "text": ("varchar", "text"),
    "time": ("date", "timestamp"),
    "truth": ("boolean",),
}
_KINDS = {name: (kind, rank) for kind, names in _ORDERS.items() for rank, name in enumerate(names)}
# A VARCHAR of up to this many four-byte characters keeps its length in one byte.
_SHORT_IN_MYSQL = 63


class SqlType(NamedTuple):
    name: str
    sizes: tuple[int, ...] = ()


def parse_type(written: str) -> SqlType | None:
    """A timestamp is one type with a time zone or without: in UTC, PostgreSQL converts it in place."""
    if not written or UNKNOWN in written:
        return None
    text = re.sub(r'\s+(?:collate|character set)\s.*|"', "", written.lower())
    name = " ".join(re.sub(r"\(.*\)", " ", text).split())
    sizes = re.search(r"\(([\d, ]+)\)", text)
    return SqlType(_ALIASES.get(name, name), tuple(map(int, re.findall(r"\d+", sizes[1]))) if sizes else ())


def is_rewritten(old: SqlType | None, new: SqlType | None, server: Server) -> bool:
    """False where it cannot be told."""
    if not new or not old:
        # Most changes to these make room in a column that holds text already.
        return new is not None and new.name not in ("varchar", "text", "citext", "timestamp", "numeric")
    is_wider = not new.sizes or (bool(old.sizes) and new.sizes[0] >= old.sizes[0] and new.sizes[1:] == old.sizes[1:])
    if old == new:
        return False
    if server == "postgresql":
        is_same = old.name == new.name and old.name != "char"
        return not (is_wider and (is_same or (old.name, new.name) in _UNCHANGED_BY_POSTGRES))
    if old.name == new.name == "varchar" and old.sizes and new.sizes:
        return not is_wider or (server == "mysql" and old.sizes[0] <= _SHORT_IN_MYSQL < new.sizes[0])
    if {old.name, new.name} == {"boolean", "tinyint"}:
        return False
    return old.name != new.name or old.name in ("numeric", "char")


def holds_more(new: SqlType | None, old: SqlType | None) -> bool:
    """Whether a column of the old type would refuse or change some values of the new one. False if that is unsure."""
    if not new or not old or new.name not in _KINDS or old.name not in _KINDS:
        return False
    if new.name == old.name:
        return bool(old.sizes) and new.name in ("varchar", "numeric") and new.sizes > old.sizes
    (kind, rank), (old_kind, old_rank) = _KINDS[new.name], _KINDS[old.name]
    return kind != old_kind or (rank > old_rank and (kind != "text" or bool(old.sizes)))

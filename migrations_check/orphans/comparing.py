"""How a child's value is held against a parent's: as the database's own constraint would, which `=` often does not."""

from typing import NamedTuple

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Column, ForeignKey, Table

INTEGERS = ("smallint", "integer", "bigint")  # PostgreSQL's
_PLAIN_TYPES = {**dict.fromkeys(INTEGERS, "integer"), "uuid": "uuid", "text": "text", "character varying": "text"}

# For each pair of columns: the operator, what each side is cast to, the collation, and whether it is a PERIOD.
# A constraint names its operator. For a key with none it is the `=` of the two types under their domains, or else
# the parent's own if the types are of one category.
_OPERATORS = """
WITH RECURSIVE pair AS (
  SELECT w.place, p.atttypid AS parent_type, c.atttypid AS child_type, k.conpfeqop[w.place] AS operator,
    nullif(p.attcollation, c.attcollation) AS parent_collation,
    w.place = cardinality(k.conkey) AND (to_jsonb(k) ->> 'conperiod')::boolean AS is_period
  FROM unnest(%s::text[], %s::text[]) WITH ORDINALITY w(parent, child, place)
  JOIN pg_attribute p ON p.attrelid = %s::regclass AND p.attname = w.parent
  JOIN pg_attribute c ON c.attrelid = %s::regclass AND c.attname = w.child
  LEFT JOIN pg_constraint k ON k.conrelid = c.attrelid AND k.contype = 'f' AND k.conname = %s
), base AS (
  SELECT t.oid AS type, t.oid, t.typbasetype, t.typcategory FROM pg_type t
  WHERE t.oid = ANY(ARRAY(SELECT parent_type FROM pair UNION SELECT child_type FROM pair))
  UNION ALL SELECT b.type, t.oid, t.typbasetype, t.typcategory FROM base b JOIN pg_type t ON t.oid = b.typbasetype
)
SELECT format('OPERATOR(%%s.%%s)', o.oprnamespace::regnamespace, o.oprname), o.oid IS NOT NULL,
  format_type(nullif(o.oprleft, parent_type), -1), format_type(nullif(o.oprright, child_type), -1),
  (SELECT format('%%s.%%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = parent_collation),
  is_period, p.typcategory = c.typcategory, 'uuid'::regtype IN (p.oid, c.oid)
FROM pair JOIN base p ON p.type = parent_type AND p.typbasetype = 0
JOIN base c ON c.type = child_type AND c.typbasetype = 0
LEFT JOIN pg_operator o ON o.oid = coalesce(operator, (
  SELECT oid FROM pg_operator
  WHERE oprname = '=' AND oprleft = p.oid
  AND (oprright = c.oid OR oprright = p.oid AND p.typcategory = 'S' AND c.typcategory = 'S')
  ORDER BY oprright = c.oid DESC LIMIT 1))
ORDER BY place"""
_UNIQUE_INDEXES = """
SELECT l.name, l.origin = 'pk', x.name, upper(x.coll) FROM pragma_index_list(?) l, pragma_index_xinfo(l.name) x
WHERE l."unique" AND NOT l.partial AND x.key"""
_IMPLICIT = """
SELECT 1 FROM pragma_foreign_key_list(?) WHERE "table" = ? COLLATE NOCASE AND "from" = ? AND "to" IS NULL"""


class Comparison(NamedTuple):
    """SQL, in which the child is `c` and the parent `p`."""

    matches: str = ""
    is_plain: bool = False  # values that are equal within the child are so to the parent, too
    having: str = ""  # what the matching parents must meet together
    is_null: str = "IS NULL"
    is_fetched_as_text: bool = False  # the driver fails on some values of such types, as on the date `infinity`
    is_mismatch: bool = False  # SQLite has no index by which to enforce the key


class _Pair(NamedTuple):
    parent: Column
    child: Column
    theirs: str  # SQL
    ours: str


def comparison_of(database: Database, key: ForeignKey, child: Table, parent: Table) -> Comparison:
    pairs = [
        _Pair(parent.columns[theirs], child.columns[ours], f"p.{database.quote(theirs)}", f"c.{database.quote(ours)}")
        for theirs, ours in zip(key.parent_columns, key.columns, strict=True)
    ]
    if database.address.dialect == "postgresql":
        return _on_postgresql(database, key, pairs)
    if database.address.dialect == "mysql":
        return _on_mysql(pairs)
    return _on_sqlite(database, key, pairs)


def _on_postgresql(database: Database, key: ForeignKey, pairs: list[_Pair]) -> Comparison:
    def is_plain(one: Column, other: Column) -> bool:
        kinds = {_PLAIN_TYPES.get(column.type.partition("(")[0]) for column in (one, other)}
        is_array = one.type.endswith("]") or other.type.endswith("]")
        return len(kinds) == 1 and None not in kinds and one.collation == other.collation and not is_array

    if all(is_plain(pair.parent, pair.child) for pair in pairs):
        return Comparison(" AND ".join(f"{pair.theirs} = {pair.ours}" for pair in pairs), is_plain=True)
    tables = database.name_of(key.parent), database.name_of(key.child)
    constraint = key.name if key.origin == "catalog" else ""
    found = database.rows(_OPERATORS, [list(key.parent_columns), list(key.columns), *tables, constraint])
    if len(found) != len(pairs):
        raise CannotAsk("its columns changed while the gate was reading", "missing")
    conditions, having = [], ""
    for (_, _, theirs, ours), row in zip(pairs, found, strict=True):
        operator, has_operator, left, right, collation, is_period, is_alike, has_uuid = row
        collate = f" COLLATE {collation}" if collation else ""
        if has_operator:
            conditions.append(f"{_cast(theirs, left)} {operator} {_cast(ours, right)}{collate}")
        elif is_alike and not has_uuid:
            conditions.append(f"{theirs} = {ours}{collate}")
        else:  # no constraint could join these, as where a text column holds the ids of several tables
            fold = "lower" if has_uuid else ""
            conditions.append(f"{fold}({theirs}::text) = {fold}({ours}::text)")
        having = f" HAVING {ours} <@ range_agg({theirs})" if is_period else having
    return Comparison(" AND ".join(conditions), having=having, is_fetched_as_text=True)


def _cast(column: str, to: str | None) -> str:
    return f"{column}::{to}" if to else column


def _on_mysql(pairs: list[_Pair]) -> Comparison:
    def condition(parent: Column, child: Column, theirs: str, ours: str) -> str:
        if parent.collation == child.collation:
            return f"{theirs} = {ours}"
        if parent.collation:
            return f"{theirs} = CONVERT({ours} USING {parent.collation.partition('_')[0]}) COLLATE {parent.collation}"
        # Text that meets a number becomes one, so that '7 dwarfs' would be 7.
        return f"{theirs} = {ours}" + f" AND CONCAT({theirs}) = {ours}" * ("int" in parent.type)

    return Comparison(
        " AND ".join(condition(*pair) for pair in pairs),
        all(pair.parent.collation == pair.child.collation for pair in pairs),
        is_null="<=> NULL" if pairs[0].parent.type.startswith("date") else "IS NULL",  # which 0000-00-00 is, too
    )


def _on_sqlite(database: Database, key: ForeignKey, pairs: list[_Pair]) -> Comparison:
    """The parent's affinity and collation decide: `+` takes away the child's, and the left side's collation wins."""
    matches = " AND ".join(f"{pair.theirs} = +{pair.ours}" for pair in pairs)
    if len(pairs) == 1 and pairs[0].parent.is_automatic:  # the rowid
        return Comparison(matches)
    own = {pair.parent.name: pair.parent.collation.upper() or "BINARY" for pair in pairs}
    indexes: dict[tuple[str, bool], dict[str, str]] = {}
    for index, is_primary, column, collation in database.rows(_UNIQUE_INDEXES, [key.parent.name]):
        indexes.setdefault((index, is_primary), {})[column] = collation
    primary = next((one for (_, is_primary), one in indexes.items() if is_primary and one.keys() == own.keys()), own)
    if primary == own or not database.rows(_IMPLICIT, [key.child.name, key.parent.name, key.columns[0]]):
        return Comparison(matches, is_mismatch=own not in indexes.values())
    # A key that names no columns takes the primary key with its own collations.
    collated = (f"{pair.theirs} = +{pair.ours} COLLATE {database.quote(primary[pair.parent.name])}" for pair in pairs)
    return Comparison(" AND ".join(collated))

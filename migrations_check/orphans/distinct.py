"""A fast path for a key with few values: leap from one to the next in the child's index, and look up only those."""

from migrations_check.orphans.anti_join import AntiJoin
from policies.model.database.orphans import Orphans

# How many rows a join reads in the time of one leap, with a margin. SQLite's join needs no help.
_ROWS_A_LEAP = {"postgresql": 200, "mysql": 10}

# Over any other index each leap would read the whole table. Also how many values the first column is thought to hold.
_ORDERED_INDEX = """
SELECT (SELECT max(CASE WHEN n_distinct < 0 THEN -n_distinct * t.reltuples ELSE n_distinct END)
  FROM pg_stats WHERE schemaname = n.nspname AND tablename = t.relname AND attname = %s)
FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
JOIN pg_index i ON i.indrelid = t.oid JOIN pg_class x ON x.oid = i.indexrelid JOIN pg_am m ON m.oid = x.relam
WHERE t.oid = %s::regclass AND x.relname = %s AND m.amname = 'btree' AND NOT t.relhassubclass AND NOT i.indcheckxmin
AND NOT EXISTS (
  SELECT FROM unnest(i.indkey::int2[], i.indclass::oid[], i.indoption::int2[], i.indcollation::oid[])
    WITH ORDINALITY k(number, class, direction, collating, place)
  WHERE place <= %s AND (direction <> 0 OR NOT (SELECT opcdefault FROM pg_opclass WHERE oid = class)
    OR collating <> (SELECT attcollation FROM pg_attribute WHERE attrelid = t.oid AND attnum = number)))"""


def order_of_leaps(join: AntiJoin) -> tuple[str, ...] | None:
    """The key's columns in the order of an index that serves, if leaping will pay."""
    database, key, width = join.database, join.key, len(join.key.columns)
    cost = _ROWS_A_LEAP.get(database.address.dialect)
    if not (cost and join.parent and join.comparison.is_plain) or (key.is_match_full and width > 1):
        return None
    most = (join.child.estimated_rows or 0) / cost
    if not 0 < (join.parent.estimated_rows or 0) <= most:
        return None
    for index in join.child.indexes:
        order = index.columns[:width]
        if index.is_valid and not index.is_partial and sorted(order) == sorted(key.columns):
            if database.address.dialect == "mysql":
                return order
            found = database.rows(_ORDERED_INDEX, [order[0], database.name_of(key.child), index.name, width])
            if found and (found[0][0] or 0) <= most:
                return order
    return None


def count_by_leaps(join: AntiJoin, order: tuple[str, ...]) -> Orphans:
    child, names = join.source_of(join.child), [join.database.quote(column) for column in order]

    def of(alias: str) -> str:
        return ", ".join(f"{alias}.{name}" for name in names)

    if join.database.address.dialect == "mysql":
        values = f"SELECT DISTINCT {of('c')} FROM {child} c"  # it leaps by itself
    else:
        first = f"SELECT {of('c')} FROM {child} c WHERE {join.is_bound}"
        following = f"{first} AND ({of('c')}) > ({of('leap')}) ORDER BY {of('c')} LIMIT 1"
        leaps = f"({first} ORDER BY {of('c')} LIMIT 1) UNION ALL SELECT c.* FROM leap, LATERAL ({following}) c"
        values = f"WITH RECURSIVE leap AS ({leaps}) SELECT * FROM leap"
    count = f"(SELECT count(*) FROM {child} a WHERE {' AND '.join(f'a.{name} = c.{name}' for name in names)})"
    return join.observed(join.database.rows(join.summary(join.orphans_among(f"({values})"), count)))

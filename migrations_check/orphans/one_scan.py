"""A fast path for several keys: one scan of the child picks the suspects of all, and the anti-join judges those."""

from collections.abc import Sequence

from migrations_check.orphans.anti_join import AntiJoin
from policies.model.database.orphans import Orphans

Sieve = tuple[AntiJoin, str]  # a key of one column, and a cheap condition that all of its orphans meet


def lacks_rowid(join: AntiJoin) -> str | None:
    """A sieve for SQLite. A key with an index needs none, since the join reads that in the parent's order."""
    key, parent = join.key, join.parent
    if not parent or join.database.address.dialect != "sqlite" or len(key.columns) > 1:
        return None
    is_indexed = any(index.columns[:1] == key.columns for index in join.child.indexes)
    if is_indexed or not parent.columns[key.parent_columns[0]].is_automatic:
        return None
    ids = f"SELECT p.{join.database.quote(key.parent_columns[0])} FROM {join.source_of(parent)} p"
    return f"+{join.columns[0]} NOT IN ({ids})"


def count_in_one_scan(sieves: Sequence[Sieve]) -> list[Orphans]:
    """The joins read the same rows of the same child."""
    joins = [join for join, _ in sieves]
    database, child = joins[0].database, joins[0].source_of(joins[0].child)
    columns = ", ".join(dict.fromkeys(join.columns[0] for join in joins))
    if database.address.dialect == "postgresql":
        # Written so, the test is thought to pass few rows, and the scan is given parallel workers.
        is_suspect = f"CASE {' '.join(f'WHEN {test} THEN 1' for _, test in sieves)} END = 1"
        groups = f"GROUPING SETS ({columns})"
    else:
        is_suspect, groups = " OR ".join(test for _, test in sieves), columns
    suspects = f'SELECT {columns}, count(*) AS "its rows" FROM {child} c WHERE {is_suspect} GROUP BY {groups}'
    summaries = (join.summary_among("suspects", 'sum(c."its rows")') for join in joins)
    parts = " UNION ALL ".join(f"SELECT {number}, s.* FROM ({one}) s" for number, one in enumerate(summaries))
    found = database.rows(f"WITH suspects AS ({suspects}) {parts} ORDER BY 1, 4")
    return [join.observed([row[1:] for row in found if row[0] == number]) for number, join in enumerate(joins)]

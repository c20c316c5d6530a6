"""A fast path for integer keys on PostgreSQL: one scan of the child tests them all, each against a bit for every id.

The server builds the bitmaps within the same statement, so nothing can change between them and the scan. They only
pick suspects, which the anti-join then judges: an id beyond the range that was measured costs time, never truth.
"""

from collections.abc import Sequence
from typing import NamedTuple

from migrations_check.orphans.anti_join import AntiJoin
from migrations_check.orphans.comparing import INTEGERS
from migrations_check.orphans.keys import is_unique
from policies.model.database.orphans import Orphans

_MOST_IDS = 2**28  # 32 MB in the server
_IDS_A_ROW = 8  # of the child: a wider bitmap takes longer to build than it saves


class Span(NamedTuple):
    """The ids that a bitmap covers."""

    low: int
    high: int


def span_of(join: AntiJoin) -> Span | None:
    """None where a bitmap cannot serve, or will not pay."""
    key, parent, rows = join.key, join.parent, join.child.estimated_rows or 0
    if not parent or join.database.address.dialect != "postgresql" or len(key.columns) > 1:
        return None
    types = {join.child.columns[key.columns[0]].type, parent.columns[key.parent_columns[0]].type}
    if not types.issubset(INTEGERS) or not is_unique(parent, key.parent_columns) or (parent.estimated_rows or 0) > rows:
        return None
    column = join.database.quote(key.parent_columns[0])
    ((low, high),) = join.database.rows(f"SELECT min({column}), max({column}) FROM {join.source_of(parent)}")
    if low is None or high - low >= min(_MOST_IDS, rows * _IDS_A_ROW):
        return None
    return Span(0 if 0 <= low <= rows else low, high)  # from 0, the scan need not subtract


def count_by_bitmaps(spans: Sequence[tuple[AntiJoin, Span]]) -> list[Orphans]:
    """The joins read the same rows of the same child."""
    first = spans[0][0]
    columns = list(dict.fromkeys(join.columns[0] for join, _ in spans))
    # Written so, the test is thought to pass few rows, and the scan is given parallel workers.
    is_suspect = f"CASE {' '.join(f'WHEN {_lacks_bit(*one)} THEN 1' for one in spans)} END = 1"
    suspects = (
        f'SELECT {", ".join(columns)}, count(*) AS "rows of it" FROM {first.source_of(first.child)} c '
        f"WHERE {is_suspect} GROUP BY GROUPING SETS ({', '.join(columns)})"
    )
    summaries = (join.summary(join.orphans_among("suspects"), 'c."rows of it"') for join, _ in spans)
    parts = " UNION ALL ".join(f"SELECT {number}, s.* FROM ({one}) s" for number, one in enumerate(summaries))
    found = first.database.rows(f"WITH suspects AS MATERIALIZED ({suspects}) {parts} ORDER BY 1, 4")
    return [join.observed([row[1:] for row in found if row[0] == number]) for number, (join, _) in enumerate(spans)]


def _lacks_bit(join: AntiJoin, span: Span) -> str:
    assert join.parent
    ours, theirs = join.columns[0], f"p.{join.database.quote(join.key.parent_columns[0])}"

    def is_within(column: str) -> str:
        return f"{column} BETWEEN '{span.low}'::int8 AND '{span.high}'::int8"

    def place(column: str) -> str:
        return f"({column} - '{span.low}'::int8)::int4" if span.low else f"{column}::int4"

    # int8send writes the high byte first, and get_bit counts from the first byte: `# 56` turns the bytes round.
    words = (
        f"SELECT {place(theirs)} >> 6 AS word, bit_or(1::int8 << ({place(theirs)} & 63 # 56)) AS bits "
        f"FROM {join.source_of(join.parent)} p WHERE {is_within(theirs)} GROUP BY 1"
    )
    bitmap = (
        "SELECT string_agg(int8send(coalesce(bits, 0)), '' ORDER BY word) "
        f"FROM generate_series(0, {(span.high - span.low) >> 6}) word LEFT JOIN ({words}) w USING (word)"
    )
    return f"CASE WHEN {is_within(ours)} THEN get_bit(({bitmap}), {place(ours)}) = 0 ELSE {ours} IS NOT NULL END"

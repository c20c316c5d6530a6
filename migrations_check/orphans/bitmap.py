"""A sieve for an integer key on PostgreSQL: a bit for each id of the parent, which is cheaper to test than a hash.

The server builds the bitmap within the scan's own statement, so nothing can change between the two. An id beyond the
span that was measured is only a suspect: it costs time, and never the truth.
"""

from typing import NamedTuple

from migrations_check.orphans.anti_join import AntiJoin
from migrations_check.orphans.comparing import INTEGERS
from migrations_check.orphans.keys import is_unique

_MOST_IDS = 2**27  # 16 MB in the server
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


def lacks_bit(join: AntiJoin, span: Span) -> str:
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

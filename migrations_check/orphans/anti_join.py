"""The plain anti-join. It defines an orphan, and every faster form must count what it counts."""

from collections.abc import Sequence
from typing import NamedTuple

from migrations_check.database import Database, Row
from migrations_check.orphans.comparing import Comparison, comparison_of
from migrations_check.orphans.keys import is_unique
from policies.model.database.orphans import MOST_KEYS, MOST_TALLIED, Orphans, tally_of
from policies.model.database.schema import ForeignKey, Table


class AntiJoin(NamedTuple):
    """In its SQL the child is `c` and the parent `p`."""

    database: Database
    key: ForeignKey
    child: Table
    parent: Table | None  # None when it was dropped
    comparison: Comparison

    @property
    def columns(self) -> list[str]:
        return [f"c.{self.database.quote(column)}" for column in self.key.columns]

    @property
    def is_bound(self) -> str:
        """The condition under which a row must have a parent."""
        tests = [f"{column} IS NOT NULL" for column in self.columns]
        return f"({' OR '.join(tests)})" if self.key.is_match_full and tests[1:] else " AND ".join(tests)

    def source_of(self, table: Table) -> str:
        """A constraint does not bind the tables that inherit; an application that keeps a key by itself sees them."""
        is_constraint = self.key.origin in ("catalog", "migration")
        return self.database.source_of(table) if is_constraint else self.database.name_of(table.name)

    def orphans_among(self, source: str) -> str:
        """FROM and WHERE, for the rows of `source` that have no parent. It has the key's columns."""
        if not self.parent:
            return f"FROM {source} c WHERE {self.is_bound}"
        parent = self.source_of(self.parent)
        if self.database.address.dialect == "postgresql":
            lookup = f"SELECT 1 FROM {parent} p WHERE {self.comparison.matches}{self.comparison.having}"
            return f"FROM {source} c WHERE {self.is_bound} AND NOT EXISTS ({lookup})"
        # MySQL, MariaDB and SQLite take up to twice as long over NOT EXISTS.
        theirs = [self.database.quote(column) for column in self.key.parent_columns]
        if not is_unique(self.parent, self.key.parent_columns):
            parent = f"(SELECT DISTINCT {', '.join(dict.fromkeys(theirs))} FROM {parent})"
        join = f"LEFT JOIN {parent} p ON {self.comparison.matches}"
        return f"FROM {source} c {join} WHERE {self.is_bound} AND p.{theirs[0]} {self.comparison.is_null}"

    def summary(self, rows: str, count: str) -> str:
        """A query for the lowest missing values, each after the total and its own count. `rows` has one a value."""
        names = [f"v{number}" for number in range(len(self.columns))]
        values = ", ".join(f"{column} AS {name}" for column, name in zip(self.columns, names, strict=True))
        fetched = ", ".join(f"g.{name}{'::text' * self.comparison.is_fetched_as_text}" for name in names)
        order = ", ".join(f"g.{name}" for name in names)
        counted = f"SELECT {count} AS n, {values} {rows}"
        return f"SELECT sum(g.n) OVER (), g.n, {fetched} FROM ({counted}) g ORDER BY {order} LIMIT {MOST_TALLIED}"

    def summary_among(self, source: str, count: str) -> str:
        return self.summary(f"{self.orphans_among(source)} GROUP BY {', '.join(self.columns)}", count)

    def observed(self, summary: Sequence[Row]) -> Orphans:
        return Orphans(
            self.key,
            int(summary[0][0]) if summary else 0,
            tuple(row[2:] for row in summary[:MOST_KEYS]),
            f"SELECT c.* {self.orphans_among(self.source_of(self.child))}",
            tally_of((row[2:], int(row[1])) for row in summary) if summary else b"",
            is_parent_gone=not self.parent,
        )

    def run(self) -> Orphans:
        return self.observed(self.database.rows(self.summary_among(self.source_of(self.child), "count(*)")))


def anti_join(database: Database, key: ForeignKey, child: Table, parent: Table | None) -> AntiJoin:
    return AntiJoin(
        database, key, child, parent, comparison_of(database, key, child, parent) if parent else Comparison()
    )

"""SQLite's counters. AUTOINCREMENT goes past the highest id too, so it cannot fall behind; but it can run out."""

from collections.abc import Iterator
from functools import partial

from migrations_check.checks.sequences import LARGEST_BIGINT, Counter, near_limit
from migrations_check.inspection import Check, Inspection
from policies.model.database.schema import TableName
from policies.model.database.structure import SequenceNearLimit


def checks_of(inspection: Inspection) -> Iterator[Check]:
    yield Check("the sequences", partial(_counters, inspection))


def _counters(inspection: Inspection) -> Iterator[SequenceNearLimit]:
    database = inspection.database
    if not database.rows("SELECT 1 FROM sqlite_master WHERE name = 'sqlite_sequence'"):
        return
    for name, last in database.rows("SELECT name, seq FROM sqlite_sequence WHERE typeof(seq) = 'integer'"):
        if (table := inspection.catalog.table(TableName(str(name)))) and table.primary_key:
            counter = Counter(TableName(table.primary_key[0], str(table.name)), 1, 1, LARGEST_BIGINT, "")
            if near := near_limit(database, counter, last + 1, {}):
                yield near

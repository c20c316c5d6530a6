"""Reads the rows under the constraints that a session can switch off, and that the catalog still calls valid."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check, Inspection
from policies.model.database.schema import CheckConstraint, Index, Table
from policies.model.database.structure import UnvalidatedCheck
from policies.rule import Gap

# A row that met such a condition when it was written need not meet it now.
_CHANGES = r"(?i)\bcurrent_(date|time|timestamp)\b|'now'|\brandom"


def retest_checks(inspection: Inspection) -> Iterator[Check]:
    database = inspection.database
    for table in filter(lambda table: table.kind == "table", inspection.tables()):
        checks = [one for one in table.checks if database.can_ignore_checks and not re.search(_CHANGES, one.condition)]
        if checks:
            run = partial(_broken_checks, database, table, checks)
            yield Check(f"the checks of {table.name}", run, {"check constraints": len(checks)})
        for index in table.indexes:
            if index.is_unique and index.is_deferrable:
                yield Check(
                    f"the constraint {index.name} of {table.name}", partial(_duplicates, database, table, index)
                )


def _broken_checks(database: Database, table: Table, checks: Sequence[CheckConstraint]) -> Iterator[object]:
    """In one scan, unless a condition spoils it."""
    source = database.source_of(table)
    # A condition may end in a comment.
    tests = [f"NOT ({one.condition}\n)" if "--" in one.condition else f"NOT ({one.condition})" for one in checks]
    names = [one.name or " ".join(one.condition.split()) for one in checks]
    sums = ", ".join(f"count(CASE WHEN {test} THEN 1 END)" for test in tests)
    try:
        (counts,) = database.rows(f"SELECT {sums} FROM {source}")
    except CannotAsk as error:
        if error.cause != "missing":
            raise
        if checks[1:]:
            yield from (result for one in checks for result in _broken_checks(database, table, [one]))
        else:  # as with a function that the application brings
            yield Gap(f"the check {names[0]} of {table.name}", str(error))
        return
    for name, test, rows in zip(names, tests, counts, strict=True):
        if rows:
            yield UnvalidatedCheck(table.name, name, "", rows, f"SELECT * FROM {source} WHERE {test};", "")


def _duplicates(database: Database, table: Table, index: Index) -> Iterator[UnvalidatedCheck]:
    """It is a trigger that enforces a deferrable constraint, so what lets orphans in lets duplicates in."""
    columns = database.quote_all(index.columns)
    filled = f"FROM {database.source_of(table)} WHERE num_nulls({columns}) = 0"
    groups = f"{filled} GROUP BY {columns} HAVING count(*) > 1"
    ((rows,),) = database.rows(f"SELECT sum(n) FROM (SELECT count(*) AS n {groups}) repeated")
    if rows:
        yield UnvalidatedCheck(table.name, index.name, "", int(rows), f"SELECT {columns}, count(*) {groups};", "")

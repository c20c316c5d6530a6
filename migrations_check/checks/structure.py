"""Triggers, indexes, CHECKs, sequences, and the records of failed migrations."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module

from migrations_check.checks.ledgers import ledger_checks
from migrations_check.inspection import Check, Inspection
from policies.model.database.schema import CheckConstraint, Table
from policies.model.database.structure import UnvalidatedCheck


def structure_checks(inspection: Inspection) -> Iterator[Check]:
    dialect = import_module(f"migrations_check.dialects.{inspection.database.address.dialect}.structure")
    yield from ledger_checks(inspection)
    yield from dialect.checks_of(inspection)
    for table in filter(lambda table: table.kind != "foreign", inspection.tables()):
        # A partition's rows are read with those of its parent, which has the same constraint.
        parent = inspection.catalog.table(table.partition_of) if table.partition_of else None
        inherited = {check.name for check in parent.checks} if parent else ()
        for check in table.checks:
            if not check.is_validated and check.name not in inherited:
                run = partial(_test_rows, inspection, table, check)
                yield Check(f"the constraint {check.name} of {table.name}", run, {"unvalidated checks": 1})


def _test_rows(inspection: Inspection, table: Table, check: CheckConstraint) -> Iterator[UnvalidatedCheck]:
    database = inspection.database
    alter, name = f"ALTER TABLE {database.name_of(table.name)}", database.quote(check.name)
    if database.address.dialect == "mysql":
        condition, state, fix = check.condition, "NOT ENFORCED", f"{alter} ALTER CHECK {name} ENFORCED;"
    else:
        ((condition, definition),) = database.rows(_DEFINITION, [database.name_of(table.name), check.name])
        state, fix = "NOT VALID", f"{alter} VALIDATE CONSTRAINT {name};"
        if definition.endswith("NOT ENFORCED"):
            state, fix = "NOT ENFORCED", f"{alter} DROP CONSTRAINT {name}, ADD CONSTRAINT {name} CHECK ({condition});"
    broken = f"FROM {database.source_of(table)} WHERE NOT ({condition})"  # NULL does not break a CHECK
    ((rows,),) = database.rows(f"SELECT count(*) {broken}")
    yield UnvalidatedCheck(table.name, check.name, state, rows, f"SELECT * {broken};", fix)


# The catalog has no condition for a table that was locked when it was read, nor for a NOT NULL.
_DEFINITION = """
SELECT coalesce(pg_get_expr(conbin, conrelid), 'num_nulls(' || quote_ident(attname) || ') = 0'),
  pg_get_constraintdef(oid)
FROM pg_constraint LEFT JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
WHERE conrelid = %s::regclass AND conname = %s"""

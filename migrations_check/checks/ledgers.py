"""The tables in which other migration tools than Alembic keep their records."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from migrations_check.database import Database
from migrations_check.inspection import Check, Inspection
from policies.model.database.schema import Table
from policies.model.database.structure import UnfinishedMigration


class _Ledger(NamedTuple):
    name: str  # the column that names a migration
    mark: str  # the column that tells a failure; other tools have a table of the same name
    has_failed: str
    clearing: str


_FAILURES = {
    "schema_migrations": _Ledger("version", "dirty", "dirty", "`migrate force` with the version that it is then at"),
    "flyway_schema_history": _Ledger("script", "success", "NOT success", "`flyway repair`"),
    "_sqlx_migrations": _Ledger("version", "success", "NOT success", "a DELETE of that row"),
    "_prisma_migrations": _Ledger(
        "migration_name", "rolled_back_at", "finished_at IS NULL AND rolled_back_at IS NULL", "`prisma migrate resolve`"
    ),
}
_OTHERS = """
django_migrations ar_internal_metadata databasechangelog databasechangeloglock goose_db_version knex_migrations
knex_migrations_lock sequelizemeta migrations __diesel_schema_migrations __efmigrationshistory __drizzle_migrations"""


def is_ledger(table: Table) -> bool:
    return table.name.name.lower() in (*_FAILURES, *_OTHERS.split())


def ledger_checks(inspection: Inspection) -> Iterator[Check]:
    for table in inspection.tables():
        ledger = _FAILURES.get(table.name.name)
        if ledger and table.column(ledger.name) and table.column(ledger.mark):
            yield Check(f"the migrations in {table.name}", partial(_unfinished, inspection.database, table, ledger))


def _unfinished(database: Database, table: Table, ledger: _Ledger) -> Iterator[UnfinishedMigration]:
    query = f"SELECT {ledger.name} FROM {database.name_of(table.name)} WHERE {ledger.has_failed} ORDER BY 1 LIMIT 1"
    for (name,) in database.rows(query):
        yield UnfinishedMigration(table.name, str(name), ledger.clearing)

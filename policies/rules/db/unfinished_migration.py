from collections.abc import Iterator

from policies.model.database.structure import UnfinishedMigration
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(UnfinishedMigration):
        yield Finding(
            f"`{one.table}` records that the migration `{one.name}` began and did not finish; unless it is still "
            "running, part of it may have landed, and no later one will run",
            f"Finish or undo its statements by hand, then clear the record with {one.clearing}.",
            str(one.table),
            (),
        )


_TABLES = """\
CREATE TABLE orders (id int);
CREATE TABLE schema_migrations (version bigint, dirty boolean);
INSERT INTO schema_migrations VALUES (7, {});
"""

RULE = Rule(
    "db/unfinished-migration",
    "error",
    "A migration tool's own table says that a migration failed",
    "golang-migrate, Flyway, Prisma and SQLx record a migration that stopped halfway, and refuse to go on until "
    "someone clears the record. A job that hides their exit status leaves the application on that schema.",
    Example("database.sql", _TABLES.format("true"), _TABLES.format("false"), in_database=Scene()),
    check,
)

from collections.abc import Iterator

from policies.model.database.structure import UnvalidatedCheck
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene

_HARMS = {
    "NOT VALID": "which is NOT VALID; any UPDATE that leaves one so will fail",
    "NOT ENFORCED": "which is NOT ENFORCED; more can be written",
    "": "though it is marked valid; a dump of the table will not restore",
}


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(UnvalidatedCheck):
        if one.rows:
            rows = f"1 row of `{one.table}` breaks" if one.rows == 1 else f"{one.rows:,} rows of `{one.table}` break"
            yield Finding(
                f"{rows} the constraint `{one.name}`, {_HARMS[one.state]}",
                f"List them with: {one.query} Repair them" + (f", then run: {one.fix_sql}" if one.fix_sql else "."),
                f"{one.table}.{one.name}",
                (),
            )


_TABLE = """\
CREATE TABLE orders (total int);
INSERT INTO orders VALUES ({});
ALTER TABLE orders ADD CHECK (total >= 0){};
"""

RULE = Rule(
    "db/broken-check",
    "error",
    "Rows break a CHECK, or a deferrable unique constraint",
    "A CHECK that is added as NOT VALID, or as NOT ENFORCED, is not held against the rows that are there. The gate "
    "reads them. On PostgreSQL such a row also refuses every update, even of another column, until it is repaired. "
    "SQLite and MariaDB let a session switch CHECKs off, and PostgreSQL its deferrable unique constraints, so `verify` "
    "reads the rows under those too.",
    Example("database.sql", _TABLE.format(-5, " NOT VALID"), _TABLE.format(5, ""), in_database=Scene()),
    check,
)

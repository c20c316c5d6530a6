from collections.abc import Iterator

from policies.model.database.structure import UnvalidatedCheck
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(UnvalidatedCheck):
        if one.rows:
            rows = f"1 row of `{one.table}` breaks" if one.rows == 1 else f"{one.rows:,} rows of `{one.table}` break"
            harm = "any UPDATE that leaves one so will fail" if one.state == "NOT VALID" else "more can be written"
            yield Finding(
                f"{rows} the check `{one.name}`, which is {one.state}; {harm}",
                f"List them with: {one.query} Repair them, then run: {one.fix_sql}",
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
    "Rows break a CHECK that was never validated",
    "A CHECK that is added as NOT VALID, or as NOT ENFORCED, is not held against the rows that are there. The gate "
    "reads them. On PostgreSQL such a row also refuses every update, even of another column, until it is repaired.",
    Example("database.sql", _TABLE.format(-5, " NOT VALID"), _TABLE.format(5, ""), in_database=Scene()),
    check,
)

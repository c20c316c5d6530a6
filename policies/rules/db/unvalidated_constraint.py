from collections.abc import Iterator

from policies.model.database.orphans import UnvalidatedKey, label_of
from policies.model.database.structure import UnvalidatedCheck
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    for key, fix_sql in model.seen(UnvalidatedKey):
        yield Finding(
            f"the foreign key `{key.name}` of `{key.child}` was left NOT VALID, though no row breaks it",
            f"Run this, which blocks no reads or writes: {fix_sql}",
            label_of(key),
            (),
        )
    for one in model.seen(UnvalidatedCheck):
        if not one.rows:
            yield Finding(
                f"the check `{one.name}` of `{one.table}` was left {one.state}, though no row breaks it",
                f"Run: {one.fix_sql}",
                f"{one.table}.{one.name}",
                (),
            )


_TABLES = """\
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (customer_id int);
ALTER TABLE orders ADD FOREIGN KEY (customer_id) REFERENCES customers{};
"""

RULE = Rule(
    "db/unvalidated-constraint",
    "warning",
    "A constraint was left NOT VALID",
    "Adding a constraint as NOT VALID and validating it later is the way to avoid a long lock, but the second step is "
    "easily forgotten. Until then the database vouches for none of the older rows. The gate has read them, and "
    "`VALIDATE CONSTRAINT` would succeed.",
    Example("database.sql", _TABLES.format(" NOT VALID"), _TABLES.format(""), in_database=Scene()),
    check,
)

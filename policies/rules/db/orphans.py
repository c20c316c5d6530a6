from collections.abc import Iterator

from policies.model.database.orphans import Orphans
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    return (finding_of(orphans) for orphans in model.seen(Orphans) if orphans.rows)


def finding_of(orphans: Orphans) -> Finding:
    key = orphans.key
    return Finding(
        f"{orphans.rows:,} rows of `{key.child}` have no parent in `{key.parent}`, against `{key.name}`",
        f"Restore the parents, or delete or repoint the rows. This lists them: {orphans.query}",
        f"{key.child}.{key.name}",
        (key.at,) if key.at else (),
    )


_TABLES = """\
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (customer_id int REFERENCES customers);
SET session_replication_role = replica;
INSERT INTO orders VALUES (7);
"""

RULE = Rule(
    "db/orphans",
    "error",
    "Rows point at a parent that is not there",
    "A constraint does not prove its rows: a bulk load, a disabled trigger or `FOREIGN_KEY_CHECKS=0` leaves it marked "
    "valid. The gate reads the rows under every foreign key of the database, of the models and of gate.yaml.",
    Example("database.sql", _TABLES, _TABLES + "INSERT INTO customers VALUES (7);\n", in_database=Scene()),
    check,
)

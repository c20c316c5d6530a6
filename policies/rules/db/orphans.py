from collections.abc import Iterator

from policies.model.database.orphans import Orphans, label_of
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.rules.db._keys import named, restoring, side, some_values

_UNENFORCED = {
    "models": ", which the models declare and the database lacks",
    "gate.yaml": " that gate.yaml lists",
    "migration": ", which the database does not have now",
}


def check(model: Model) -> Iterator[Finding]:
    return (finding_of(orphans) for orphans in model.seen(Orphans) if orphans.rows)


def finding_of(orphans: Orphans) -> Finding:
    key = orphans.key
    rows, have = ("1 row", "has") if orphans.rows == 1 else (f"{orphans.rows:,} rows", "have")
    parent, mend = side(key.parent, key.parent_columns), "Restore the parents, or repoint or delete the rows."
    if orphans.is_parent_gone:
        parent, mend = f"`{key.parent}`, a table that is gone", restoring(key)
    remark = _UNENFORCED.get(key.origin, "" if key.is_validated else ", which is not validated")
    parts = [f"{rows} of {side(key.child, key.columns)} {have} no parent in {parent}, against {named(key)}{remark}"]
    if any(None in values for values in orphans.missing):
        parts.append("MATCH FULL allows no key that is partly NULL")
    values = some_values(orphans)
    parts.append(f"missing: {values}" if values else "the values may be private, and are not shown")
    fix = f"{mend} This lists them: {orphans.query}"
    return Finding("; ".join(parts), fix, label_of(key), (key.at,) if key.at else ())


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
    "valid. Joins then lose those rows, and a dump of them will not restore. The gate reads the rows under every "
    "foreign key of the database, of the models and of gate.yaml.",
    Example("database.sql", _TABLES, _TABLES + "INSERT INTO customers VALUES (7);\n", in_database=Scene()),
    check,
)

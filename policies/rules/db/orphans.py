from collections.abc import Iterator

from policies.model.database.orphans import Orphans, label_of
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.rules.db._keys import named, side, some_values

_UNENFORCED = {
    "models": ", which the models declare and the database lacks",
    "gate.yaml": " that gate.yaml lists",
    "migration": ", which the database does not have now",
}


def check(model: Model) -> Iterator[Finding]:
    return (finding_of(orphans) for orphans in model.seen(Orphans) if orphans.rows)


def finding_of(orphans: Orphans) -> Finding:
    key = orphans.key
    rows = "1 row" if orphans.rows == 1 else f"{orphans.rows:,} rows"
    message = f"{rows} of {side(key.child, key.columns)} {'has' if orphans.rows == 1 else 'have'} no parent in "
    message += (
        f"`{key.parent}`, a table that is gone," if orphans.is_parent_gone else side(key.parent, key.parent_columns)
    )
    message += (
        f" under {named(key)}{_UNENFORCED.get(key.origin, '' if key.is_validated else ', which is not validated')}"
    )
    if key.is_match_full and any(None in values for values in orphans.missing):
        message += "; MATCH FULL allows no key that is partly NULL"
    values = some_values(orphans)
    message += f"; missing: {values}" if values else "; the values may be private, and are not shown"
    if orphans.is_parent_gone:
        mend = f"Restore `{key.parent}`, or point the key at the table that took its place, or drop the key."
    else:
        mend = "Restore the parents, or repoint or delete the rows."
    return Finding(message, f"{mend} This lists them: {orphans.query}", label_of(key), (key.at,) if key.at else ())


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

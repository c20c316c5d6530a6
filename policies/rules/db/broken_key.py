from collections.abc import Iterator

from policies.apiserver.schemas.near import nearest
from policies.model.database.orphans import BrokenKey, label_of
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.rules.db._keys import named, restoring, side


def check(model: Model) -> Iterator[Finding]:
    for broken in model.seen(BrokenKey):
        key = broken.key
        is_listed = key.origin == "gate.yaml"
        whose = "the key in gate.yaml" if is_listed else named(key)
        outcome = "its rows cannot be checked" if is_listed else "writes fail wherever foreign keys are enforced"
        yield Finding(
            f"{whose} of {side(key.child, key.columns)} {_flaw(broken)}, so {outcome}",
            _fix_in_spec(broken) if is_listed else _fix_in_database(broken),
            label_of(key),
            (key.at,) if key.at else (),
        )


def _flaw(broken: BrokenKey) -> str:
    parent = side(broken.key.parent, broken.key.parent_columns)
    return {
        "no_table": f"names the table `{broken.table}`, which is not there",
        "no_column": f"names the column `{broken.column}`, which `{broken.table}` does not have",
        "no_primary_key": f"names no column of {parent}, which has no primary key",
        "other_width": f"points at {parent}, which is another number of columns",
        "not_unique": f'points at {parent}, which no unique index covers (SQLite\'s "foreign key mismatch")',
    }[broken.flaw]


def _fix_in_spec(broken: BrokenKey) -> str:
    if broken.flaw in ("no_primary_key", "other_width"):
        return "Name one column of the parent for each of the key's."
    written = broken.column or broken.table.name
    meant = nearest(written, broken.candidates) or next(
        (name for name in broken.candidates if name.endswith(f".{written}")), None
    )
    return f"Write `{meant}`." if meant else "Correct the name, or remove the key from `database.keys`."


def _fix_in_database(broken: BrokenKey) -> str:
    key = broken.key
    if broken.flaw == "not_unique":
        parent = side(key.parent, key.parent_columns)
        return f"Create a unique index on {parent}, with no WHERE and no COLLATE, or point the key at the primary key."
    if broken.flaw == "no_table":
        return restoring(key)
    return f"Rebuild `{key.child}` with a key that names the parent's primary key, or its unique columns."


_TABLES = "CREATE TABLE customers (email text{});\nCREATE TABLE orders (email text REFERENCES customers (email));\n"

RULE = Rule(
    "db/broken-key",
    "error",
    "A foreign key names a table or column that cannot be its parent",
    "MySQL and SQLite keep a key whose parent was dropped, and SQLite accepts one whose parent columns are missing or "
    "not unique; they complain only at the next write. A key in gate.yaml with a wrong name would check nothing.",
    Example("database.sql", _TABLES.format(""), _TABLES.format(" UNIQUE"), in_database=Scene("sqlite")),
    check,
)

from collections.abc import Iterator

from policies.model.database.structure import SequenceBehind
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene

_HARMS = {
    "": "the insert that gets it will fail on a duplicate key",
    "far": "that is far ahead, but the insert that gets it will fail",
    "not_unique": "the column is not unique, so values will repeat",
    "presumed": "if the application numbers these rows by that sequence, the insert that gets it will fail",
}


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(SequenceBehind):
        column = f"{one.table}.{one.column}"
        taken = "that value" if one.first_taken == one.next else one.first_taken
        others = f" and {one.rows - 1:,} more of those to come" if one.rows > 1 else ""
        yield Finding(
            f"the sequence `{one.sequence}` gives {one.next} next, and `{column}` already has {taken}{others}; "
            + _HARMS[one.doubt],
            f"Run: {one.fix_sql}",
            column,
            (),
            "warning" if one.doubt else "error",
        )


_TABLE = "CREATE TABLE plans (id serial PRIMARY KEY, name text);\nINSERT INTO plans "

RULE = Rule(
    "db/sequence-behind",
    "error",
    "A sequence will give a value that a row already has",
    "Rows that are loaded with their ids do not move the sequence, and the application's next insert fails. It is "
    "only a warning if the column is not unique, if it has no default and is tied to the sequence only by its name "
    "or as its owner, or if a sequence that is in use is far from the first clash: over 100,000 values, and more "
    "than the table has taken so far.",
    Example(
        "database.sql", _TABLE + "VALUES (1, 'free');\n", _TABLE + "(name) VALUES ('free');\n", in_database=Scene()
    ),
    check,
)

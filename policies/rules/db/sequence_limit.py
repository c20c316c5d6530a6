from collections.abc import Iterator

from policies.model.database.structure import SequenceNearLimit
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(SequenceNearLimit):
        holder = "it" if one.bound == one.name else f"`{one.bound}`"
        limit = f"{holder} is `{one.type}`, which ends at {one.limit}" if one.bound else f"it ends at {one.limit}"
        state = f"has used {one.percent}% of its values, with {one.left:,} left" if one.left else "has no value left"
        fix = "Widen it, and the columns that refer to it; a new type rewrites the table under a lock"
        yield Finding(
            f"`{one.name}` {state}: {limit}, and inserts {'will then ' * bool(one.left)}fail",
            f"{fix}: {one.fix_sql}" if one.fix_sql else "Renumber the rows with the highest ids, and set it back.",
            one.name,
            (),
            "warning" if one.left or one.is_on_standby else "error",
        )


_TABLE = "CREATE TABLE events (id {} PRIMARY KEY);\nSELECT setval('events_id_seq', 2147483647);\n"

RULE = Rule(
    "db/sequence-limit",
    "error",
    "A sequence or an AUTO_INCREMENT is running out",
    "The limit is the nearest of the sequence's own, its column's type, and the type of each column that refers to "
    "that column by a foreign key. From 80% it is a warning, since widening a large table takes planning. With no "
    "value left it is an error. A sequence that cycles is not reported.",
    Example("database.sql", _TABLE.format("serial"), _TABLE.format("bigserial"), in_database=Scene()),
    check,
)

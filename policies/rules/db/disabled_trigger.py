from collections.abc import Iterator

from policies.model.database.structure import DisabledTriggers, KeysSwitchedOff
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.wording import some_of


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(DisabledTriggers):
        keys = some_of(f"`{key}`" for key in one.keys)
        partitions = some_of(f"`{name}`" for name in one.partitions)
        place = f"`{one.table}`" + (f" (in {partitions})" if partitions else "")
        state = "fire only for replication" if one.is_replica_only else "are disabled"
        yield Finding(
            f"the triggers that enforce {keys} on {place} {state}, so writes to it can leave orphans",
            f"Run this as a superuser: {one.fix_sql}",
            str(one.table),
            (),
        )
    for setting, value, fix_sql in model.seen(KeysSwitchedOff):
        yield Finding(
            f"every session starts with `{setting}` set to `{value}`, so no foreign key is enforced",
            f"Run this, take it out of the server's configuration, and let the application reconnect: {fix_sql}",
            setting,
            (),
        )


_TABLES = """\
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (customer_id int REFERENCES customers);
ALTER TABLE orders DISABLE TRIGGER ALL;
"""

RULE = Rule(
    "db/disabled-trigger",
    "error",
    "A foreign key is declared but switched off",
    "PostgreSQL enforces a foreign key by triggers on both tables. A load that disables them and stops halfway leaves "
    "a key that looks valid and checks nothing. A database-wide `session_replication_role = replica`, or MySQL's "
    "global `foreign_key_checks = 0`, does the same to every key. Your own triggers are not reported.",
    Example("database.sql", _TABLES, _TABLES + "ALTER TABLE orders ENABLE TRIGGER ALL;\n", in_database=Scene()),
    check,
)

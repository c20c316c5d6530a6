from collections.abc import Iterator

from policies.model.database.rehearsal import NotRestored
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._rehearsals import example_of
from policies.wording import shown, some_of


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(NotRestored):
        yield Finding(
            f"the downgrade of {some_of(map(shown, one.revisions))} does not bring the old state back: "
            + some_of(one.differences, joint="; "),
            "Have `downgrade()` undo all that `upgrade()` does.",
            f"revision {one.revisions[0]}",
            (one.at,),
        )


_WIDEN, _NARROW = "ALTER TABLE orders ALTER id TYPE bigint", "ALTER TABLE orders ALTER id TYPE "

RULE = Rule(
    "db/downgrade-incomplete",
    "warning",
    "A downgrade leaves another schema or other rows than the upgrade found",
    "After a rollback the old code meets tables, columns, indexes or keys that differ from those it was written for, "
    "or a table has lost rows that the upgrade had kept.",
    example_of((_WIDEN, _NARROW + "smallint"), (_WIDEN, _NARROW + "int")),
    check,
)

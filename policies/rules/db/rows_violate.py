from collections.abc import Iterator

from policies.model.database.migrating import Violation
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._migrating import example_of, labelled
from policies.wording import counted

_FIXES = {
    "foreign_key": "Restore the parents, or clear or delete the rows, in an earlier operation.",
    "unique": "Merge or delete the duplicates in an earlier operation.",
    "not_null": "Fill the column in an earlier operation.",
    "check": "Correct the rows in an earlier operation.",
    "type": "Correct the values in an earlier operation, or keep a wider type.",
}


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(Violation):
        outcome = "the migration would fail" if one.is_enforced else "they would break it from the start"
        if one.written_at:
            outcome = "the migration relies on an earlier operation to repair that"
        elif one.is_conditional:
            outcome += " if it gets to this operation"
        fix = "Give it a `server_default` (`default` is Python's alone), or add it as nullable and fill it first."
        if one.kind in _FIXES:
            fix = f"{_FIXES[one.kind]} This lists them: {one.query}"
        yield Finding(
            f"before the migration, {_fault(one)}, so {outcome}",
            f"If it does not, {fix[0].lower()}{fix[1:]}" if one.written_at else fix,
            f"{one.table}.{one.name}",
            labelled((one.at, "is still to run"), (one.written_at, "may repair them")),
            "error" if one.is_sure else "warning",
        )


def _fault(one: Violation) -> str:
    rows = f"`{one.table}` has {counted(one.rows, 'row')}"
    return {
        "foreign_key": f"{rows} with no parent in `{one.against}`, against the foreign key `{one.name}`",
        "unique": f"`{one.table}` has {counted(one.rows, 'value')} more than once, against the unique `{one.name}`",
        "not_null": f"{rows} with NULL in `{one.name}`, which becomes NOT NULL",
        "new_column": f"`{one.table}` has rows, and its new column `{one.name}` is NOT NULL with no server default",
        "check": f"{rows} against the CHECK `{one.name}`",
        "type": f"{rows} whose `{one.name}` does not fit {one.against}",
    }[one.kind]


_KEY = 'op.create_foreign_key("orders_referrer_fk", "orders", "customers", ["{}"], ["id"])'

RULE = Rule(
    "db/rows-violate",
    "error",
    "Existing rows do not allow a pending operation",
    "Before it changes anything, `gate db migrate` tests each pending foreign key, unique constraint or index, primary "
    "key, NOT NULL, CHECK and narrower type against the rows. It is only a warning where an earlier pending operation "
    "writes the table and may repair them, or where the operation stands under a condition.",
    example_of(_KEY.format("referrer_id"), _KEY.format("customer_id")),
    check,
)

from collections.abc import Iterator

from policies.model.database.migrating import RowsLost
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._migrating import ENV_PY, example_in, labelled
from policies.wording import counted, listed

# What happened, the label of the operation, and the fix.
_CAUSES = {
    "unread": (
        "no operation that the gate can read deletes them",
        "may delete them",
        "If neither the migration nor the application meant to delete them, restore them from a backup.",
    ),
    "rebuild": (
        "SQLite dropped `{parent}`, as a rebuild does, with foreign keys on, and that cascaded",
        "drops `{parent}`",
        "Restore the file from a backup. Run `PRAGMA foreign_keys=OFF` as the migration's connection opens: "
        "within a transaction it has no effect.",
    ),
    "cascade": (
        "a delete from `{parent}` cascades to them",
        "deletes from `{parent}`",
        "If they were to stay, restore them from a backup, and point them at other parents before the delete. "
        "If they were to go, say so with a statement of their own before it.",
    ),
    "drop": (
        "it was dropped, and the table that took its name did not get them",
        "drops it",
        "If they were to stay, restore them from a backup, and copy them to the new table before the drop.",
    ),
}


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(RowsLost):
        which = f" with a value in {listed(one.columns, 'and')}" if one.columns else ""
        before = f"{'at least ' * one.is_capped}{counted(one.before, 'row')}{which}"
        cause, label, fix = (text.format(parent=one.parent) for text in _CAUSES[one.cause])
        yield Finding(
            f"`{one.table}` had {before} before the migration, and has {one.after:,}: {cause}",
            fix,
            str(one.table),
            labelled((one.at, label)),
            "error" if one.is_sure else "warning",
        )


_PRAGMA = '    connection.exec_driver_sql("PRAGMA foreign_keys={}")\n    connection.commit()\n    context.configure('

RULE = Rule(
    "db/rows-lost",
    "error",
    "A table lost its rows in a migration that does not delete them",
    "SQLite alters a table by copying it and dropping the old one. With foreign keys on, the drop cascades, and no "
    "orphan is left to show it. Under SQL or a command that cannot be read, a table that lost half of its rows is a "
    "warning, and one that was emptied along with its parent is an error. Rows that a DELETE takes from other tables, "
    "or that a replaced table did not keep, are a warning.",
    example_in(
        "migrations/env.py",
        ENV_PY.replace("    context.configure(", _PRAGMA.format("ON")),
        ENV_PY.replace("    context.configure(", _PRAGMA.format("OFF")),
        dialect="sqlite",
        upgrade='with op.batch_alter_table("customers") as batch:\n    batch.create_check_constraint("ck", "id > 0")',
    ),
    check,
)

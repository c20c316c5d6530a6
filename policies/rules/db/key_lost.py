from collections.abc import Iterator

from policies.model.database.migrating import KeyLost
from policies.model.database.orphans import label_of
from policies.model.repository import Model
from policies.rule import Finding, Rule, Severity
from policies.rules.db._keys import named, side
from policies.rules.db._migrating import example_of, labelled

# What happened, what the place in a revision has to do with it, and how grave that is.
_CAUSES: dict[str, tuple[str, str, Severity]] = {
    "failed": ("the run dropped it, and then failed", "drops it", "error"),
    "unexplained": ("no operation drops it", "changes the table", "error"),
    "not_restored": ("the operation that should have brought it back did not", "should add it again", "error"),
    "taken_along": ("another drop took it along, though its columns are there", "takes it along", "warning"),
    "unknown": ("the gate cannot read whether that was meant", "", "warning"),
}


def check(model: Model) -> Iterator[Finding]:
    for key, restore, cause, at in model.seen(KeyLost):
        what, label, severity = _CAUSES[cause]
        how = f"with: {restore}" if restore else "with `create_foreign_key` in a `batch_alter_table`."
        yield Finding(
            f"{named(key)} from {side(key.child, key.columns)} to `{key.parent}` is gone: {what}",
            f"{'Bring' if severity == 'error' else 'Unless it was meant to go, bring'} it back {how}",
            label_of(key),
            labelled((at, label)),
            severity,
        )


_DROP = 'op.drop_constraint("orders_customer_id_fkey", "orders")\n'
_ADD = 'op.create_foreign_key("orders_customer_fk", "orders", "customers", ["customer_id"], ["id"])'

RULE = Rule(
    "db/key-lost",
    "error",
    "A foreign key is gone after a migration that should have kept it",
    "MySQL keeps the drop when the new key fails, and a SQLite rebuild keeps only the keys that it is told of. The "
    "catalog then has nothing to check, so the gate checks the rows under the keys of its baseline. It is a warning "
    "where the drop may have been meant.",
    example_of(f'{_DROP}if op.get_context().config.get_main_option("keys"):\n    {_ADD}', _DROP + _ADD),
    check,
)

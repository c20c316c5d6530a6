from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.rules.migration._keys import Orphaning, Switches, orphanings
from policies.rules.migration._operations import described, quoted, subject_of


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        yield from map(_finding, orphanings(change))
        switches = Switches()
        for operation in change.history.operations_of((*change.new, *change.later)):
            switches.follow(operation)
        for operation in switches.disabled.values():
            yield Finding(
                f"the triggers of `{operation.table}` are disabled and never enabled again, so its foreign keys "
                "stay unenforced after the migration",
                f"End with: ALTER TABLE {quoted(operation.table, 'postgresql')} ENABLE TRIGGER ALL",
                f"table {operation.table}",
                (operation.at,),
            )


def _finding(found: Orphaning) -> Finding:
    write, key, restored = found.write, found.key, found.restored
    is_update = write.kind == "update"
    deed = f"the keys of `{write.table}` are rewritten" if is_update else f"rows of `{write.table}` are deleted"
    is_checked = restored and not restored.is_not_valid
    outcome = "adding it again fails if one is left" if is_checked else "the migration succeeds all the same"
    sides = [
        found.off_at and found.off_at.labelled("not enforced from here"),
        restored and restored.at.labelled("added again" if is_checked else "added again, without a check"),
    ]
    return Finding(
        f"{deed} while {described(key)} {found.why}, and nothing follows suit in `{key.table}`: its rows lose "
        f"their parents, and {outcome}",
        f"{'Update' if is_update else 'Delete or detach'} the rows of `{key.table}` in the same revision"
        + (", and then validate the constraint." if restored and not is_checked else "."),
        subject_of(key),
        (write.at, *filter(None, sides)),
    )


_RENUMBER = """\
op.drop_constraint("orders_fk", "orders")
op.execute("UPDATE customers SET id = id + 1000"){}
op.create_foreign_key("orders_fk", "orders", "customers", ["customer_id"], ["id"], postgresql_not_valid=True)"""

RULE = Rule(
    "migration/leaves-orphans",
    "warning",
    "A new revision rewrites or deletes parent rows while their foreign key is not enforced",
    "With the constraint dropped, or with FOREIGN_KEY_CHECKS, triggers or SQLite's foreign keys off, nothing cascades "
    "and nothing is refused. Turning them on again checks no row.",
    change_example(
        _RENUMBER.format(""), _RENUMBER.format('\nop.execute("UPDATE orders SET customer_id = customer_id + 1000")')
    ),
    check,
)

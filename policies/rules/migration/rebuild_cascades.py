from collections.abc import Iterator, Sequence

from policies.model.database.change import Change
from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, key_of
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import FIRST, change_example, revision_with
from policies.rules.migration._keys import Switches, is_switch
from policies.wording import listed

_WRITES = ("insert", "update", "delete", "rebuild_table")
_EFFECTS = {"CASCADE": "deletes every row of {} that has a parent", "SET NULL": "sets every reference in {} to NULL"}


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        if change.enforcement and change.history.dialect in ("sqlite", None):
            yield from _in_change(change)


def _in_change(change: Change) -> Iterator[Finding]:
    replay, switches = Replay(change), Switches()
    operations = list(change.history.operations_of(change.new))
    written_in, ignored = "", None
    for index, operation in enumerate(replay):
        # The driver opens a transaction at the first write, and in one the pragma does nothing.
        if written_in == replay.revision.id and is_switch(operation) and not operation.in_autocommit:
            ignored = operation
        else:
            switches.follow(operation)
        if operation.in_autocommit or operation.kind == "commit":
            written_in = ""
        elif operation.kind in _WRITES:
            written_in = replay.revision.id
        if not switches.off and replay.meets_old_rows(operation) and _copies_table(operation, operations[index + 1 :]):
            yield from _finding(replay, operation, ignored)


def _copies_table(operation: Operation, following: Sequence[Operation]) -> bool:
    if operation.kind == "drop_table":  # by hand: a copy then takes its name
        name = key_of(operation.table).name
        return any(one.kind == "rename_table" and one.new_name.lower() == name for one in following)
    return operation.kind == "rebuild_table"


def _finding(replay: Replay, operation: Operation, ignored: Operation | None) -> Iterator[Finding]:
    enforcement = replay.change.enforcement
    keys = [key for key in replay.keys_to(operation.table) if replay.facts(key.table).has_old_rows]
    if not enforcement or not keys:
        return
    keys = [key for key in keys if key.on_delete in _EFFECTS] or keys
    keys = [key for key in keys if key.on_delete == keys[0].on_delete]
    effect = _EFFECTS.get(keys[0].on_delete, "fails if a row of {} has a parent")
    # A row's reference to its own table is copied before the old table is dropped.
    children = [str(key.table) for key in keys if key_of(key.table) != key_of(operation.table)]
    if children:
        is_sure = enforcement.is_sure and replay.dialect(operation) and replay.is_certain(operation)
        yield Finding(
            f"SQLite rebuilds `{operation.table}` by dropping it, and with foreign keys on that "
            + effect.format(listed(dict.fromkeys(children), "and")),
            "Run `PRAGMA foreign_keys=OFF` before the migration's first write: in a transaction it is ignored.",
            f"table {operation.table}",
            (
                operation.at,
                enforcement.at.labelled("foreign keys are turned on"),
                *([ignored.at.labelled("ignored after a write")] if ignored else ()),
                *(key.at.labelled(f"ON DELETE {key.on_delete or 'NO ACTION'}") for key in keys[:3]),
            ),
            "error" if is_sure else "warning",
        )


_REBUILD = 'with op.batch_alter_table("customers") as batch:\n    batch.drop_column("fax")'
_TABLES = """\
op.execute("CREATE TABLE customers (id int PRIMARY KEY, fax text)")
op.execute("CREATE TABLE orders (customer_id int REFERENCES customers (id) ON DELETE CASCADE)")"""
_ENV = """\
import sqlalchemy as sa
from alembic import context

with sa.create_engine("sqlite:///shop.db").begin() as connection:
    connection.exec_driver_sql("PRAGMA foreign_keys=ON")
    context.configure(connection=connection)
    context.run_migrations()
"""

RULE = Rule(
    "migration/rebuild-cascades",
    "error",
    "A new revision rebuilds a SQLite table with foreign keys on, which deletes its children",
    "`batch_alter_table` copies the table and drops the old one. With foreign keys on, that drop runs every ON DELETE "
    "action: the migration succeeds, no orphan is left, and the children are gone. It is a warning where the pragma "
    "is set by the application, whose code the migration may not load.",
    change_example(
        _REBUILD,
        'op.execute("PRAGMA foreign_keys=OFF")\n' + _REBUILD,
        {"gate.yaml": "", "migrations/env.py": _ENV, FIRST: revision_with(_TABLES, "1", None)},
    ),
    check,
)

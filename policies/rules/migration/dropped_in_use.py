from collections.abc import Iterable, Iterator

from policies.model.database.change import Change, Use
from policies.model.database.migration import Operation
from policies.model.database.removals import removals
from policies.model.database.replay import Replay, key_of
from policies.model.database.schema import TableName
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.wording import listed, some_of

_MOST_SIDES = 5


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        if change.uses or change.base_uses:
            yield from _in_change(change)


def _in_change(change: Change) -> Iterator[Finding]:
    replay, gone = Replay(change).finished(), removals(change)
    rolling: dict[TableName, list[tuple[str, Operation, Use]]] = {}
    for (table, column), operation in gone.items():
        if column and (table, "") in gone:
            continue
        uses = sorted(_uses_of(replay, change.uses, table, column), key=lambda use: (not use.is_sure, use.at))
        old = (use for use in _uses_of(replay, change.base_uses, table, column) if use.is_sure and not use.is_deferred)
        if uses:
            yield _still_used(table, column, operation, uses)
        elif old_use := next(old, None):
            rolling.setdefault(table, []).append((column, operation, old_use))
    yield from (_used_by_base(table, found) for table, found in rolling.items())


def _uses_of(replay: Replay, uses: Iterable[Use], table: TableName, column: str) -> Iterator[Use]:
    for use in uses:
        schema = key_of(use.table).schema
        rivals = [replay.facts(TableName(name, schema)) for name in use.rivals]
        is_elsewhere = (schema and schema != table.schema) or any(column in one.columns for one in rivals)
        if (use.table.name, use.column) == (table.name, column) and not (is_elsewhere and (table.schema or rivals)):
            # With a schema on one side only, the search path decides.
            is_own = not is_elsewhere and schema == table.schema and all(one.is_defined for one in rivals)
            yield use._replace(is_sure=use.is_sure and is_own)


def _still_used(table: TableName, column: str, operation: Operation, uses: list[Use]) -> Finding:
    name = f"`{table}.{column}`" if column else f"the table `{table}`"
    deed = f"renamed to `{operation.new_name}`" if operation.new_name else "dropped"
    is_sure = uses[0].is_sure and not uses[0].is_deferred and not operation.is_conditional
    return Finding(
        f"{name} is {deed}, and {uses[0].by} in {uses[0].at.path} still uses it, "
        f"so it {'fails' if is_sure else 'may fail'} once the migration has run",
        "Change the code to the new name." if operation.new_name else "Take it out of the code first, or keep it.",
        f"table {table}",
        (operation.at, *dict.fromkeys(use.at.labelled("still used here") for use in uses[:_MOST_SIDES])),
        "error" if is_sure else "warning",
    )


def _used_by_base(table: TableName, found: list[tuple[str, Operation, Use]]) -> Finding:
    """The base's lines are not in the work tree, so only their files are named."""
    columns = [f"{table}.{column}" for column, _, _ in found if column]
    names = listed(columns, "and") if columns else f"the table `{table}`"
    is_renamed = any(operation.new_name for _, operation, _ in found)
    return Finding(
        f"the code that runs until the rollout ends still uses {names} ({some_of(use.at.path for *_, use in found)}), "
        "and fails from the moment that this migration has run",
        "Add the new name beside the old, deploy the code that uses it, and drop the old one in a later change."
        if is_renamed
        else "Deploy the code without it first, and drop it in a later change.",
        f"table {table}",
        tuple(dict.fromkeys(operation.at for _, operation, _ in found)),
        "warning",
    )


RULE = Rule(
    "migration/dropped-in-use",
    "error",
    "A new revision drops or renames a column or a table that code still uses",
    "The code is SQLAlchemy, Flask-SQLAlchemy and SQLModel models, and SQL in source files and in files of queries. "
    "It is a warning where only the base's code uses it: that keeps running until the rollout ends.",
    change_example(
        'op.drop_column("orders", "note")',
        'op.drop_column("orders", "customer_id")',
        {"store.py": 'QUERY = "SELECT id, note FROM orders"\n'},
    ),
    check,
)

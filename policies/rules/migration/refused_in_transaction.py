from collections.abc import Iterator

from policies.model.database.change import Change
from policies.model.database.migration import Operation
from policies.model.database.replay import Replay
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._enums import uses_value
from policies.rules.migration._examples import change_example
from policies.rules.migration._operations import is_pinned_below, says
from policies.wording import shown

_REFUSED = {
    "VACUUM": r"VACUUM\b",
    "REINDEX CONCURRENTLY": r"REINDEX\b.*\bCONCURRENTLY\b(?! (?:false|off))",
    "REINDEX of many tables": r"REINDEX\s*(?:\([^)]*\)\s*)?(?:SCHEMA|DATABASE|SYSTEM)\b",
    "CLUSTER of all tables": r"CLUSTER(?: VERBOSE)?[\s;]*$",
    "DETACH PARTITION CONCURRENTLY": r"ALTER TABLE\b.*\bDETACH PARTITION\b.*\bCONCURRENTLY\b",
    "CREATE or DROP DATABASE": r"(?:CREATE|DROP) DATABASE\b",
    "CREATE or DROP TABLESPACE": r"(?:CREATE|DROP) TABLESPACE\b",
    "ALTER SYSTEM": r"ALTER SYSTEM\b",
    "DISCARD ALL": r"DISCARD ALL\b",
}
_ADDS_VALUE = "ALTER TYPE ADD VALUE"
_VARY = ("prisma",)  # from one release to another, in how they send a file
_WAYS_OUT = {
    "alembic": "Put it under `with op.get_context().autocommit_block():`, one statement to an `op.execute`.",
    "goose": "Put `-- +goose NO TRANSACTION` at the top of the file.",
    "dbmate": "Write `-- migrate:up transaction:false`.",
    "sql-migrate": "Write `-- +migrate Up notransaction`.",
    "diesel": "Move it to a migration of its own, with `run_in_transaction = false` in its metadata.toml.",
}


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        replay, history = Replay(change), change.history
        is_ours_to_know = history.tool == "alembic" and history.transaction_per_migration is not None
        # Where other code runs the migrations, one that has been applied shows what that code allows.
        if not is_ours_to_know and any(_refused(model, change, one) for one in history.operations_of(change.earlier)):
            continue
        made = {one.name.lower() for one in history.operations_of(change.new) if one.verb == "CREATE TYPE"}
        revision, values = "", list[Operation]()  # those that are added, and not yet committed
        for operation in (one for one in replay if replay.dialect(one) in ("postgresql", None)):
            if what := _refused(model, change, operation):
                yield _finding(replay, operation, what)
            elif operation.verb == "ISOLATION LEVEL" and not (operation.in_autocommit or history.is_autocommit):
                yield _late_isolation(replay, operation)
            is_parted = revision != replay.revision.id and history.transaction_per_migration is not False
            revision = replay.revision.id
            if is_parted or operation.kind == "commit" or operation.in_autocommit or history.is_autocommit:
                values = []
            yield from (_early_use(replay, operation, one) for one in values if uses_value(replay, operation, one))
            if operation.verb == _ADDS_VALUE and not operation.in_autocommit and operation.name.lower() not in made:
                values.append(operation)


def _refused(model: Model, change: Change, operation: Operation) -> str:
    """What it is, if it cannot run where it stands."""
    is_outside = operation.in_autocommit or change.history.is_autocommit
    if operation.is_after_commit and not change.history.is_autocommit:
        is_outside = not _begins_again(model)
    if is_outside and not operation.is_one_of_several and "DO" not in operation.options:
        return ""
    if operation.is_concurrent and operation.kind in ("create_index", "drop_index"):
        return f"{'CREATE' if operation.kind == 'create_index' else 'DROP'} INDEX CONCURRENTLY"
    if operation.verb == _ADDS_VALUE and is_pinned_below(model, "postgres", "12"):
        return "ALTER TYPE ... ADD VALUE"
    return next((name for name, pattern in _REFUSED.items() if says(operation, pattern)), "")


def _begins_again(model: Model) -> bool:
    """psycopg 3 sees that a raw COMMIT has ended the transaction, and opens another. The other drivers do not."""
    names = {one.name for found in model.packages for one in (*found.declared, *found.locked)}
    return "psycopg" in names and not names & {"psycopg2", "psycopg2-binary", "psycopg2cffi", "asyncpg", "pg8000"}


def _finding(replay: Replay, operation: Operation, what: str) -> Finding:
    tool = replay.change.history.tool
    is_postgres = replay.dialect(operation) or operation.is_concurrent or "CONCURRENTLY" in what
    named = f" for `{name}`" if (name := operation.name or operation.table) else ""
    where = "the migration's transaction"
    if "DO" in operation.options:
        where = "a DO block"
    elif operation.is_after_commit:
        where = "the transaction that psycopg 3 opens after a COMMIT"
    if operation.is_one_of_several and operation.in_autocommit:
        where = "a query of several statements, which is a transaction"
    return Finding(
        f"{what}{named} runs inside {where}, and PostgreSQL refuses it there",
        _WAYS_OUT.get(tool, "Move it to a migration file of its own, as its only statement."),
        f"table {operation.table}" if operation.table else f"revision {replay.revision.id}",
        (operation.at,),
        "error" if is_postgres and tool not in _VARY else "warning",
    )


def _late_isolation(replay: Replay, operation: Operation) -> Finding:
    return Finding(
        "the isolation level is changed inside the migration's transaction, which SQLAlchemy refuses from 2.0 on",
        _WAYS_OUT["alembic"],
        f"revision {replay.revision.id}",
        (operation.at,),
        "warning",
    )


def _early_use(replay: Replay, operation: Operation, adding: Operation) -> Finding:
    tool = replay.change.history.tool
    return Finding(
        f"the value {shown(adding.value)} of the enum `{adding.name}` is used in the transaction that adds it, "
        "which PostgreSQL refuses",
        "Add the value under `with op.get_context().autocommit_block():`."
        if tool == "alembic"
        else "Use it in a later migration file.",
        f"type {adding.name}",
        (operation.at, adding.at.labelled("added here")),
        "warning" if operation.is_conditional or adding.is_conditional or tool in _VARY else "error",
    )


_INDEX = 'op.create_index("orders_ix", "orders", ["customer_id"], postgresql_concurrently=True)'

RULE = Rule(
    "migration/refused-in-transaction",
    "error",
    "A new revision runs CONCURRENTLY, VACUUM or the like inside a transaction",
    "PostgreSQL refuses these in a transaction block, and the use of an enum's value in the transaction that adds "
    "it. Alembic and most SQL migration tools open one unless they are told not to.",
    change_example(_INDEX, f"with op.get_context().autocommit_block():\n    {_INDEX}"),
    check,
)

import re
from collections.abc import Iterator

from policies.model.database.change import Change
from policies.model.database.migration import Operation
from policies.model.database.replay import Replay
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._operations import is_pinned_below, new_revision, says, words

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
_ADDS_VALUE = r"""ALTER TYPE (?:\S+\.)?"?(?P<type>[^\s"]+)"? ADD VALUE (?:IF NOT EXISTS )?(?P<value>'[^']*')"""
_WAYS_OUT = {
    "alembic": "Put it under `with op.get_context().autocommit_block():`, one statement to an `op.execute`.",
    "goose": "Put `-- +goose NO TRANSACTION` at the top of the file.",
    "dbmate": "Write `-- migrate:up transaction:false`.",
    "sql-migrate": "Write `-- +migrate Up notransaction`.",
    "sqlx": "Move it to a file of its own that starts with `-- no-transaction`.",
    "diesel": "Move it to a migration of its own, with `run_in_transaction = false` in its metadata.toml.",
    "atlas": "Put `-- atlas:txmode none` at the top of the file.",
}


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        replay = Replay(change)
        revision, values, is_committed = "", list[Operation](), False
        for operation in replay:
            if replay.revision.id != revision:
                revision, values, is_committed = replay.revision.id, [], False
            if says(operation, r"(?:COMMIT|END|ROLLBACK)\b(?! TO)") or operation.in_autocommit:
                values = []
                is_committed |= not operation.in_autocommit and not _begins_again(model, change)
            elif says(operation, r"(?:BEGIN|START TRANSACTION)\b"):
                is_committed = False
            elif not is_committed and replay.dialect(operation) in ("postgresql", None):
                yield from _refused(model, replay, operation)
                yield from _uses_new_value(replay, operation, values)
                values += [operation] if says(operation, _ADDS_VALUE) else []


def _begins_again(model: Model, change: Change) -> bool:
    """psycopg 3 sees that a raw COMMIT has ended the transaction, and opens another. The other drivers do not."""
    names = {one.name for found in model.packages for one in (*found.declared, *found.locked)}
    others = {"psycopg2", "psycopg2-binary", "psycopg2cffi", "asyncpg", "pg8000"}
    return change.history.tool == "alembic" and "psycopg" in names and not names & others


def _refused(model: Model, replay: Replay, operation: Operation) -> Iterator[Finding]:
    what = next((name for name, pattern in _REFUSED.items() if says(operation, pattern)), "")
    if operation.is_concurrent and operation.kind in ("create_index", "drop_index"):
        what = f"{'CREATE' if operation.kind == 'create_index' else 'DROP'} INDEX CONCURRENTLY"
    elif says(operation, _ADDS_VALUE) and is_pinned_below(model, "postgres", "12"):
        what = "ALTER TYPE ... ADD VALUE"
    if what:
        is_postgres = replay.dialect(operation) or (operation.sql and "CONCURRENTLY" in what)
        named = f" for `{name}`" if (name := operation.name or operation.table) else ""
        yield Finding(
            f"{what}{named} runs inside the migration's transaction, where PostgreSQL refuses it",
            _WAYS_OUT.get(replay.change.history.tool, "Move it to a migration file of its own, as its only statement."),
            f"table {operation.table}" if operation.table else f"revision {replay.revision.id}",
            (operation.at,),
            "error" if is_postgres or operation.is_concurrent else "warning",
        )


def _uses_new_value(replay: Replay, operation: Operation, values: list[Operation]) -> Iterator[Finding]:
    if operation.kind not in ("insert", "update", "delete", "set_default", "add_column", "add_check", "create_index"):
        return
    sql = operation.sql or f"{operation.where} {operation.default}"
    columns = replay.facts(operation.table).columns
    for adding in values:
        found = says(adding, _ADDS_VALUE)
        assert found
        name, value = found["type"].lower(), re.escape(found["value"])
        typed = [re.escape(column) for column, facts in columns.items() if name in _type_words(facts.type)]
        is_default = operation.default and re.match(value, operation.default) and operation.columns
        is_used = (
            re.search(rf"(?i){value}\s*::\s*\"?{re.escape(name)}\b", sql)
            or (
                is_default
                and name
                in _type_words(operation.type or replay.facts(operation.table).column(operation.columns[0]).type)
            )
            or any(re.search(rf"(?i)\b{column}\"?\s*(?:=|<>|!=|IN\s*\([^)]*?)\s*{value}", sql) for column in typed)
            or (operation.kind == "insert" and found["value"] in sql and words(sql) & {*typed})
        )
        if is_used:
            is_alembic = replay.change.history.tool == "alembic"
            yield Finding(
                f"the value {found['value']} of the enum `{name}` is used in the transaction that adds it, "
                "which PostgreSQL refuses",
                "Add the value under `with op.get_context().autocommit_block():`."
                if is_alembic
                else "Use it in a later migration file.",
                f"type {name}",
                (operation.at, adding.at.labelled("added here")),
            )


def _type_words(written: str) -> list[str]:
    return re.findall(r"\w+", written.lower())


_INDEX = 'op.create_index("orders_ix", "orders", ["customer_id"], postgresql_concurrently=True)'

RULE = Rule(
    "migration/refused-in-transaction",
    "error",
    "A new revision runs CONCURRENTLY, VACUUM or the like inside a transaction",
    "PostgreSQL refuses these in a transaction block, and the use of an enum's value in the transaction that adds "
    "it. Alembic and most SQL migration tools open one unless they are told not to.",
    new_revision(_INDEX, f"with op.get_context().autocommit_block():\n    {_INDEX}"),
    check,
)

import re
from collections.abc import Iterator

from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, has_default
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.rules.migration._operations import may_repair, quoted, says, words


def check(model: Model) -> Iterator[Finding]:
    for replay in map(Replay, model.migration_changes):
        for operation in replay:
            has_rows = replay.meets_old_rows(operation)
            if operation.kind == "add_column" and not operation.is_nullable and not _has_value(replay, operation):
                if has_rows or _is_seeded(replay, operation):
                    yield _added(model, replay, operation)
            elif operation.kind == "set_not_null" and has_rows and not _is_prepared(replay, operation):
                yield _tightened(replay, operation)


def _is_seeded(replay: Replay, operation: Operation) -> bool:
    """The change itself has put rows into its new table."""
    facts = replay.facts(operation.table)
    return not facts.is_emptied and any(one.kind == "insert" and not one.is_conditional for one in facts.writes)


def _has_value(replay: Replay, operation: Operation) -> bool:
    rebuilt = replay.facts(operation.table).rebuilt
    is_copied = operation.in_batch and rebuilt and (not rebuilt.dialects or replay.dialect(operation) == "sqlite")
    return has_default(operation) or bool(is_copied and operation.has_python_default) or _has_domain(replay, operation)


def _has_domain(replay: Replay, operation: Operation) -> bool:
    """Whether its type is a domain with a default. Only raw SQL spells one, so the history is read only for that."""
    history = replay.change.history
    every = history.operations_of(history.revisions.values() if operation.sql else ())
    domains = (one.name.lower() for one in every if says(one, r"CREATE DOMAIN\b.*\bDEFAULT\b"))
    return not words(operation.type).isdisjoint(domains)


def _added(model: Model, replay: Replay, operation: Operation) -> Finding:
    table, column = operation.table, operation.columns[0]
    fails, outcome = True, "the migration fails if the table holds a row"
    if not replay.dialect(operation):
        outcome = f"on PostgreSQL and SQLite {outcome}"
    elif replay.dialect(operation) == "mysql":
        # It makes up a value, but its strict mode refuses the zero that it makes up for a date. MariaDB's does not.
        is_date = re.match(r"(?i)date(?:time)?\b", operation.type)
        fails = bool(is_date) and "mysql" in model.spec.versions and "mariadb" not in model.spec.versions
        if not fails:
            outcome = "the existing rows get a zero or an empty value, and an INSERT that leaves it out fails"
    spelling = "a `DEFAULT`" if operation.sql else "a `server_default=` (`default=` is only Python's)"
    return Finding(
        f"`{table}.{column}` is added NOT NULL with no server default, so {outcome}",
        f"Give it {spelling}; or add it nullable, fill it, and then set NOT NULL.",
        f"table {table}",
        (operation.at,),
        "error" if fails and replay.is_certain(operation) else "warning",
    )


def _is_prepared(replay: Replay, operation: Operation) -> bool:
    facts, name = replay.facts(operation.table), operation.columns[0]
    column = facts.column(name)
    proof = rf"(?i)\b{re.escape(name)}\W*\sIS\s+NOT\s+NULL[\s)]*$"
    return (
        UNKNOWN in name
        or not column.is_nullable
        or column.is_filled
        or replay.is_opaque
        or may_repair(facts.writes, [name])
        or any(one.kind == "add_check" and re.search(proof, one.where) for one in (*facts.constraints, *facts.dropped))
        or (operation.is_restated and not facts.is_defined)
    )


def _tightened(replay: Replay, operation: Operation) -> Finding:
    table, column, dialect = operation.table, operation.columns[0], replay.dialect(operation)
    added = replay.facts(table).column(column).added
    name = quoted(column, dialect)
    cause = "was just added with no value" if added else "is not filled first"
    return Finding(
        f"`{table}.{column}` is set NOT NULL and {cause}, so the migration fails if "
        + ("the table holds a row" if added else "a row holds NULL"),
        f"Before it, run: UPDATE {quoted(table, dialect)} SET {name} = ... WHERE {name} IS NULL",
        f"table {table}",
        (operation.at, *([added.at.labelled("NULL in every row")] if added else ())),
        "error" if added and replay.is_certain(operation) and not added.is_conditional else "warning",
    )


_ADD = 'op.add_column("orders", sa.Column("channel", sa.Text, nullable=False, {}="web"))'

RULE = Rule(
    "migration/not-null-without-default",
    "error",
    "A new revision asks for NOT NULL, and gives the existing rows no value",
    "It passes on an empty database, and fails on one with rows. A table that the same change creates or empties is "
    "not reported. It is a warning where an old column may hold no NULL, and on MySQL, which makes up a value.",
    change_example(_ADD.format("default"), _ADD.format("server_default")),
    check,
)

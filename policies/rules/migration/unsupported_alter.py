import re
from collections.abc import Iterator

from policies.model.database.column_types import parse_type
from policies.model.database.migration import Operation
from policies.model.database.replay import CONSTRAINTS, Replay
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.rules.migration._operations import quoted

# PostgreSQL converts by itself within each of these, and from anything to text.
_FAMILIES = (
    ("varchar", "text", "char"),
    ("smallint", "integer", "bigint", "real", "numeric", "double precision"),
    ("date", "timestamp"),
    ("json", "jsonb"),
    ("boolean",),
    ("uuid",),
    ("enum",),
)
_FAMILY_OF = {name: family[0] for family in _FAMILIES for name in family}
_NOT_IN_SQLITE = {
    "alter_type": "change a column's type",
    "set_default": "change a column's default",
    "set_not_null": "set NOT NULL",
    "drop_not_null": "drop NOT NULL",
    "drop_constraint": "drop a constraint",
    **dict.fromkeys(CONSTRAINTS, "add a constraint"),
}


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        replay, reported = Replay(change), set()
        # An applied revision that does the same shows that the database is no SQLite after all.
        may_be_sqlite = not any(map(_beyond_sqlite, change.history.operations_of(change.earlier)))
        for operation in replay:
            dialect = replay.dialect(operation)
            if dialect == "postgresql" and operation.kind == "alter_type" and not operation.using:
                yield from _uncast(replay, operation)
            is_judged = dialect == "sqlite" and may_be_sqlite and operation.at not in reported
            if is_judged and (what := _beyond_sqlite(operation) or _unfilled(replay, operation)):
                reported.add(operation.at)
                yield _in_sqlite(replay, operation, what)


def _uncast(replay: Replay, operation: Operation) -> Iterator[Finding]:
    column = operation.columns[0]
    known = replay.facts(operation.table).column(column).type
    old, stated, new = (_family(written) for written in (known, operation.old_type or known, operation.type))
    if stated and new and new not in (stated, old, "varchar"):
        using = f"{quoted(column, 'postgresql')}::{'TYPE' if new == 'enum' else operation.type}"
        yield Finding(
            f"`{operation.table}.{column}` gets a type to which PostgreSQL does not convert by itself, so the "
            'migration will fail with "cannot be cast automatically"',
            f"Add `USING {using}`." if operation.sql else f"Add `postgresql_using='{using}'`.",
            f"table {operation.table}",
            (operation.at,),
            # `existing_type` alone is only the author's word.
            "error" if old == stated and not (operation.is_conditional or replay.is_opaque) else "warning",
        )


def _family(written: str) -> str | None:
    parsed = parse_type(written)
    return _FAMILY_OF.get(parsed.name) if parsed else None


def _beyond_sqlite(operation: Operation) -> str:
    return "" if operation.in_batch or operation.is_inline else _NOT_IN_SQLITE.get(operation.kind, "")


def _unfilled(replay: Replay, operation: Operation) -> str:
    is_added = operation.kind == "add_column" and not operation.in_batch and replay.meets_old_rows(operation)
    is_varying = re.match(r"(?i)\(*(?:current_(?:date|time)|(?:now|datetime|strftime)\()", operation.default or "")
    return "give old rows a default that is no constant" if is_added and is_varying else ""


def _in_sqlite(replay: Replay, operation: Operation, what: str) -> Finding:
    # The releases of SQLite differ in what ALTER TABLE can do about NOT NULL and CHECK.
    may_work = "NOT NULL" in what or (operation.sql and operation.kind in ("add_check", "drop_constraint"))
    return Finding(
        f"{'most releases of ' if may_work else ''}SQLite cannot {what} with ALTER TABLE, so the change to "
        f"`{operation.table}` will fail",
        "Make the change within `with op.batch_alter_table(...)`, which copies the table."
        if replay.change.history.tool == "alembic"
        else "Make a new table, copy the rows, drop the old one, and rename the new.",
        f"table {operation.table}",
        (operation.at,),
        "warning" if may_work or operation.is_conditional else "error",
    )


_RETYPE = 'op.alter_column("orders", "note", type_=sa.Integer{})'

RULE = Rule(
    "migration/unsupported-alter",
    "error",
    "A new revision alters a table in a way that its database refuses",
    "PostgreSQL needs USING to turn text into a number, an enum or the like, and autogenerate does not write it. "
    "SQLite changes a column or a constraint only by copying the table, which Alembic does in a batch.",
    change_example(_RETYPE.format(""), _RETYPE.format(', postgresql_using="note::integer"')),
    check,
)

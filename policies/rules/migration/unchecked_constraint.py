import re
from collections.abc import Iterator

from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, TableFacts, has_default, is_constraint, key_of, lowered, names_of
from policies.model.database.schema import Dialect
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.rules.migration._keys import Switches, orphanings
from policies.rules.migration._operations import columns_of, described, is_same_key, may_repair, quoted, subject_of

_CONSTANT = r"(?i)'[^']*'(?:::[\w ]+)?|-?[\d.]+|true|false"


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        replay, switches = Replay(change), Switches()
        reported = [one.restored for one in orphanings(change)]
        waiting: list[Operation] = []  # added NOT VALID in this change
        drops: list[Operation] = []
        for operation in replay:
            switches.follow(operation)
            drops += [operation] if operation.kind in ("drop_constraint", "drop_index") else []
            if operation in reported or not replay.meets_old_rows(operation) or replay.is_opaque:
                continue
            if operation.is_not_valid:
                waiting += [] if _holds(replay, operation, drops) else [operation]
            elif is_constraint(operation) and not _holds(replay, operation, drops):
                yield _finding(replay, operation, switches.off)
            elif operation.kind == "validate_constraint":
                validated = (one for one in waiting if operation.name.lower() in names_of(one))
                yield from (_finding(replay, one, None) for one in validated if not _holds(replay, one, drops))


def _holds(replay: Replay, constraint: Operation, drops: list[Operation]) -> bool:
    """Whether the old rows satisfy it, or the change has seen to them."""
    facts = replay.facts(constraint.table)
    columns = columns_of(constraint, facts)
    if constraint.is_unique and any(one.kind == "update" for one in _same_in_every_row(constraint, facts)):
        return False
    if may_repair(facts.writes, columns) or constraint.using or UNKNOWN in "".join(constraint.columns):
        return True
    if any(_implies(old, constraint) for old in (*facts.constraints, *facts.dropped) if not old.is_not_valid):
        return True
    is_replaced = any(one.name.lower() in names_of(constraint) for one in drops)
    if is_replaced and not any(names_of(old) & names_of(constraint) for old in facts.dropped):
        return True  # what it said before is not known
    added = [column.added for name in columns if (column := facts.column(name)).added]
    if constraint.kind == "add_check":
        required = re.fullmatch(r"(?i)\W*(\w+)\W*\sIS\s+NOT\s+NULL\W*", constraint.where)
        # Otherwise its author has chosen what the new column holds.
        return bool(added) and not (required and facts.is_all_null(required[1]))
    if constraint.kind == "add_foreign_key":
        is_parent_filled = any(one.kind in ("insert", "unknown") for one in replay.facts(constraint.parent).writes)
        return is_parent_filled or any(map(facts.is_all_null, columns))
    # Such a column is numbered, random or NULL, or else it is reported as NOT NULL with no default.
    is_distinct = not all(map(_is_constant, added))
    is_narrowed = any(facts.column(name).added for name in re.findall(r"\w+", constraint.where))
    return is_distinct or (is_narrowed and not added)


def _implies(old: Operation, new: Operation) -> bool:
    if "add_foreign_key" in (old.kind, new.kind):
        return is_same_key(old, new)
    if "add_check" in (old.kind, new.kind):
        # The same, or the same with further values or alternatives.
        before, after = (lowered(re.findall(r"'[^']*'|\w+|[<>=!]+", one.where)) for one in (old, new))
        return old.kind == new.kind and before <= after and (before == after or "and" not in after - before)
    is_as_wide = not old.where or bool(new.where)
    if not all(old.columns) or not old.columns:
        return is_as_wide and old.name == new.name
    return is_as_wide and lowered(old.columns) <= lowered(new.columns)


def _is_constant(added: Operation) -> bool:
    return bool(re.fullmatch(_CONSTANT, added.default or ""))


def _finding(replay: Replay, constraint: Operation, off: Operation | None) -> Finding:
    facts, dialect = replay.facts(constraint.table), replay.dialect(constraint)
    is_key = constraint.kind == "add_foreign_key"
    is_unseen = is_key and (dialect == "sqlite" or (off and dialect != "postgresql"))
    is_refused = not is_key or (replay.facts(constraint.parent).is_new and not is_unseen)
    if is_refused and (same := _same_in_every_row(constraint, facts)):
        outcome, fix = "two", "Give each row its own value first"
        if is_key:
            outcome, fix = f"a row, as the new `{constraint.parent}` is empty", "Insert the row that it names first"
        is_backfilled = any(one.kind == "update" for one in same)
        source, instead = ("value", "leave it NULL") if is_backfilled else ("default", "add the column with no default")
        return Finding(
            f"{described(constraint)} covers only what was just added with one {source} for all rows, so the "
            f"migration fails if the table holds {outcome}",
            f"{fix}, or {instead}.",
            subject_of(constraint),
            (constraint.at, *(one.at.labelled("the same in every row") for one in same if one.at != constraint.at)),
            "error" if replay.is_certain(constraint) else "warning",
        )
    outcome = "an orphan stays, and the migration succeeds" if is_unseen else "one that breaks it fails the migration"
    return Finding(
        f"{described(constraint)} is added over rows that nothing has checked; {outcome}",
        "Repair such rows earlier in the revision. `gate db migrate` looks for them before it starts"
        + _query(constraint, dialect),
        subject_of(constraint),
        (constraint.at, *([off.at.labelled("keys are not checked from here")] if off and is_unseen else ())),
        "warning",
    )


def _same_in_every_row(constraint: Operation, facts: TableFacts) -> list[Operation]:
    """For each of its columns, what gave all rows one value; empty unless that is so for all."""
    if constraint.kind == "add_check" or constraint.where:
        return []
    sources = [source for name in constraint.columns if (source := _one_value_from(facts, name.lower()))]
    return sources if len(sources) == len(constraint.columns) else []


def _one_value_from(facts: TableFacts, name: str) -> Operation | None:
    """A new column's constant default, or its only backfill if that is a constant."""
    column = facts.column(name)
    writes = [write for write in facts.writes if may_repair([write], [name])]
    if not column.added or not writes:
        return column.added if column.added and _is_constant(column.added) else None
    fill = writes[0]
    was_null = lowered(column.added.columns) == {name} and not has_default(column.added)
    is_only_source = len(writes) == 1 and was_null and column.is_filled and not facts.has_new_trigger
    meets_all = not fill.is_conditional and re.fullmatch(rf'(?i)|["`]?{re.escape(name)}["`]? IS NULL', fill.where)
    return fill if is_only_source and meets_all and name in lowered(fill.constant_columns) else None


def _query(constraint: Operation, dialect: Dialect | None) -> str:
    """Lists the rows that break it."""
    table, columns = quoted(constraint.table, dialect), [quoted(name, dialect) for name in constraint.columns]
    present = " AND ".join(f"c.{name} IS NOT NULL" for name in columns)
    if constraint.kind == "add_check":
        query = f"SELECT * FROM {table} WHERE NOT ({constraint.where})"
    elif not columns or not all(columns):
        return "."
    elif constraint.kind != "add_foreign_key":
        present += f" AND ({constraint.where})" if constraint.where else ""
        listed = ", ".join(columns)
        query = f"SELECT {listed} FROM {table} c WHERE {present} GROUP BY {listed} HAVING count(*) > 1"
    elif key_of(constraint.parent).name and len(constraint.parent_columns) == len(columns):
        pairs = zip(constraint.parent_columns, columns, strict=True)
        equal = " AND ".join(f"p.{quoted(theirs, dialect)} = c.{own}" for theirs, own in pairs)
        parent = quoted(constraint.parent, dialect)
        query = f"SELECT * FROM {table} c WHERE {present} AND NOT EXISTS (SELECT 1 FROM {parent} p WHERE {equal})"
    else:
        return "."
    return "." if UNKNOWN in query else f", as does: {' '.join(query.split())}"


_KEY = 'op.create_foreign_key("orders_fk", "orders", "customers", ["customer_id"], ["id"])'
_REPAIR = 'op.execute("DELETE FROM orders WHERE customer_id NOT IN (SELECT id FROM customers)")\n'

RULE = Rule(
    "migration/unchecked-constraint",
    "error",
    "A new revision adds a foreign key, a unique constraint or a CHECK over rows that may break it",
    "It passes on an empty database, so it fails in production only. A new table, a new column of NULLs, a constraint "
    "that the table already had, and rows that the change repairs first are not reported. It is an error only for a "
    "new column with the same value in every row, which is made unique or refers to a new, empty table.",
    change_example(_KEY, _REPAIR + _KEY),
    check,
)

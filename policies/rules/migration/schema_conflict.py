import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from policies.model.database.change import Change
from policies.model.database.migration import Operation, Revision
from policies.model.database.replay import key_of
from policies.model.database.schema import TableName
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example

_NEED_COLUMNS = (
    *("drop_column", "rename_column", "alter_type", "set_not_null", "drop_not_null", "set_default"),
    *("create_index", "add_foreign_key", "add_unique", "add_primary_key"),
)
_SHAPE = ("create_table", "drop_table", "rename_table", "add_column", "drop_column", "rename_column", "unknown")


class _Table(NamedTuple):
    at: Location
    name: str  # as written
    columns: dict[str, Location]  # where each got its name; `UNKNOWN` stands for any number of others


class _ProvenSchema:
    """Only what the revisions prove: a step that may not run, or cannot be read, makes it forget."""

    def __init__(self) -> None:
        self.tables: dict[TableName, _Table] = {}
        self.is_whole = True  # there is no sign of a table that is made elsewhere

    def follow(self, operation: Operation, is_sure: bool) -> None:
        kind, key = operation.kind, key_of(operation.table)
        table = self.tables.get(key)
        is_unread = kind == "unknown" or UNKNOWN in "".join((*operation.columns, operation.new_name))
        if (kind == "set" and operation.name == "search_path") or operation.verb == "ALTER SCHEMA":
            self.tables, self.is_whole = {}, False
        elif kind not in _SHAPE:
            self.is_whole &= bool(table or not operation.table) and not operation.verb.endswith(("VIEW", " TABLE"))
        elif not operation.table or UNKNOWN in str(key):
            self.tables, self.is_whole = {}, False
        elif kind == "create_table" and is_sure and "TEMPORARY" not in operation.options:
            # With IF NOT EXISTS, an older table of any shape may be there.
            names = [UNKNOWN] if operation.is_tolerant else [UNKNOWN if UNKNOWN in n else n for n in operation.columns]
            self.tables[key] = _Table(operation.at, operation.table.name, dict.fromkeys(names, operation.at))
        elif not (table and is_sure) or is_unread:
            self.tables.pop(key, None)
            self.tables.pop(key_of(key._replace(name=operation.new_name)), None)
            self.is_whole = False
        elif kind in ("drop_table", "rename_table"):
            del self.tables[key]
            if operation.new_name:
                self.tables[key_of(key._replace(name=operation.new_name))] = table._replace(name=operation.new_name)
        else:
            for name in _spellings(table, operation.columns[0]):
                del table.columns[name]
            if kind != "drop_column":
                table.columns[operation.new_name or operation.columns[0]] = operation.at


def _spellings(table: _Table, column: str) -> list[str]:
    return [name for name in table.columns if name.lower() == column.lower()]


def check(model: Model) -> Iterator[Finding]:
    for change in filter(_is_one_line, model.migration_changes):
        # Any applied revision may have changed a table through a helper, but all are read only to confirm a conflict.
        if any(_conflicts(change, change.earlier, is_quick=True)):
            left_out = {one.id for one in (*change.new, *change.later)}
            found = _conflicts(change, [one for one in change.history.pending_at(()) if one.id not in left_out])
            # A runner of the project's own may leave files out, or go on after a failure.
            yield from (one._replace(severity="warning") for one in found) if change.history.tool == "sql" else found


def _is_one_line(change: Change) -> bool:
    """Whether one database runs all the revisions, and the new ones last."""
    history, new = change.history, {one.id for one in change.new}
    left_out = new | {one.id for one in change.later}
    is_slipped_in = any(new.intersection(one.parents) for one in history.revisions.values() if one.id not in left_out)
    has_dialects = any(re.search(r"(?i)\.(?:postgres|mysql|sqlite)\w*\.", name) for name in history.revisions)
    return (
        history.is_complete and len(history.heads()) == 1 and not (history.missing() or is_slipped_in or has_dialects)
    )


def _conflicts(change: Change, applied: Sequence[Revision], is_quick: bool = False) -> Iterator[Finding]:
    schema, dialect = _ProvenSchema(), change.history.dialect
    for position, revision in enumerate((*applied, *change.new)):
        operations = list(change.history.operations_of([revision]))
        reshaped = Counter(name for one in operations if one.kind in _SHAPE for name in _at_once(one))
        for operation in operations:
            is_own = operation.kind in _SHAPE
            is_ordered = all(reshaped[name] == is_own for name in _at_once(operation))
            is_sure = is_ordered and not operation.is_conditional and bool(dialect or not operation.dialects)
            is_judged = position >= len(applied) and is_sure and not (operation.is_tolerant or operation.is_inline)
            if is_judged and (finding := _conflict(schema, operation, is_quick)):
                yield finding
                schema.tables.pop(key_of(operation.table), None)  # so that what follows from it is no further finding
                schema.is_whole = False
            schema.follow(operation, is_sure)


def _at_once(operation: Operation) -> set[tuple[TableName | None, str, str]]:
    """The columns that it names within one ALTER TABLE or a batch, whose parts need not take effect in their order."""
    names = (*operation.columns, operation.new_name) if operation.sql or operation.in_batch else ()
    return {(operation.table, operation.sql, name.lower()) for name in names if name}


def _conflict(schema: _ProvenSchema, operation: Operation, is_quick: bool) -> Finding | None:
    kind, name = operation.kind, operation.table
    if not name or UNKNOWN in str(name) or kind not in (*_NEED_COLUMNS, "add_column", "create_table"):
        return None

    def finding(fault: str, fix: str, *others: Location) -> Finding:
        return Finding(f"{fault}, so the migration will fail", fix, f"table {name}", (operation.at, *others))

    if not (table := schema.tables.get(key_of(name))):
        # Many histories start from tables that are made elsewhere, so only a likely misspelling is reported.
        near = _did_you_mean(name.name, [one.name for one in schema.tables.values()])
        if kind == "create_table" or not (is_quick or (schema.is_whole and near)):
            return None
        fault = f"the revisions leave no table `{name}` by then"
        found = finding(fault, f"{near}If something else makes the table, waive this.")
        return found._replace(severity="warning")
    if table.name != name.name:  # in quotes, it is another table
        return None
    again = "Leave it out here; if some databases lack it, make it only where it does not exist."
    if kind == "create_table":
        if "TEMPORARY" in operation.options:
            return None
        return finding(f"the table `{name}` exists already", again, table.at.labelled("made here"))
    made, needed = (operation.columns[0], ()) if kind == "add_column" else (operation.new_name, operation.columns)
    if made in table.columns and UNKNOWN not in made and made not in needed[:1]:
        # A batch that copies the table lets the new column take the old one's place.
        found = finding(f"`{name}.{made}` exists already", again, table.columns[made].labelled("made here"))
        return found._replace(severity="warning") if operation.in_batch else found
    for column in needed if UNKNOWN not in table.columns else ():
        if column.isidentifier() and not _spellings(table, column):
            fix = f"{_did_you_mean(column, list(table.columns))}Name a column that the table has, or add it first."
            return finding(f"`{name}` has no column `{column}` by then", fix, table.at.labelled("made here"))
    return None


def _did_you_mean(name: str, names: list[str]) -> str:
    from difflib import get_close_matches

    return "".join(f"Did you mean `{near}`? " for near in get_close_matches(name, names, 1, 0.8))


_ADD = 'op.add_column("orders", sa.Column("{}", sa.Text))'

RULE = Rule(
    "migration/schema-conflict",
    "error",
    "A new revision makes a table or a column that exists, or changes one that does not",
    "Two branches that add one column, or a name that is misspelt, fail on every database that the revisions made. "
    "Nothing is reported for a table that a step which cannot be read may have changed. A missing table may be made "
    "elsewhere, so it is a warning, and only where its name is near another's.",
    change_example(_ADD.format("note"), _ADD.format("channel")),
    check,
)

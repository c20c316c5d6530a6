"""The tables and columns whose names are gone once a change has run."""

import re

from policies.model.database.change import Change
from policies.model.database.migration import Operation
from policies.model.database.replay import Replay, key_of, lowered
from policies.model.database.schema import TableName
from policies.model.source import UNKNOWN

Removals = dict[tuple[TableName, str], Operation]  # by table and column; the column is empty for a whole table

_VIEW = r"""(?i)CREATE\b[\w\s]*?\b(?:VIEW|FOREIGN TABLE)\s+(?:IF NOT EXISTS\s+)?(?:\S+\.)?["`]?([^\s"`(]+)"""


def removals(change: Change) -> Removals:
    """An operation is `is_conditional` here also when something that cannot be read may undo it."""
    gone: Removals = {}
    had: dict[TableName, set[str]] = {}  # the columns of the dropped tables
    replay = Replay(change._replace(new=(*change.new, *change.later)))
    asked = {revision.id for revision in change.new}
    for operation in replay:
        table, kind = key_of(operation.table), operation.kind
        column, new_name = "".join(operation.columns[:1]).lower(), operation.new_name.lower()
        facts = replay.facts(table)
        is_old = replay.revision.id in asked and not facts.is_new and UNKNOWN not in f"{table}{column}"
        if kind in ("drop_column", "rename_column") and is_old and not facts.column(column).added:
            gone[table, column] = operation
        elif kind in ("drop_table", "rename_table") and is_old:
            gone[table, ""], had[table] = operation, set(facts.columns)
        if kind in ("add_column", "rename_column"):
            gone.pop((table, new_name or column), None)
        elif kind in ("create_table", "rename_table"):
            columns = set(facts.columns) if new_name else lowered(operation.columns)
            _replace(gone, table._replace(name=new_name or table.name), had, columns)
        elif view := re.match(_VIEW, operation.sql):
            gone = {key: one for key, one in gone.items() if key[0].name != view[1].lower()}
        if kind == "rename_table":
            gone |= {
                (table._replace(name=new_name), name): one for (of, name), one in gone.items() if of == table and name
            }
        if kind == "unknown" or (kind in ("add_column", "create_table") and UNKNOWN in f"{table}{column}"):
            is_any = not operation.table or UNKNOWN in table.name
            gone |= {key: one._replace(is_conditional=True) for key, one in gone.items() if is_any or key[0] == table}
    return gone


def _replace(gone: Removals, table: TableName, had: dict[TableName, set[str]], columns: set[str]) -> None:
    """Another table takes the name, as when SQLite rebuilds one. What it lacks of the old one is still gone."""
    dropped = gone.pop((table, ""), None)
    for name in columns:
        gone.pop((table, name), None)
    if dropped and columns and not any(UNKNOWN in name for name in columns):
        gone |= {(table, name): dropped._replace(new_name="") for name in had.get(table, set()) - columns}

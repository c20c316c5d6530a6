"""What a downgrade has not put back."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from migrations_check.inspection import Inspection
from migrations_check.row_counts import Rows, count_rows
from policies.model.database.schema import Catalog, Column, Dialect, Table, TableName


class State(NamedTuple):
    catalog: Catalog
    rows: Mapping[TableName, int]


def state_of(inspection: Inspection, version_table: TableName) -> State:
    catalog = inspection.catalog
    tables = [name for name in catalog.whole_tables() if name != catalog.resolve(version_table)]
    counts = count_rows(inspection, [Rows(name) for name in tables], None)
    return State(catalog, {rows.table: count for rows, count in counts.items()})


def lost_by_downgrade(start: State, upgraded: State, back: State) -> Iterator[str]:
    """It may delete what the upgrade added, and cannot bring back what that deleted."""
    for name, count in back.rows.items():
        if count < (kept := min(start.rows.get(name, 0), upgraded.rows.get(name, 0))):
            yield f"`{name}` has {count:,} of its {kept:,} rows left"


def repeated_by_upgrade(start: State, upgraded: State, back: State, again: State) -> Iterator[str]:
    for name, count in again.rows.items():
        if start.rows.get(name, 0) < back.rows.get(name, 0) <= upgraded.rows.get(name, 0) < count:
            yield f"`{name}` keeps the rows that the upgrade added, and a second upgrade adds them again"


def schema_differences(before: Catalog, after: Catalog, version_table: TableName, dialect: Dialect) -> Iterator[str]:
    """Names of indexes and keys are not compared, since a server makes them up."""
    old_keys, new_keys = _keyed_columns(before), _keyed_columns(after)
    for name in sorted({*before.tables, *after.tables} - {after.resolve(version_table)}):
        old, new = before.tables.get(name), after.tables.get(name)
        if not old or not new:
            yield _presence(f"`{name}`", is_left=not old)
            continue
        yield from _of_columns(old, new)
        were, are = _constraints(old, old_keys[name], new), _constraints(new, new_keys[name], old)
        # MySQL makes an index for a foreign key, and keeps it when the key goes.
        changed = (one for one in were ^ are if not (dialect == "mysql" and one in are and one.startswith("the index")))
        yield from (_presence(f"{one} of `{name}`", is_left=one in are) for one in sorted(changed))


def _presence(what: str, is_left: bool) -> str:
    return f"{what} is {'still there' if is_left else 'missing'}"


def _of_columns(old: Table, new: Table) -> Iterator[str]:
    for name in dict.fromkeys((*old.columns, *new.columns)):
        was, now = old.columns.get(name), new.columns.get(name)
        if not was or not now:
            yield _presence(f"`{old.name}.{name}`", is_left=not was)
        elif _plain(_definition(was, old)) != _plain(_definition(now, new)):
            yield f"`{old.name}.{name}` is `{_definition(now, new)}` and was `{_definition(was, old)}`"


def _definition(column: Column, table: Table) -> str:
    has_default = column.default not in (None, "NULL") and not column.is_automatic
    is_required = not column.is_nullable or column.name in table.primary_key
    return column.type + " NOT NULL" * is_required + f" DEFAULT {column.default}" * has_default


def _plain(definition: str) -> str:
    """A table that SQLite has rebuilt is spelt as SQLAlchemy spells it."""
    return re.sub(r"""[\s()'"]""", "", re.sub(r"^int\b", "integer", definition.lower()))


def _keyed_columns(catalog: Catalog) -> dict[TableName, list[tuple[str, ...]]]:
    keyed = defaultdict(list)
    for key in catalog.keys:
        keyed[key.child].append(key.columns)
    return keyed


def _constraints(table: Table, keyed: list[tuple[str, ...]], other: Table) -> set[str]:
    """Those on a column that only one side has go with that column."""
    kinds = [
        ("primary key" if index.is_primary else "unique index" if index.is_unique else "index", index.columns)
        for index in table.indexes
    ]
    kinds += (("foreign key", columns) for columns in keyed)
    shared = (one for one in kinds if all(not name or name in other.columns for name in one[1]))
    named = {f"the {kind} on ({', '.join(name or '…' for name in columns)})" for kind, columns in shared}
    has_same_columns = table.columns.keys() == other.columns.keys()
    return named | {f"the check `{check.name}`" for check in table.checks if check.name and has_same_columns}

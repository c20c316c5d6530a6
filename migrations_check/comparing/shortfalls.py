"""Where a schema falls short of the models. What it has beyond them is no fault, unless it stops an insert."""

from collections.abc import Iterator

from migrations_check.comparing.facts import Fact, Schema, part_of
from migrations_check.comparing.type_fit import fit_of
from policies.model.database.drift import Drift
from policies.model.database.schema import Column, ForeignKey, Index, Table

_REFUSALS = ("NO ACTION", "RESTRICT")  # they differ only in when they refuse


def shortfalls(wanted: Table, models: Schema, schema: Schema) -> Iterator[Drift]:
    actual = schema.table(wanted.name)
    if not actual:
        yield Drift("unmade" if wanted.is_made_on_load else "table", wanted.name, at=wanted.at)
        return
    absent = set()
    for column in wanted.columns.values():
        found = schema.column(actual, column.name)
        if not found:
            absent.add(column.name)
        if not found and not column.is_ignored:
            yield Drift("column", actual.name, (column.name,), wanted=column.type, at=column.at)
        elif found and not column.is_ignored and actual.kind != "view":
            yield from _of_column(column, found, actual, schema)
    if actual.kind in ("view", "foreign"):
        return
    for column in actual.columns.values():
        if _must_be_given(column) and not models.column(wanted, column.name):
            yield Drift("required", actual.name, (column.name,), actual=column.type, at=wanted.at)
    for index in wanted.indexes:
        if absent.isdisjoint(index.columns):
            yield from _of_exclusion(index, actual) if index.is_exclusion else _of_index(index, actual, schema)
    for key in models.keys_of(wanted):
        if absent.isdisjoint(key.columns):
            yield from _of_key(key, actual, models, schema)
    for check in wanted.checks:
        is_possible = not any(name in check.condition for name in absent)
        if is_possible and not schema.holds(actual.name, Fact("check", (), schema.folded(check.name))):
            yield Drift("check", actual.name, (), check.name, check.condition, at=wanted.at)


def _must_be_given(column: Column) -> bool:
    is_filled = column.default is not None or column.is_automatic or column.is_computed
    return not (column.is_nullable or is_filled or column.type.startswith("enum("))  # MySQL takes the first label


def _of_column(wanted: Column, actual: Column, table: Table, schema: Schema) -> Iterator[Drift]:
    blank = Drift("type", table.name, (wanted.name,), "", wanted.type, actual.type, at=wanted.at)
    labels = actual.labels if schema.dialect == "postgresql" else schema.all_folded(actual.labels)
    if labels and (missing := [one for one in wanted.labels if one not in labels and schema.folded(one) not in labels]):
        yield blank._replace(kind="labels", labels=tuple(missing))
    elif fit_of(schema.dialect, wanted.type, actual.type) in ("narrower", "other"):
        yield blank
    if wanted.is_computed or actual.is_computed:
        return
    counts_on_server = wanted.default is not None or (wanted.is_automatic and schema.dialect != "sqlite")
    if counts_on_server and _must_be_given(actual):
        yield blank._replace(kind="default", wanted=wanted.default or "")
    elif wanted.is_nullable and _must_be_given(actual) and actual.name not in table.primary_key:
        yield blank._replace(kind="not null")
    elif actual.is_nullable and not wanted.is_nullable and actual.name not in table.primary_key:
        yield blank._replace(kind="nullable")


def _of_index(wanted: Index, table: Table, schema: Schema) -> Iterator[Drift]:
    part = part_of(wanted)
    columns, name = schema.all_folded(wanted.columns), schema.folded(wanted.name)
    if wanted.is_primary and table.primary_key:  # a partition key or a surrogate makes it differ, and it still serves
        own = set(schema.all_folded(table.primary_key))
        if own <= set(columns) or own >= set(columns):
            return
    is_total = wanted.is_unique and not wanted.is_partial
    partial = [schema.folded(one.name) for one in table.indexes if is_total and one.is_partial]
    if schema.holds(table.name, Fact(part, columns, name), not_by=set(partial) - {name}):
        return
    if table.kind == "partitioned" and any(one.is_unique and set(columns) <= set(one.columns) for one in table.indexes):
        return
    actual = ", ".join(table.primary_key) if wanted.is_primary else ""
    yield Drift(
        part, table.name, wanted.columns, wanted.name, actual=actual, is_partial=wanted.is_partial, at=wanted.at
    )


def _of_exclusion(wanted: Index, table: Table) -> Iterator[Drift]:
    """The catalog shows one as its index."""
    if not any(one.name == wanted.name or one.columns == wanted.columns for one in table.indexes):
        yield Drift("exclusion", table.name, wanted.columns, wanted.name, at=wanted.at)


def _of_key(wanted: ForeignKey, table: Table, models: Schema, schema: Schema) -> Iterator[Drift]:
    """Silent on one that no constraint could enforce, or whose parent is reported as missing."""
    parent = schema.table(wanted.parent)
    missing = Drift("key", table.name, wanted.columns, wanted.name, _actions(wanted, wanted), at=wanted.at)
    missing = missing._replace(parent=parent.name if parent else wanted.parent, parent_columns=wanted.parent_columns)
    if not parent:
        if not (
            models.table(wanted.parent) or schema.holds(table.name, Fact("key", schema.all_folded(wanted.columns)))
        ):
            yield missing
        return
    if parent.kind in ("view", "foreign") or not all(schema.column(parent, name) for name in wanted.parent_columns):
        return
    pairs = _pairs(wanted, parent, schema)
    keys = (key for key in schema.keys_of(table) if schema.table(key.parent) is parent)
    twins = [key for key in keys if _pairs(key, parent, schema) == pairs]
    if not twins:
        yield missing
    elif not any(_acts_as(key, wanted) for key in twins):
        yield missing._replace(kind="action", name=twins[0].name, actual=_actions(twins[0], wanted))


def _acts_as(key: ForeignKey, wanted: ForeignKey) -> bool:
    """Models that name no action count on none, and MariaDB may hide a key's."""
    both = ((key.on_delete, wanted.on_delete), (key.on_update, wanted.on_update))
    return all(has == needs or not (has and needs) or (has in _REFUSALS and needs in _REFUSALS) for has, needs in both)


def _actions(key: ForeignKey, wanted: ForeignKey) -> str:
    """As SQL, for the events that the models name."""
    clauses = [f"ON DELETE {key.on_delete}"] * bool(wanted.on_delete)
    return " ".join(clauses + [f"ON UPDATE {key.on_update}"] * bool(wanted.on_update))


def _pairs(key: ForeignKey, parent: Table, schema: Schema) -> set[tuple[str, str]]:
    theirs = key.parent_columns or parent.primary_key
    return set(zip(schema.all_folded(key.columns), schema.all_folded(theirs), strict=False))

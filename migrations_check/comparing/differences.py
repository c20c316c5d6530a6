"""Where a schema falls short of the models. What it has beyond them is no fault, unless it stops an insert."""

from collections.abc import Iterator

from migrations_check.comparing.column_types import fit_of
from migrations_check.comparing.facts import Fact, Part, Schema
from policies.model.database.drift import Drift
from policies.model.database.schema import Column, ForeignKey, Index, Table


def differences(wanted: Table, models: Schema, schema: Schema) -> Iterator[Drift]:
    actual = schema.table(wanted.name)
    if not actual:
        yield Drift("table", wanted.name, at=wanted.at)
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
            yield from _of_index(index, actual, schema)
    for key in models.keys_of(wanted):
        if absent.isdisjoint(key.columns) and not _has_key(key, actual, models, schema):
            parent = schema.table(key.parent)
            name = parent.name if parent else key.parent
            yield Drift(
                "key", actual.name, key.columns, key.name, parent=name, parent_columns=key.parent_columns, at=key.at
            )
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
    part: Part = "primary" if wanted.is_primary else "unique" if wanted.is_unique else "index"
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


def _has_key(wanted: ForeignKey, table: Table, models: Schema, schema: Schema) -> bool:
    """Also true for one that no constraint could enforce, or whose parent is reported as missing."""
    parent = schema.table(wanted.parent)
    if not parent:
        return bool(models.table(wanted.parent)) or bool(schema.holds(table.name, _key_fact(wanted, schema)))
    if parent.kind in ("view", "foreign") or not all(schema.column(parent, name) for name in wanted.parent_columns):
        return True
    pairs = _pairs(wanted, parent, schema)
    return any(
        schema.table(key.parent) is parent and _pairs(key, parent, schema) == pairs for key in schema.keys_of(table)
    )


def _key_fact(key: ForeignKey, schema: Schema) -> Fact:
    return Fact("key", schema.all_folded(key.columns))


def _pairs(key: ForeignKey, parent: Table, schema: Schema) -> set[tuple[str, str]]:
    theirs = key.parent_columns or parent.primary_key
    return set(zip(schema.all_folded(key.columns), schema.all_folded(theirs), strict=False))

"""Which foreign keys a database must satisfy, and whether each fits the tables that it names."""

from collections.abc import Collection

from migrations_check.inspection import Inspection
from policies.model.database.orphans import BrokenKey, Link, link_of
from policies.model.database.schema import Catalog, ForeignKey, Table, TableName
from policies.model.spec import LogicalKey


def keys_of(inspection: Inspection) -> list[ForeignKey]:
    """The catalog's, then those that only the models or gate.yaml declare, with their names resolved."""
    return [key for key in declared_keys(inspection) if key.origin == "catalog" or fits(inspection.catalog, key)]


def declared_keys(inspection: Inspection) -> list[ForeignKey]:
    """Also those of gate.yaml that name what is not there. A key that is declared twice comes once."""
    catalog, expected = inspection.catalog, inspection.expected
    of_models = (resolved(catalog, key) for key in (expected.models.keys if expected.models else ()))
    keys = [
        *(resolved(catalog, key) for key in catalog.keys),
        *(key._replace(origin="models") for key in of_models if fits(catalog, key)),  # the rest is drift
        *(resolved(catalog, _foreign_key(catalog, key)) for key in expected.spec.keys),
    ]
    distinct: dict[Link, ForeignKey] = {}
    for key in keys:
        kept = distinct.setdefault(link_of(key), key)
        if key.origin == "catalog" and _strength(key) > _strength(kept):
            distinct[link_of(key)] = key
    return [
        key
        for key in distinct.values()
        if inspection.covers(key.child)
        # A partitioned table's key counts its partitions' rows already.
        and not any(link_of(key._replace(child=whole)) in distinct for whole in catalog.wholes_of(key.child))
    ]


def resolved(catalog: Catalog, key: ForeignKey) -> ForeignKey:
    """With the catalog's spelling of each name that it has."""
    child, columns = _spelt(catalog, key.child, key.columns)
    parent, parent_columns = _spelt(catalog, key.parent, key.parent_columns)
    if not parent_columns and (table := catalog.table(parent)):
        parent_columns = table.primary_key
    return key._replace(child=child, columns=columns, parent=parent, parent_columns=parent_columns)


def misfit(key: ForeignKey, child: Table, parent: Table) -> BrokenKey | None:
    for table, columns in ((child, key.columns), (parent, key.parent_columns)):
        if lacking := [column for column in columns if column not in table.columns]:
            near = tuple(table.columns) if key.origin == "gate.yaml" else ()
            return BrokenKey(key, "no_column", table.name, lacking[0], near)
    if len(key.columns) != len(key.parent_columns):
        return BrokenKey(key, "other_width" if key.parent_columns else "no_primary_key", parent.name)
    return None


def without_table(catalog: Catalog, key: ForeignKey, table: TableName) -> BrokenKey:
    if key.origin != "gate.yaml":
        return BrokenKey(key, "no_table", table)
    names = (name.name if name.schema == catalog.default_schema else str(name) for name in catalog.tables)
    return BrokenKey(key, "no_table", table, candidates=tuple(names))


def is_unique(table: Table, columns: Collection[str]) -> bool:
    """Whether an index has exactly these columns, and admits each value once."""
    return any(
        index.is_unique and index.is_valid and not index.is_partial and sorted(index.columns) == sorted(columns)
        for index in table.indexes
    )


def fits(catalog: Catalog, key: ForeignKey) -> bool:
    child, parent = catalog.table(key.child), catalog.table(key.parent)
    return bool(child and parent and not misfit(key, child, parent))


def _strength(key: ForeignKey) -> tuple[bool, bool]:
    return key.is_match_full, key.is_validated


def _foreign_key(catalog: Catalog, key: LogicalKey) -> ForeignKey:
    def named(text: str) -> TableName:
        schema, dot, name = text.partition(".")
        return TableName(name, schema) if dot and not catalog.table(TableName(text)) else TableName(text)

    sides = named(key.table), key.columns, named(key.parent), key.parent_columns
    return ForeignKey("", *sides, origin="gate.yaml", at=key.at)


def _spelt(catalog: Catalog, name: TableName, columns: tuple[str, ...]) -> tuple[TableName, tuple[str, ...]]:
    if not (table := catalog.table(name)):
        return catalog.resolve(name), columns
    return table.name, tuple(found.name if (found := table.column(one)) else one for one in columns)

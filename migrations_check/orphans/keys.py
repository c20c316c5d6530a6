"""Which foreign keys a database must satisfy."""

from migrations_check.inspection import Inspection
from policies.model.database.schema import Catalog, ForeignKey, TableName


def keys_of(inspection: Inspection) -> list[ForeignKey]:
    """The catalog's, then those that only the models or gate.yaml declare, with their names resolved."""
    catalog, expected = inspection.catalog, inspection.expected
    keys = [resolved(catalog, key) for key in catalog.keys]
    known = {key[1:5] for key in keys}
    logical = [
        ForeignKey(
            "", _name(one.table), one.columns, _name(one.parent), one.parent_columns, origin="gate.yaml", at=one.at
        )
        for one in expected.spec.keys
    ]
    for key in (resolved(catalog, key) for key in (*(expected.models.keys if expected.models else ()), *logical)):
        if key[1:5] not in known and catalog.table(key.child) and catalog.table(key.parent):
            known.add(key[1:5])
            keys.append(key)
    return [key for key in keys if inspection.covers(key.child)]


def resolved(catalog: Catalog, key: ForeignKey) -> ForeignKey:
    parent = catalog.table(key.parent)
    columns = key.parent_columns or (parent.primary_key if parent else ())
    return key._replace(child=catalog.resolve(key.child), parent=catalog.resolve(key.parent), parent_columns=columns)


def _name(text: str) -> TableName:
    schema, _, name = text.rpartition(".")
    return TableName(name, schema)

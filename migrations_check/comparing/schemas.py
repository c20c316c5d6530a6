"""The two sides of a comparison."""

from migrations_check.comparing.facts import Schema
from migrations_check.inspection import Inspection


def real_schema(inspection: Inspection) -> Schema:
    """MySQL's catalog holds one database, so any other that the models name is read here."""
    catalog, database, models = inspection.catalog, inspection.database, inspection.expected.models
    dialect = database.address.dialect
    if dialect == "mysql" and models and not inspection.tenant:
        others = {name.schema for name in models.tables} - {"", catalog.default_schema}
        former = database.tenant
        for other in map(database.catalog, sorted(others.intersection(database.schemas() if others else ()))):
            catalog = catalog._replace(tables={**other.tables, **catalog.tables}, keys=(*catalog.keys, *other.keys))
        database.tenant = former
    return Schema(catalog, dialect, is_of_tenant=bool(inspection.tenant))


def declared_schema(inspection: Inspection) -> Schema | None:
    models, default = inspection.expected.models, inspection.catalog.default_schema
    return Schema(models._replace(default_schema=default), inspection.database.address.dialect) if models else None

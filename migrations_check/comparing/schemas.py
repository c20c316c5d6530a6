"""The two sides of a comparison."""

from migrations_check.comparing.facts import Schema
from migrations_check.inspection import Inspection


def real_schema(inspection: Inspection) -> Schema:
    return Schema(inspection.catalog, inspection.database.address.dialect, is_of_tenant=bool(inspection.tenant))


def declared_schema(inspection: Inspection) -> Schema | None:
    models, default = inspection.expected.models, inspection.catalog.default_schema
    return Schema(models._replace(default_schema=default), inspection.database.address.dialect) if models else None

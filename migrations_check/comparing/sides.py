"""The two sides of a comparison."""

from migrations_check.comparing.facts import Schema
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection


def real_schema(inspection: Inspection) -> Schema:
    catalog = inspection.catalog
    return Schema(catalog, inspection.database.address.dialect, bool(catalog.by_lower_case), bool(inspection.tenant))


def declared_schema(inspection: Inspection) -> Schema | None:
    models, catalog = inspection.expected.models, inspection.catalog
    if not models:
        return None
    models = models._replace(default_schema=catalog.default_schema)
    return Schema(models, inspection.database.address.dialect, bool(catalog.by_lower_case))


def require_full_sight(inspection: Inspection) -> None:
    """Before something is called missing: MySQL's catalog leaves out whatever the user has no grant on."""
    database, schema = inspection.database, inspection.catalog.default_schema
    if database.address.dialect == "mysql":
        from migrations_check.dialects.mysql.catalog import sees_all_of

        if not schema:
            raise CannotAsk("the URL names no database", "missing")
        if not sees_all_of(database, schema):
            raise CannotAsk(
                f"what seems missing may be hidden from this user; grant SELECT on all of `{schema}`", "hidden"
            )

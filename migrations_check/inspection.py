"""What the checks of one database share."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from migrations_check.database import Database
from policies.model.database.migration import History
from policies.model.database.schema import Catalog, Table, TableName
from policies.model.spec import DatabaseSpec

RECORD_TABLE = "infragate_unsettled"  # the gate's own, which no check is about


class Expected(NamedTuple):
    """What the repository says. All of it is optional."""

    spec: DatabaseSpec = DatabaseSpec()
    history: History | None = None  # with the version table that env.py really gives
    models: Catalog | None = None
    schema: str = ""  # the default one, where env.py sets the search path
    later_schemas: tuple[str, ...] = ()  # the rest of that path

    def without_assertions(self) -> "Expected":
        return self._replace(spec=self.spec._replace(assertions=()))

    @property
    def schemas(self) -> set[str]:
        """Those that it names outright."""
        tables = [*(self.models.tables if self.models else ()), *([self.history.version_table] if self.history else ())]
        written = (name for key in self.spec.keys for name in (key.table, key.parent))
        return {table.schema for table in tables} | {name.partition(".")[0] for name in written if "." in name}


class Inspection(NamedTuple):
    database: Database
    catalog: Catalog
    expected: Expected = Expected()
    tenant: str = ""  # only this schema's tables are checked

    def covers(self, table: TableName) -> bool:
        return not self.tenant or self.catalog.resolve(table).schema == self.tenant

    def tables(self) -> list[Table]:
        """Those that it covers."""
        return [table for table in self.catalog.tables.values() if self.covers(table.name)]

    def schemas(self) -> list[str]:
        return [self.tenant] if self.tenant else sorted({table.schema for table in self.catalog.tables})


def inspection_of(database: Database, expected: Expected, tenant: str = "") -> Inspection:
    """With the catalog as it is now."""
    catalog = database.catalog(tenant or expected.schema, expected.schemas, is_alone=bool(tenant))
    if expected.later_schemas and not tenant:
        catalog = catalog._replace(later_schemas=expected.later_schemas)
    tables = {name: table for name, table in catalog.tables.items() if name.name != RECORD_TABLE}
    return Inspection(database, catalog._replace(tables=tables), expected, tenant)


class Check(NamedTuple):
    """The unit of sharding, of progress and of failure. Planning one asks for no rows."""

    name: str  # unique in its database and the same in every run, as `the foreign keys of public.orders`
    run: Callable[[], Iterable[object]]  # gives observations, and a `Gap` for what it left; may raise `CannotAsk`
    counts: Mapping[str, int] = {}  # for the report's `checked`, as {"foreign keys": 3}

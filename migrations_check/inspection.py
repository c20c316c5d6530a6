"""What the checks of one database share."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from migrations_check.database import Database
from policies.model.database.migration import History
from policies.model.database.schema import Catalog, TableName
from policies.model.spec import DatabaseSpec


class Expected(NamedTuple):
    """What the repository says. All of it is optional."""

    spec: DatabaseSpec = DatabaseSpec()
    history: History | None = None  # with the version table that env.py really gives
    models: Catalog | None = None
    schema: str = ""  # the default one, where env.py sets the search path


class Inspection(NamedTuple):
    database: Database
    catalog: Catalog
    expected: Expected = Expected()
    tenant: str = ""  # only this schema's tables are checked

    def covers(self, table: TableName) -> bool:
        return not self.tenant or self.catalog.resolve(table).schema == self.tenant


class Check(NamedTuple):
    """The unit of sharding, of progress and of failure. Planning one asks for no rows."""

    name: str  # unique in its database and the same in every run, as `the foreign keys of public.orders`
    run: Callable[[], Iterable[object]]  # gives observations, and a `Gap` for what it left; may raise `CannotAsk`
    counts: Mapping[str, int] = {}  # for the report's `checked`, as {"foreign keys": 3}

"""A way in which a database's schema falls short of the models."""

from typing import Literal, NamedTuple

from policies.model.database.schema import TableName
from policies.model.source import Location

Kind = Literal[
    "table",  # this and the next six are missing from the database
    "column",
    "primary",
    "unique",
    "key",
    "check",
    "index",
    "labels",  # of an enum
    "required",  # a NOT NULL column with no default, which the models do not know
    "default",  # the models leave the value to the server, which has none to give
    "nullable",  # in the database, though not in the models
    "not null",  # in the database, though not in the models
    "type",  # it cannot hold all that the models' type can
]


class Drift(NamedTuple):
    kind: Kind
    table: TableName
    columns: tuple[str, ...] = ()
    name: str = ""  # of the constraint or index
    wanted: str = ""  # the models' type, default or condition
    actual: str = ""  # the database's type, or its primary key
    labels: tuple[str, ...] = ()
    parent: TableName | None = None
    parent_columns: tuple[str, ...] = ()
    is_partial: bool = False
    sql: str = ""  # mends it, where one statement can
    at: Location | None = None  # in the models

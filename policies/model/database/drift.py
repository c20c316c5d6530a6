"""A way in which a database's schema falls short of the models."""

from typing import Literal, NamedTuple

from policies.model.database.schema import TableName
from policies.model.source import Location

Kind = Literal[
    "table",  # this and the next eight are missing from the database
    "column",
    "primary",
    "unique",
    "key",
    "exclusion",
    "sequence",
    "check",
    "index",
    "unmade",  # a table that is missing, and that the project's code creates as it starts
    "labels",  # of an enum
    "required",  # a NOT NULL column with no default, which the models do not know
    "default",  # the models leave the value to the server, which has none to give
    "nullable",  # in the database, though not in the models
    "not null",  # in the database, though not in the models
    "type",  # it cannot hold all that the models' type can
    "action",  # a key's ON DELETE or ON UPDATE is not the one that the models name
]
_GRAVE = ("table", "column", "primary", "unique", "key", "exclusion", "sequence", "labels", "required")


class Drift(NamedTuple):
    kind: Kind
    table: TableName
    columns: tuple[str, ...] = ()
    name: str = ""  # of the constraint or index
    wanted: str = ""  # the models' type, default, condition or action
    actual: str = ""  # the database's type, action or primary key
    labels: tuple[str, ...] = ()
    parent: TableName | None = None  # or the sequence
    parent_columns: tuple[str, ...] = ()
    is_partial: bool = False
    sql: str = ""  # mends it, where one statement can
    at: Location | None = None  # in the models
    is_ahead: bool = False  # a revision that this code does not know may have meant it

    @property
    def is_grave(self) -> bool:
        if self.is_ahead:  # code that is rolled back needs what it reads, and may never insert there
            return self.kind in ("table", "column")
        return self.kind in _GRAVE and not (self.kind == "primary" and self.actual)

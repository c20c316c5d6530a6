"""Tables and keys, as a database's catalog has them or as the models declare them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from policies.model.source import Location

Dialect = Literal["postgresql", "mysql", "sqlite"]  # MariaDB counts as `mysql`


class TableName(NamedTuple):
    name: str
    schema: str = ""  # empty where none is written; a catalog's own names always have one

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


class Column(NamedTuple):
    name: str
    type: str = ""  # as its dialect spells it
    is_nullable: bool = True
    default: str | None = None  # the server's, as SQL
    is_automatic: bool = False  # a sequence, an identity or AUTO_INCREMENT numbers it
    is_computed: bool = False
    collation: str = ""
    labels: tuple[str, ...] = ()  # of an enum
    at: Location | None = None  # where the models declare it


class Index(NamedTuple):
    """Also a primary key or a unique constraint."""

    name: str
    columns: tuple[str, ...]  # an expression stands as an empty name
    is_unique: bool = False
    is_primary: bool = False
    is_partial: bool = False
    is_valid: bool = True
    at: Location | None = None  # where the models declare it


class CheckConstraint(NamedTuple):
    name: str
    condition: str  # SQL
    is_validated: bool = True


class Table(NamedTuple):
    name: TableName
    columns: Mapping[str, Column] = {}
    indexes: tuple[Index, ...] = ()
    checks: tuple[CheckConstraint, ...] = ()
    kind: Literal["table", "partitioned", "view", "foreign"] = "table"
    partition_of: TableName | None = None
    estimated_rows: int | None = None  # for choosing a plan, never for a verdict
    at: Location | None = None  # where the models declare it

    @property
    def primary_key(self) -> tuple[str, ...]:
        return next((index.columns for index in self.indexes if index.is_primary), ())


class ForeignKey(NamedTuple):
    name: str  # may be empty
    child: TableName
    columns: tuple[str, ...]
    parent: TableName
    parent_columns: tuple[str, ...]  # empty for the parent's primary key
    is_match_full: bool = False
    is_validated: bool = True
    origin: Literal["catalog", "models", "gate.yaml", "migration"] = "catalog"
    at: Location | None = None  # where a file declares it
    on_delete: str = ""  # in upper case, as `CASCADE`
    on_update: str = ""


class Catalog(NamedTuple):
    tables: Mapping[TableName, Table] = {}
    keys: tuple[ForeignKey, ...] = ()
    default_schema: str = ""  # of a name that is written with none

    def resolve(self, name: TableName) -> TableName:
        return name if name.schema else name._replace(schema=self.default_schema)

    def table(self, name: TableName) -> Table | None:
        return self.tables.get(self.resolve(name))

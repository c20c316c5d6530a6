"""Tables and keys, as a database's catalog has them or as the models declare them."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from policies.model.source import Location

Dialect = Literal["postgresql", "mysql", "sqlite"]  # MariaDB counts as `mysql`


class TableName(NamedTuple):
    name: str
    schema: str = ""  # empty where none is written; a catalog's own names always have one

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name

    def lower(self) -> "TableName":
        return TableName(self.name.lower(), self.schema.lower())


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
    is_ignored: bool = False  # in the models: env.py leaves it out of comparisons
    sequence: TableName | None = None  # in the models: the one that their inserts call


class Index(NamedTuple):
    """Also a primary key or a unique constraint."""

    name: str
    columns: tuple[str, ...]  # an expression stands as an empty name
    is_unique: bool = False
    is_primary: bool = False
    is_partial: bool = False
    is_valid: bool = True
    at: Location | None = None  # where the models declare it
    is_exclusion: bool = False  # in the models: PostgreSQL's EXCLUDE
    is_deferrable: bool = False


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
    ignores_case: bool = False  # of its columns' names, as in MySQL and SQLite
    is_made_on_load: bool = False  # in the models: the project's code creates it as it starts, as by `create_all`

    def column(self, name: str) -> Column | None:
        """The one that the server would take for `name`."""
        if name in self.columns or not self.ignores_case:
            return self.columns.get(name)
        return next((column for column in self.columns.values() if column.name.lower() == name.lower()), None)

    @property
    def holds_rows(self) -> bool:
        """In this database: itself, or in its partitions."""
        return self.kind in ("table", "partitioned")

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
    later_schemas: tuple[str, ...] = ()  # the rest of the search path
    by_lower_case: Mapping[TableName, TableName] = {}  # empty where the case of a table's name matters

    def resolve(self, name: TableName) -> TableName:
        """As the catalog spells the table that the server would take; in the default schema if there is none."""
        schemas = (name.schema,) if name.schema else (self.default_schema, *self.later_schemas)
        for candidate in (TableName(name.name, schema) for schema in schemas):
            if candidate in self.tables:
                return candidate
            if self.by_lower_case and (found := self.by_lower_case.get(candidate.lower())):
                return found
        return TableName(name.name, schemas[0])

    def table(self, name: TableName) -> Table | None:
        return self.tables.get(self.resolve(name))

    def wholes_of(self, name: TableName) -> Iterator[TableName]:
        """The partitioned tables that hold this one's rows, from the nearest."""
        while (table := self.table(name)) and table.partition_of:
            yield (name := table.partition_of)

    def whole_tables(self) -> list[TableName]:
        """Each row is in exactly one of these: a partition counts with its parent."""
        return [table.name for table in self.tables.values() if table.holds_rows and not table.partition_of]

"""The catalog of MySQL and MariaDB. A schema is a database."""

from collections import defaultdict
from itertools import groupby

from migrations_check.database import Database
from policies.model.database.schema import Catalog, Column, ForeignKey, Index, Table, TableName

_SYSTEM = {"information_schema", "mysql", "performance_schema", "sys"}
_TABLES = "SELECT table_name, table_type, table_rows FROM information_schema.tables WHERE table_schema = %s"
_COLUMNS = """
SELECT table_name, column_name, column_type, is_nullable, column_default, extra, collation_name
FROM information_schema.columns WHERE table_schema = %s ORDER BY ordinal_position"""
_INDEXES = """
SELECT table_name, index_name, seq_in_index, column_name, non_unique
FROM information_schema.statistics WHERE table_schema = %s"""
_KEYS = """
SELECT table_name, constraint_name, ordinal_position, column_name,
  referenced_table_name, referenced_table_schema, referenced_column_name
FROM information_schema.key_column_usage WHERE table_schema = %s AND referenced_table_name IS NOT NULL"""


def read_schemas(database: Database) -> list[str]:
    return sorted(name for (name,) in database.rows("SHOW DATABASES") if name not in _SYSTEM)


def read_catalog(database: Database, default: str) -> Catalog:
    schemas = [default] if default else read_schemas(database)
    keys = [key for schema in schemas for key in _keys(database, schema)]
    tables = {table.name: table for schema in schemas for table in _tables(database, schema)}
    parents = {key.parent for key in keys}
    for schema in sorted({parent.schema for parent in parents}.difference(schemas)):
        tables |= {table.name: table for table in _tables(database, schema) if table.name in parents}
    return Catalog(tables, tuple(keys), default)


def _keys(database: Database, schema: str) -> list[ForeignKey]:
    keys = []
    for (table, name), group in groupby(sorted(database.rows(_KEYS, [schema])), lambda row: row[:2]):
        _, _, _, columns, parents, schemas, parent_columns = zip(*group, strict=True)
        parent = TableName(parents[0], schemas[0])
        keys.append(ForeignKey(name, TableName(table, schema), columns, parent, parent_columns))
    return keys


def _tables(database: Database, schema: str) -> list[Table]:
    columns: dict[str, dict[str, Column]] = defaultdict(dict)
    for table, name, kind, nullable, default, extra, collation in database.rows(_COLUMNS, [schema]):
        flags = "auto_increment" in extra, " GENERATED" in extra
        columns[table][name] = Column(name, kind, nullable == "YES", default, *flags, collation or "")
    indexes = defaultdict(list)
    for (table, name), group in groupby(sorted(database.rows(_INDEXES, [schema])), lambda row: row[:2]):
        parts = list(group)
        indexes[table].append(Index(name, tuple(p[3] or "" for p in parts), not parts[0][4], name == "PRIMARY"))
    return [
        Table(
            TableName(name, schema),
            columns[name],
            tuple(indexes[name]),
            kind="view" if kind == "VIEW" else "table",
            estimated_rows=estimate,
        )
        for name, kind, estimate in sorted(database.rows(_TABLES, [schema]))
        if kind != "SEQUENCE"
    ]

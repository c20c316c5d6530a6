"""The catalog of MySQL and MariaDB. A schema is a database."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from migrations_check.database import Database, Row
from migrations_check.errors import CannotAsk
from migrations_check.sql import text_literal, tokens_of
from policies.model.database.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table, TableName

_SYSTEM = {"information_schema", "mysql", "performance_schema", "sys", "mysql_innodb_cluster_metadata", "ndbinfo"}
# One schema a query: MariaDB opens every database's tables unless it is given one name to look up.
_TABLES = "SELECT table_name, table_type, table_rows FROM information_schema.tables WHERE table_schema = %s"
_COLUMNS = """
SELECT table_name, ordinal_position, column_name, column_type, is_nullable, column_default, extra, collation_name
FROM information_schema.columns WHERE table_schema = %s"""
_INDEXES = """
SELECT table_name, index_name, seq_in_index, column_name, non_unique, comment
FROM information_schema.statistics WHERE table_schema = %s"""
_KEYS = """
SELECT table_name, constraint_name, ordinal_position, column_name,
  referenced_table_name, referenced_table_schema, referenced_column_name
FROM information_schema.key_column_usage WHERE table_schema = %s AND referenced_table_name IS NOT NULL"""
_ACTIONS = """
SELECT table_name, constraint_name, delete_rule, update_rule, match_option
FROM information_schema.referential_constraints WHERE constraint_schema = %s"""
# Two queries, since MySQL's join of them grows with the square of the checks.
_CHECKS = """
SELECT table_name, constraint_name, enforced FROM information_schema.table_constraints
WHERE constraint_schema = %s AND constraint_type = 'CHECK'"""
_CLAUSES = "SELECT constraint_name, check_clause FROM information_schema.check_constraints WHERE constraint_schema = %s"
_MARIADB_CHECKS = """
SELECT table_name, constraint_name, check_clause, 'YES' FROM information_schema.check_constraints
WHERE constraint_schema = %s"""
NO_SUCH_NAME = "gate asks for nothing"


def read_schemas(database: Database) -> list[str]:
    return sorted(name for (name,) in database.rows("SHOW DATABASES") if name not in _SYSTEM)


def sees_all_of(database: Database, schema: str) -> bool:
    """Only who may read a whole database is told that a table is not in it. That holds for roles and patterns too."""
    try:
        database.rows(f"SELECT 1 FROM {database.name_of(TableName(NO_SUCH_NAME, schema))} LIMIT 0")
    except CannotAsk as error:
        if error.cause not in ("permission", "missing"):
            raise
        return error.cause == "missing"
    return True


def read_catalog(database: Database, also: Sequence[str], is_mariadb: bool) -> Catalog:
    ((current, ignores_case),) = database.rows("SELECT DATABASE(), @@lower_case_table_names")
    default = current if database.tenant or database.address.database else ""
    schemas = [default] if default else read_schemas(database)
    also = [name.lower() for name in also] if ignores_case == 1 else also
    keys = [key for schema in schemas for key in _keys(database, schema)]
    tables = {table.name: table for schema in schemas for table in _tables(database, schema, is_mariadb)}
    parents = {key.parent for key in keys}
    for schema in sorted({*also, *(parent.schema for parent in parents)}.difference(schemas)):
        found = _tables(database, schema, is_mariadb)
        tables |= {table.name: table for table in found if schema in also or table.name in parents}
    catalog = Catalog(tables, (), default, (), {name.lower(): name for name in tables} if ignores_case else {})
    keys = [key._replace(parent=catalog.resolve(key.parent)) for key in keys]
    tables |= _hidden_parents(database, (key for key in keys if key.parent not in tables))
    return catalog._replace(keys=tuple(keys))


def _hidden_parents(database: Database, keys: Iterable[ForeignKey]) -> dict[TableName, Table]:
    """A parent that the user may not see is not one that was dropped. To read it fails, and says why."""
    columns: dict[TableName, dict[str, Column]] = defaultdict(dict)
    for key in keys:
        columns[key.parent] |= {name: Column(name) for name in key.parent_columns}
    hidden = {schema for schema in {name.schema for name in columns} if not sees_all_of(database, schema)}
    return {name: Table(name, columns[name], ignores_case=True) for name in columns if name.schema in hidden}


def _keys(database: Database, schema: str) -> list[ForeignKey]:
    keys, actions = [], {row[:2]: row[2:] for row in database.rows(_ACTIONS, [schema])}
    for (table, name), group in groupby(sorted(database.rows(_KEYS, [schema])), lambda row: row[:2]):
        _, _, _, columns, parents, schemas, parent_columns = zip(*group, strict=True)
        parent = TableName(parents[0], schemas[0])
        on_delete, on_update, match = actions.get((table, name), ("", "", ""))  # MariaDB may hide them
        key = ForeignKey(name, TableName(table, schema), columns, parent, parent_columns, match == "FULL")
        keys.append(key._replace(on_delete=on_delete, on_update=on_update))
    return keys


def _tables(database: Database, schema: str, is_mariadb: bool) -> list[Table]:
    listed = sorted(database.rows(_TABLES, [schema]))  # first, so that no table is listed without its columns
    columns: dict[str, dict[str, Column]] = defaultdict(dict)
    for row in sorted(database.rows(_COLUMNS, [schema])):
        columns[row[0]][row[2]] = _column(row[2:], is_mariadb)
    indexes, checks = defaultdict(list), defaultdict(list)
    for (table, name), group in groupby(sorted(database.rows(_INDEXES, [schema])), lambda row: row[:2]):
        _, _, _, names, repeats, comments = zip(*group, strict=True)
        parts = tuple(name or "" for name in names)
        indexes[table].append(Index(name, parts, not repeats[0], name == "PRIMARY", is_valid=comments[0] != "disabled"))
    for table, name, condition, enforced in _check_rows(database, schema, is_mariadb):
        checks[table].append(CheckConstraint(name, condition, enforced == "YES"))
    return [
        Table(
            TableName(name, schema),
            columns[name],
            tuple(indexes[name]),
            tuple(checks[name]),
            "view" if kind.endswith("VIEW") else "table",
            estimated_rows=estimate,
            ignores_case=True,
        )
        for name, kind, estimate in listed
        if kind not in ("SEQUENCE", "TEMPORARY")
    ]


def _check_rows(database: Database, schema: str, is_mariadb: bool) -> list[Row]:
    if is_mariadb:
        return sorted(database.rows(_MARIADB_CHECKS, [schema]))
    if not database.rows("SELECT /*!80016 1 + */ 0")[0][0]:
        return []  # it parses a CHECK and forgets it
    checks = sorted(database.rows(_CHECKS, [schema]))
    clauses: dict[str, str] = dict(database.rows(_CLAUSES, [schema]))
    return [(table, name, _unescaped(clauses[name]), enforced) for table, name, enforced in checks if name in clauses]


def _unescaped(expression: str) -> str:
    """MySQL keeps an expression as if it stood in a string, and with a character for each of its bytes."""
    text = re.sub(r"\\(['\\])|\b_latin1(?=\\')", lambda found: found[1] or "", expression)
    return re.sub("[\x80-\xff]+", lambda found: _as_utf8(found[0]), text)


def _as_utf8(text: str) -> str:
    try:
        return text.encode("latin-1").decode()
    except UnicodeDecodeError:  # a client wrote it in Latin-1
        return text


def _column(row: Row, is_mariadb: bool) -> Column:
    name, kind, nullable, default, extra, collation = (one.decode() if isinstance(one, bytes) else one for one in row)
    if is_mariadb or default is None:
        default = None if default == "NULL" else default
    elif "DEFAULT_GENERATED" in extra or kind.startswith("bit"):
        default = _unescaped(default)
    elif collation or not default.lstrip("-").replace(".", "").isdigit():  # MySQL gives the value, and not its SQL
        default = text_literal(default, "mysql")
    is_automatic = "auto_increment" in extra or (default or "").startswith("nextval(")
    is_computed = any(word in extra for word in ("VIRTUAL", "STORED", "ROW START", "ROW END"))
    tokens = tokens_of(kind, "mysql") if kind.startswith("enum(") else ()
    labels = tuple(token.unquoted.replace("\\\\", "\\") for token in tokens if token.kind == "string")
    return Column(name, kind, nullable == "YES", default, is_automatic, is_computed, collation or "", labels)

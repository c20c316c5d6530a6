"""SQLite's catalog. Its one schema is `main`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from migrations_check.database import Database, Row
from migrations_check.dialects.sqlite.definition import Definition, read_definition
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, Column, ForeignKey, Index, Table, TableName

_IS_USERS = r"m.name NOT LIKE 'sqlite\_%' ESCAPE '\'"
_TABLES = f"""
SELECT name, type, coalesce(rootpage, 0), sql FROM sqlite_master m WHERE type IN ('table', 'view') AND {_IS_USERS}"""
# A view may be broken, and a virtual table may lack its module. Either would fail a query over all tables.
_STORED = f"(SELECT name FROM sqlite_master m WHERE type = 'table' AND rootpage > 0 AND {_IS_USERS} LIMIT -1) m"
_OF_COLUMNS = 'c.name, c.type, c."notnull", c.dflt_value, c.pk, c.hidden'
_COLUMNS = f"SELECT m.name, {_OF_COLUMNS} FROM {_STORED}, pragma_table_xinfo(m.name) c"
_INDEXES = f"""
SELECT m.name, l.name, l."unique", l.origin, l.partial, i.seqno, i.name
FROM {_STORED}, pragma_index_list(m.name) l, pragma_index_info(l.name) i"""
_KEYS = f"""
SELECT m.name, -k.id, k."table", k.on_delete, k.on_update, k.seq, k."from", k."to"
FROM {_STORED}, pragma_foreign_key_list(m.name) k"""


def read_catalog(database: Database) -> Catalog:
    with database.snapshot():
        listed = sorted(database.rows(_TABLES))
        columns, indexes, key_rows = (_by_table(database.rows(query)) for query in (_COLUMNS, _INDEXES, _KEYS))
    tables = {}
    keys: list[ForeignKey] = []
    for text, kind, is_stored, sql in listed:
        name = TableName(text, "main")
        if is_stored:
            definition = read_definition(sql)
            tables[name] = _table(name, columns[text], indexes[text], definition)
            keys += _keys(name, key_rows[text], definition)
        else:
            table = _table(name, _columns_if_known(database, text), [], read_definition(""))
            tables[name] = table._replace(kind="view" if kind == "view" else "foreign")
    catalog = Catalog(tables, (), "main", (), {name.lower(): name for name in tables})
    return catalog._replace(keys=tuple(_respelt(key, catalog) for key in keys))


def _by_table(rows: list[Row]) -> dict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row[0]].append(row[1:])
    return grouped


def _columns_if_known(database: Database, table: str) -> list[Row]:
    try:
        return database.rows(f"SELECT {_OF_COLUMNS} FROM pragma_table_xinfo(?) c WHERE c.hidden <> 1", [table])
    except CannotAsk as error:
        if error.cause not in ("missing", "other"):
            raise
        return []


def _table(name: TableName, column_rows: list[Row], index_rows: list[Row], definition: Definition) -> Table:
    primary = tuple(row[0] for row in sorted(column_rows, key=lambda row: row[4]) if row[4])
    is_rowid = all(row[2] != "pk" for row in index_rows)  # every other primary key has an index
    columns = {}
    for column, kind, is_required, default, place_in_key, hidden in column_rows:
        is_automatic = is_rowid and place_in_key > 0
        is_nullable, collation = not (is_required or is_automatic), definition.collations.get(column.lower(), "")
        columns[column] = Column(column, kind, is_nullable, default, is_automatic, hidden > 1, collation)
    indexes = [Index("", primary, is_unique=True, is_primary=True)] if primary else []
    for (index, is_unique, origin, is_partial), parts in groupby(sorted(index_rows), lambda row: row[:4]):
        if origin != "pk":
            names = tuple(part[5] or "" for part in parts)
            indexes.append(Index(index, names, bool(is_unique), is_partial=bool(is_partial)))
    return Table(name, columns, tuple(indexes), tuple(definition.checks), ignores_case=True)


def _keys(table: TableName, rows: list[Row], definition: Definition) -> Iterator[ForeignKey]:
    """SQLite numbers them from the last in the text."""
    names = iter(definition.key_names)
    for (_, parent, on_delete, on_update), parts in groupby(sorted(rows), lambda row: row[:4]):
        own, theirs = zip(*(part[5:] for part in parts), strict=True)
        key = ForeignKey(next(names, ""), table, own, TableName(parent, "main"), tuple(filter(None, theirs)))
        yield key._replace(on_delete=on_delete, on_update=on_update)


def _respelt(key: ForeignKey, catalog: Catalog) -> ForeignKey:
    """A key names its parent in whatever case its author chose."""
    if not (parent := catalog.table(key.parent)):
        return key
    columns = tuple((parent.column(name) or Column(name)).name for name in key.parent_columns)
    return key._replace(parent=parent.name, parent_columns=columns)

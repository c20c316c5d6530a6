"""SQLite's catalog. Its one schema is `main`."""

from itertools import groupby

from migrations_check.database import Database
from policies.model.database.schema import Catalog, Column, ForeignKey, Index, Table, TableName

_TABLES = r"""
SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\_%' ESCAPE '\'
ORDER BY name"""
_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?)'
_INDEXES = """
SELECT l.name, l."unique", l.origin, l.partial, i.name FROM pragma_index_list(?) l, pragma_index_info(l.name) i
ORDER BY l.name, i.seqno"""
_KEYS = 'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id DESC, seq'


def read_catalog(database: Database) -> Catalog:
    tables, keys = {}, []
    with database.snapshot():
        for text, kind in database.rows(_TABLES):
            name, rows = TableName(text, "main"), database.rows(_COLUMNS, [text])
            primary = tuple(row[0] for row in sorted(rows, key=lambda row: row[4]) if row[4])
            columns = {
                c: Column(c, t, not required, default, primary == (c,) and t.upper() == "INTEGER", hidden > 1)
                for c, t, required, default, _, hidden in rows
            }
            indexes = [Index("", primary, True, True)] if primary else []
            for (index, unique, origin, partial), parts in groupby(database.rows(_INDEXES, [text]), lambda r: r[:4]):
                if origin != "pk":
                    indexes.append(Index(index, tuple(p[4] or "" for p in parts), bool(unique), False, bool(partial)))
            tables[name] = Table(name, columns, tuple(indexes), kind=kind)
            for (_, parent), parts in groupby(database.rows(_KEYS, [text]), lambda row: row[:2]):
                _, _, own, theirs = zip(*parts, strict=True)
                keys.append(ForeignKey("", name, own, TableName(parent, "main"), tuple(filter(None, theirs))))
    return Catalog(tables, tuple(keys), "main")

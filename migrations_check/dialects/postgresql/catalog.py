"""PostgreSQL's catalog, from pg_catalog: information_schema hides keys from a role that only reads."""

from collections import defaultdict

from migrations_check.database import Database
from policies.model.database.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table, TableName

_KINDS = {"r": "table", "p": "partitioned", "v": "view", "m": "view", "f": "foreign"}
_IS_USERS = """n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"""
_SCHEMAS = f"SELECT n.nspname FROM pg_namespace n WHERE {_IS_USERS} ORDER BY 1"
_TABLES = f"""
SELECT c.oid, n.nspname, c.relname, c.relkind, c.reltuples, i.inhparent
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND {_IS_USERS} ORDER BY 2, 3"""
_COLUMNS = """
SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
  pg_get_expr(d.adbin, 0), a.attidentity <> '', a.attgenerated <> '', coalesce(l.collname, '')
FROM pg_attribute a LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated = ''
LEFT JOIN pg_collation l ON l.oid = a.attcollation AND l.collname <> 'default'
WHERE a.attrelid = ANY(%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY 1, 2"""
_INDEXES = """
SELECT i.indrelid, c.relname, (i.indkey::int2[])[0:i.indnkeyatts - 1], i.indisunique, i.indisprimary,
  i.indpred IS NOT NULL, i.indisvalid
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid WHERE i.indrelid = ANY(%s::oid[]) ORDER BY 2"""
_CONSTRAINTS = """
SELECT conrelid, conname, convalidated, CASE contype WHEN 'c' THEN pg_get_expr(conbin, conrelid) END,
  conkey, confrelid, confkey, confmatchtype = 'f'
FROM pg_constraint WHERE conrelid = ANY(%s::oid[]) AND (contype = 'c' OR contype = 'f' AND conparentid = 0)
ORDER BY 2"""


def read_schemas(database: Database) -> list[str]:
    return [name for (name,) in database.rows(_SCHEMAS)]


def read_catalog(database: Database, schema: str) -> Catalog:
    with database.snapshot():
        default = schema or database.rows("SELECT current_schema()")[0][0] or "public"
        relations = database.rows(_TABLES)
        names = {oid: TableName(name, namespace) for oid, namespace, name, *_ in relations}
        oids = ["{" + ",".join(map(str, names)) + "}"]
        column_rows, index_rows, constraint_rows = (database.rows(q, oids) for q in (_COLUMNS, _INDEXES, _CONSTRAINTS))
    columns: dict[int, dict[str, Column]] = defaultdict(dict)
    column_names = {}
    for oid, number, name, kind, is_nullable, value, is_identity, is_computed, collation in column_rows:
        is_automatic = is_identity or (value or "").startswith("nextval(")
        columns[oid][name] = Column(name, kind, is_nullable, value, is_automatic, is_computed, collation)
        column_names[oid, number] = name

    def named(oid: int, numbers: list[int]) -> tuple[str, ...]:
        return tuple(column_names.get((oid, number), "") for number in numbers)

    indexes, checks, keys = defaultdict(list), defaultdict(list), []
    for oid, name, numbers, *flags in index_rows:
        indexes[oid].append(Index(name, named(oid, numbers), *flags))
    for oid, name, is_validated, condition, numbers, parent, parent_numbers, is_full in constraint_rows:
        if not parent:
            checks[oid].append(CheckConstraint(name, condition, is_validated))
        elif parent in names:
            sides = names[oid], named(oid, numbers), names[parent], named(parent, parent_numbers)
            keys.append(ForeignKey(name, *sides, is_full, is_validated))
    tables = {
        names[oid]: Table(
            names[oid],
            columns[oid],
            tuple(indexes[oid]),
            tuple(checks[oid]),
            _KINDS[kind],  # type: ignore[arg-type]
            names.get(parent),
            int(estimate) if estimate >= 0 else None,
        )
        for oid, _, _, kind, estimate, parent in relations
    }
    return Catalog(tables, tuple(keys), default)

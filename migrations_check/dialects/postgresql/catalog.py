"""PostgreSQL's catalog, from pg_catalog: information_schema hides keys from a role that only reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from policies.model.database.schema import Catalog, CheckConstraint, Column, ForeignKey, Index, Table, TableName

_KINDS: Mapping[str, Any] = {"r": "table", "p": "partitioned", "v": "view", "m": "view", "f": "foreign"}
_ACTIONS = {"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
_IS_USERS = "n.nspname !~ '^(pg_|_timescaledb_)' AND n.nspname <> 'information_schema'"
_NO_EXTENSION = "NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = ('{}'::regclass, {}, 'e'))"
_SCHEMAS = f"""
SELECT n.nspname FROM pg_namespace n WHERE {_IS_USERS} AND {_NO_EXTENSION.format("pg_namespace", "n.oid")} ORDER BY 1"""
_SEARCH_PATH = "SELECT current_schemas(false)::text[], EXISTS (SELECT FROM pg_namespace WHERE nspname = %s)"
# pg_class has no index by schema. pg_depend has, so a tenant costs the same however many others there are.
IN_SCHEMAS = """
SELECT d.objid FROM pg_depend d WHERE d.refclassid = 'pg_namespace'::regclass AND d.classid = 'pg_class'::regclass
  AND d.refobjid = ANY(ARRAY(SELECT oid FROM pg_namespace WHERE nspname = ANY(%s::name[])))"""
# A TimescaleDB hypertable keeps its rows in tables that inherit, and is as good as partitioned.
_TABLES = """
SELECT c.oid, n.nspname, c.relname, greatest(c.reltuples, nullif(pg_stat_get_live_tuples(c.oid), 0)), c.relpages,
  CASE WHEN c.relhassubclass AND EXISTS (
    SELECT FROM pg_inherits i JOIN pg_class k ON k.oid = i.inhrelid
    WHERE i.inhparent = c.oid AND k.relnamespace = to_regnamespace('_timescaledb_internal')
  ) THEN 'p' ELSE c.relkind END,
  CASE WHEN c.relispartition THEN (
    SELECT ARRAY[p.relname, s.nspname]::text[] FROM pg_inherits i JOIN pg_class p ON p.oid = i.inhparent
    JOIN pg_namespace s ON s.oid = p.relnamespace WHERE i.inhrelid = c.oid
  ) END
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND """
_USERS_TABLES = f"{_TABLES} {_IS_USERS} AND {_NO_EXTENSION.format('pg_class', 'c.oid')}"
_COLUMNS = """
SELECT a.attrelid, a.attnum, a.attname, format_type(a.atttypid, a.atttypmod), NOT a.attnotnull,
  CASE WHEN a.atthasdef AND a.attgenerated = '' THEN
    (SELECT pg_get_expr(adbin, 0) FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum)
    ELSE t.typdefault END,
  a.attidentity <> '', a.attgenerated <> '', coalesce(l.collname, ''),
  CASE WHEN t.typcategory IN ('E', 'A') THEN ARRAY(
    SELECT enumlabel::text FROM pg_enum WHERE enumtypid IN (t.oid, t.typbasetype, t.typelem) ORDER BY enumsortorder
  ) END
FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_collation l ON l.oid = a.attcollation AND l.collname <> 'default'
WHERE a.attrelid = ANY(%s::oid[]) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY 1, 2"""
_INDEXES = """
SELECT i.indrelid, (SELECT relname FROM pg_class WHERE oid = i.indexrelid), (i.indkey::int2[])[0:i.indnkeyatts - 1],
  i.indisunique, i.indisprimary, i.indpred IS NOT NULL, i.indisvalid, NOT i.indimmediate
FROM pg_index i WHERE i.indrelid = ANY(%s::oid[]) ORDER BY 2"""
# To print a condition takes the table's lock. One locked table must not cost the whole catalog.
# Since 18 a NOT NULL can be NOT VALID too, and then stands among the CHECKs.
_CONSTRAINTS = """
SELECT conrelid, conname, convalidated, conkey, confrelid, confkey, confmatchtype = 'f', confdeltype, confupdtype,
  CASE WHEN contype = 'c' AND conrelid NOT IN (
    SELECT relation FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
  ) THEN pg_get_expr(conbin, conrelid) END
FROM pg_constraint WHERE conrelid = ANY(%s::oid[])
  AND (contype = 'c' OR contype = 'f' AND conparentid = 0 OR contype = 'n' AND NOT convalidated)
ORDER BY 2, 1"""


def read_schemas(database: Database) -> list[str]:
    return [name for (name,) in database.rows(_SCHEMAS)]


def read_catalog(database: Database, also: Sequence[str], is_alone: bool) -> Catalog:
    tenant = database.tenant
    with database.snapshot():
        ((path, has_tenant),) = database.rows(_SEARCH_PATH, [tenant])
        if is_alone and not has_tenant:  # one that env.py names may be its own to make
            raise CannotAsk(f"there is no schema `{tenant}`", "missing")
        if is_alone:
            narrowed = f"{_USERS_TABLES} AND c.oid = ANY(ARRAY({IN_SCHEMAS}))"
            relations = database.rows(narrowed, [[tenant, *path, *also]])
        else:
            relations = database.rows(_USERS_TABLES)
        constraints = database.rows(_CONSTRAINTS, _oids(row[0] for row in relations))
        if parents := {row[4] for row in constraints if row[4]}.difference(row[0] for row in relations):
            relations += database.rows(f"{_TABLES} c.oid = ANY(%s::oid[])", _oids(parents))
        oids = _oids(row[0] for row in relations)
        column_rows, index_rows = database.rows(_COLUMNS, oids), database.rows(_INDEXES, oids)
    tables, keys = _assembled(sorted(relations, key=lambda row: row[1:3]), column_rows, index_rows, constraints)
    default, *later = [tenant] if tenant else path or ["public"]
    return Catalog(tables, keys, default, tuple(later))


def _oids(oids: Iterable[int]) -> list[str]:
    return ["{" + ",".join(map(str, oids)) + "}"]


def _assembled(
    relations: list[Any], column_rows: list[Any], index_rows: list[Any], constraints: list[Any]
) -> tuple[dict[TableName, Table], tuple[ForeignKey, ...]]:
    names = {oid: TableName(name, schema) for oid, schema, name, *_ in relations}
    columns: dict[int, dict[str, Column]] = defaultdict(dict)
    by_number = {}
    for oid, number, name, kind, is_nullable, default, is_identity, is_computed, collation, labels in column_rows:
        flags = is_identity or (default or "").lstrip("(").startswith("nextval("), is_computed
        columns[oid][name] = Column(name, kind, is_nullable, default, *flags, collation, tuple(labels or ()))
        by_number[oid, number] = name

    def named(oid: int, numbers: list[int]) -> tuple[str, ...]:
        return tuple(by_number.get((oid, number), "") for number in numbers)

    indexes, checks, keys = defaultdict(list), defaultdict(list), []
    for oid, name, numbers, *traits, is_deferrable in index_rows:
        indexes[oid].append(Index(name, named(oid, numbers), *traits)._replace(is_deferrable=is_deferrable))
    for oid, name, is_validated, numbers, parent, parent_numbers, is_full, *actions, condition in constraints:
        if parent:
            sides = names[oid], named(oid, numbers), names[parent], named(parent, parent_numbers)
            on_delete, on_update = (_ACTIONS[action] for action in actions)
            keys.append(ForeignKey(name, *sides, is_full, is_validated, on_delete=on_delete, on_update=on_update))
        else:
            checks[oid].append(CheckConstraint(name, condition or "", is_validated))
    tables = {}
    for oid, _, _, estimate, pages, kind, parent in relations:
        parts = columns[oid], tuple(indexes[oid]), tuple(checks[oid])
        is_known = estimate > 0 or (estimate == 0 and pages > 0)  # before 14, zero also meant never counted
        partition_of = TableName(*parent) if parent else None
        tables[names[oid]] = Table(names[oid], *parts, _KINDS[kind], partition_of, int(estimate) if is_known else None)
    return _with_sums_of_partitions(tables), tuple(keys)


def _with_sums_of_partitions(tables: dict[TableName, Table]) -> dict[TableName, Table]:
    """Autovacuum never counts a partitioned table."""
    sums: dict[TableName, int] = defaultdict(int)
    for leaf in tables.values():
        above = leaf.partition_of if leaf.kind != "partitioned" else None
        while above and above in tables and leaf.estimated_rows:
            sums[above] += leaf.estimated_rows
            above = tables[above].partition_of
    return tables | {name: tables[name]._replace(estimated_rows=rows) for name, rows in sums.items()}

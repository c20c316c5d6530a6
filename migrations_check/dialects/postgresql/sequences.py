"""PostgreSQL's sequences, and the columns that each one numbers."""

import re
from collections import defaultdict
from collections.abc import Iterator

from migrations_check.checks.sequences import Counter, Use, examine_counters, range_of
from migrations_check.database import Row
from migrations_check.dialects.postgresql.catalog import IN_SCHEMAS
from migrations_check.inspection import Inspection
from policies.model.database.schema import Table, TableName
from policies.rule import Gap
from policies.wording import some_of

# How a column is tied to a sequence: `d` by its default or its domain's, `i` as an identity, `a` only as its owner.
# A default from an old dump names its sequence as text, and so has no dependency on it.
_TIES = f"""
SELECT tie.sequence, tie.how, c.relname, (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), a.attname,
  (SELECT format_type(typbasetype, typtypmod) FROM pg_type WHERE oid = a.atttypid AND typtype = 'd')
FROM pg_class c, LATERAL (
  SELECT unnest(ARRAY(SELECT refobjid FROM pg_depend
    WHERE classid = 'pg_attrdef'::regclass AND objid = e.oid AND refclassid = 'pg_class'::regclass
      AND refobjid <> c.oid)
    || (SELECT to_regclass(substring(pg_get_expr(e.adbin, 0), $$^nextval[(]+'([^']+)'::text[)]::regclass[)]$$))::oid
      FROM pg_attribute WHERE attrelid = c.oid AND attnum = e.adnum AND attgenerated = '')
  ), e.adnum::int, 'd'
  FROM pg_attrdef e WHERE e.adrelid = c.oid
  UNION ALL
  SELECT unnest(ARRAY(SELECT refobjid FROM pg_depend
    WHERE classid = 'pg_type'::regclass AND objid = atttypid AND refclassid = 'pg_class'::regclass)), attnum, 'd'
  FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT atthasdef
  UNION ALL
  SELECT objid, refobjsubid, deptype::text FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = c.oid
    AND refobjsubid > 0 AND classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
) tie (sequence, number, how),
LATERAL (SELECT attname, atttypid FROM pg_attribute WHERE attrelid = c.oid AND attnum = tie.number OFFSET 0) a
WHERE tie.sequence IS NOT NULL AND c.relkind IN ('r', 'p') AND c.oid = ANY(ARRAY({IN_SCHEMAS}))"""
# One that cycles is meant to repeat itself, and has no end.
_SEQUENCES = f"""
SELECT c.oid, c.relname, (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), s.seqstart, s.seqincrement,
  CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE s.seqmin END,
  has_table_privilege(c.oid, 'SELECT'), pg_is_in_recovery()
FROM pg_sequence s, LATERAL (SELECT oid, relname, relnamespace FROM pg_class WHERE oid = s.seqrelid OFFSET 0) c
WHERE s.seqrelid = ANY(ARRAY({IN_SCHEMAS}) || %s::oid[]) AND NOT s.seqcycle AND NOT EXISTS (
  SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = s.seqrelid AND deptype = 'e' OFFSET 0)
ORDER BY 3, 2"""
_PLAIN_NEXTVAL = r"\(*nextval\(\(?'(?:[^']|'')*'(?:::text\))?::regclass\)(?:\)::[\w ]+)*\)*"


def sequence_faults(inspection: Inspection) -> Iterator[object]:
    database, schemas = inspection.database, inspection.schemas()
    ties = defaultdict(list)
    for oid, *tie in database.rows(_TIES, [schemas]):
        ties[oid].append(tuple(tie))
    by_convention = {name: use for table in inspection.tables() for name, use in _conventional(table)}
    counters, unreadable = [], defaultdict(list)
    for oid, text, schema, start, step, end, may_read, is_standby in database.rows(_SEQUENCES, [schemas, list(ties)]):
        name = TableName(text, schema)
        uses = _uses(inspection, ties[oid]) if ties[oid] else [by_convention[name]] if name in by_convention else []
        if may_read:
            upcoming = f"(SELECT last_value::numeric + is_called::int * {step}::numeric FROM {database.name_of(name)})"
            counters.append(Counter(name, start, step, end, upcoming, uses, is_standby))
        else:
            unreadable[schema].append(text)
    for schema, names in unreadable.items():
        grant = f"GRANT SELECT ON ALL SEQUENCES IN SCHEMA {database.quote(schema)} to the gate's role"
        yield Gap(f"the sequences of {schema}", f"permission denied for {some_of(names, 3)}; {grant}", is_needed=True)
    yield from examine_counters(inspection, counters)


def _uses(inspection: Inspection, ties: list[Row]) -> list[Use]:
    uses = {}
    for how, name, schema, column_name, base_type in ties:
        table = inspection.catalog.table(TableName(name, schema))
        if not table or not (column := table.column(column_name)):
            continue
        kind = base_type or column.type
        # A default such as `nextval(...) * 10` makes values that cannot be held against the sequence's.
        is_tied = how == "i" or (how == "d" and bool(re.fullmatch(_PLAIN_NEXTVAL, column.default or "")))
        is_presumed = how == "a" and column.default is None and not column.is_automatic
        if (is_tied or is_presumed) and (range_of(kind) or kind == "numeric"):
            uses[table.name, column.name] = Use(table, column.name, kind, is_presumed)
    return [use for (_, column), use in sorted(uses.items()) if (use.table.partition_of, column) not in uses]


def _conventional(table: Table) -> Iterator[tuple[TableName, Use]]:
    """SQLAlchemy's `Sequence("orders_id_seq")` leaves no trace on the column: the application asks for each id."""
    if len(table.primary_key) == 1 and (column := table.column(table.primary_key[0])):
        name = table.name._replace(name=f"{table.name.name}_{column.name}_seq")
        if column.default is None and not column.is_automatic and range_of(column.type):
            yield name, Use(table, column.name, column.type, is_presumed=True)

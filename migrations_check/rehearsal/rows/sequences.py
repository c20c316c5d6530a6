"""Moves PostgreSQL's sequences past the ids that were given by hand. MySQL and SQLite do that themselves."""

from migrations_check.writer import Writer

# Each statement is made by the server, which quotes the names. A sequence serves an identity, or a default.
_STATEMENTS = """
SELECT format('SELECT setval(%s, max(%I)::bigint) FROM %s HAVING max(%I)::bigint >= (SELECT last_value FROM %s)',
  s.seqrelid, a.attname, a.attrelid::regclass, a.attname, s.seqrelid::regclass)
FROM (
  SELECT objid, refobjid, refobjsubid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i')
  UNION
  SELECT p.refobjid, d.adrelid, d.adnum FROM pg_attrdef d
  JOIN pg_depend p ON p.classid = 'pg_attrdef'::regclass AND p.objid = d.oid
) AS served (sequence, relation, number)
JOIN pg_sequence s ON s.seqrelid = served.sequence AND s.seqincrement > 0
JOIN pg_attribute a ON a.attrelid = served.relation AND a.attnum = served.number"""


def advance_sequences(writer: Writer) -> None:
    for (statement,) in writer.run(_STATEMENTS):
        writer.attempt(statement)  # the column may be text that only holds the number

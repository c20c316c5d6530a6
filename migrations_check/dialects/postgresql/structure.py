"""The state of PostgreSQL's triggers and indexes, and what a standby hides."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Literal

from migrations_check.database import Row
from migrations_check.dialects.postgresql.catalog import IN_SCHEMAS
from migrations_check.dialects.postgresql.sequences import sequence_faults
from migrations_check.inspection import Check, Inspection
from policies.model.database.schema import Table, TableName
from policies.model.database.structure import DisabledTriggers, InvalidIndex, KeysSwitchedOff
from policies.rule import Gap

_STANDBY = """
SELECT pg_is_in_recovery(), extract(epoch FROM now() - pg_last_xact_replay_timestamp())::bigint"""
_REPLICA_ROLE = """
SELECT source, current_database() FROM pg_settings WHERE name = 'session_replication_role' AND setting = 'replica'
  AND source IN ('database', 'configuration file', 'command line', 'global')"""
# A partitioned table's own triggers never fire. Those of its partitions belong to copies of the key.
_TRIGGERS = f"""
WITH RECURSIVE disabled AS (
  SELECT tgrelid, tgname, tgenabled, tgconstraint AS key FROM pg_trigger
  WHERE tgenabled IN ('D', 'R') AND tgconstraint <> 0 AND tgrelid = ANY(ARRAY({IN_SCHEMAS}))
  UNION ALL
  SELECT tgrelid, tgname, tgenabled, conparentid FROM disabled JOIN pg_constraint k ON k.oid = key
)
SELECT c.relname, n.nspname, k.conname, d.tgname, d.tgenabled = 'R'
FROM disabled d JOIN pg_constraint k ON k.oid = d.key AND k.contype = 'f' AND k.conparentid = 0
JOIN pg_class c ON c.oid = d.tgrelid AND c.relkind = 'r' JOIN pg_namespace n ON n.oid = c.relnamespace
ORDER BY 2, 1, 3, 4"""
# Another role's build shows only its process, which holds the table. A concurrent drop holds the index.
_INDEX = """
SELECT i.indisvalid, pg_is_in_recovery(),
  EXISTS (
    SELECT FROM pg_locks l LEFT JOIN pg_stat_progress_create_index p ON p.pid = l.pid
    WHERE l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
      AND l.mode = 'ShareUpdateExclusiveLock' AND l.granted
      AND (l.relation = i.indexrelid OR l.relation = i.indrelid AND p.pid IS NOT NULL
        AND coalesce(p.index_relid, i.indexrelid) = i.indexrelid)
  ),
  EXISTS (SELECT FROM pg_inherits h JOIN pg_index k ON k.indexrelid = h.inhrelid
    WHERE h.inhparent = i.indexrelid AND NOT k.indisvalid)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE (c.relname, n.nspname) = (%s, %s)"""


def checks_of(inspection: Inspection) -> Iterator[Check]:
    tables = inspection.tables()
    yield Check("the server's role", partial(_server, inspection))
    yield Check("the triggers of foreign keys", partial(_triggers, inspection))
    yield Check("the indexes", partial(_indexes, inspection), {"indexes": sum(len(one.indexes) for one in tables)})
    numbered = sum(column.is_automatic for one in tables if not one.partition_of for column in one.columns.values())
    yield Check("the sequences", partial(sequence_faults, inspection), {"sequences": numbered})


def _server(inspection: Inspection) -> Iterator[Gap | KeysSwitchedOff]:
    database = inspection.database
    ((is_standby, age),) = database.rows(_STANDBY)
    if is_standby:
        replayed = (
            f"the last change that it replayed is {age} s old" if age is not None else "it has replayed no change"
        )
        why = f"this is a standby, and {replayed}; it also sees each sequence up to 32 values ahead"
        yield Gap("what the standby has not yet replayed", why)
    for source, name in database.rows(_REPLICA_ROLE) if inspection.catalog.keys else ():
        where = {"database": f"DATABASE {database.quote(name)}", "global": "ROLE ALL"}.get(source, "SYSTEM")
        fix = f"ALTER {where} RESET session_replication_role;" + " SELECT pg_reload_conf();" * (where == "SYSTEM")
        yield KeysSwitchedOff("session_replication_role", "replica", fix)


def _triggers(inspection: Inspection) -> Iterator[DisabledTriggers]:
    database = inspection.database
    by_root: dict[TableName, list[Row]] = defaultdict(list)
    for name, schema, *rest in database.rows(_TRIGGERS, [inspection.schemas()]):
        table = TableName(name, schema)
        *_, root = table, *inspection.catalog.wholes_of(table)
        by_root[root].append((table, *rest))
    for root, rows in by_root.items():
        enabling = defaultdict(list)  # by name, since ALL would also wake the user's own triggers
        for table, _, trigger, _ in rows:
            enabling[table].append(f"ENABLE TRIGGER {database.quote(trigger)}")
        fix = " ".join(f"ALTER TABLE {database.name_of(one)} {', '.join(all_)};" for one, all_ in enabling.items())
        if sum(map(len, enabling.values())) > 8:
            fix = " ".join(f"ALTER TABLE {database.name_of(table)} ENABLE TRIGGER ALL;" for table in enabling)
        keys, partitions = tuple(sorted({row[1] for row in rows})), tuple(one for one in enabling if one != root)
        yield DisabledTriggers(root, keys, partitions, all(row[3] for row in rows), fix)


def _indexes(inspection: Inspection) -> Iterator[InvalidIndex | Gap]:
    database = inspection.database
    for table, index in ((one, part) for one in inspection.tables() for part in one.indexes if not part.is_valid):
        name = TableName(index.name, table.name.schema)
        # A build may end between the query's snapshot and its look at the locks, so it is asked twice.
        states = [state for _ in range(2) for state in database.rows(_INDEX, name)]
        if len(states) < 2 or states[-1][0]:
            continue
        if any(is_building for _, _, is_building, _ in states):
            yield Gap(f"the index {name}", "it is being built or dropped concurrently right now")
            continue
        _, is_standby, _, has_invalid_part = states[-1]
        if not has_invalid_part:  # or else that one is the cause
            cause, quoted = _cause_of(table, index.name), database.name_of(name)
            fix = {
                "failed": f"REINDEX INDEX CONCURRENTLY {quoted};",
                "leftover": f"DROP INDEX CONCURRENTLY {quoted};",
                "unattached": f"ALTER INDEX {quoted} ATTACH PARTITION ...;",
            }[cause]
            yield InvalidIndex(table.name, index.name, index.is_unique, cause, fix, is_standby)


def _cause_of(table: Table, index: str) -> Literal["failed", "leftover", "unattached"]:
    if table.kind == "partitioned":
        return "unattached"
    return "leftover" if re.search(r"_cc(?:new|old)\d*$", index) else "failed"

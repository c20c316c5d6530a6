"""The server's own evidence that a table was not written, which lets the baseline leave it out."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from migrations_check.database import Database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Inspection
from migrations_check.row_counts import Rows, count_rows
from policies.model.database.schema import ForeignKey, TableName

_FLUSH_SECONDS = 12  # an idle session of a pool reports its counts within ten

# Each table stands with its partitions. A HOT update changes no indexed column, so it takes no key from a parent.
_COUNTERS = """\
WITH RECURSIVE family(root, member) AS (
  SELECT oid, oid FROM pg_catalog.pg_class WHERE relkind IN ('r', 'p') AND relpersistence <> 't'
  UNION ALL SELECT root, inhrelid FROM family JOIN pg_catalog.pg_inherits ON inhparent = member)
SELECT n.nspname, r.relname, string_agg(m.relfilenode::text, ',' ORDER BY m.oid),
  sum(pg_stat_get_tuples_inserted(m.oid)), sum(pg_stat_get_tuples_updated(m.oid)),
  sum(pg_stat_get_tuples_hot_updated(m.oid)), sum(pg_stat_get_tuples_deleted(m.oid)),
  EXISTS (SELECT FROM pg_catalog.pg_class f WHERE f.oid = ANY (array_agg(m.oid)) AND f.relkind = 'f'),
  (SELECT stats_reset FROM pg_catalog.pg_stat_database WHERE datname = current_database())
FROM family JOIN pg_catalog.pg_class r ON r.oid = root JOIN pg_catalog.pg_class m ON m.oid = member
JOIN pg_catalog.pg_namespace n ON n.oid = r.relnamespace
WHERE n.nspname NOT IN ('pg_catalog', 'information_schema') AND current_setting('track_counts')::bool
GROUP BY 1, 2"""
_TIMES = """\
SELECT table_schema, table_name, create_time, update_time FROM information_schema.tables
WHERE engine = 'InnoDB' AND table_schema NOT IN ('mysql', 'sys')"""


class Mark(NamedTuple):
    storage: object  # it changes when the table is emptied, copied or given a partition
    as_child: object  # when it may have come to hold an orphan
    as_parent: object  # when it may have left one
    written: int = 0  # rows, over its life
    deleted: int = 0


class Witness(NamedTuple):
    marks: Mapping[TableName, Mark] = {}  # only of the tables that the server can speak for
    next_transaction: int | None = None  # PostgreSQL's: a row that is written later has at least this `xmin`


class Stamped(NamedTuple):
    table: TableName  # the version table
    times: int


def witness_of(database: Database) -> Witness:
    """SQLite keeps no such record."""
    try:
        if database.address.dialect == "postgresql":
            return _by_counters(database)
        return _by_times(database) if database.address.dialect == "mysql" else Witness()
    except CannotAsk:
        return Witness()


def witness_since(database: Database, before: Witness, stamped: Stamped | None) -> Witness:
    """PostgreSQL's counts lag. They hold the migration's once they show the stamp of each of its revisions."""
    if database.address.dialect != "postgresql":
        return witness_of(database)
    deadline = time.monotonic() + _FLUSH_SECONDS
    while stamped and time.monotonic() < deadline and (now := witness_of(database)).marks:
        start, end = (one.marks.get(stamped.table, Mark(0, 0, 0)).written for one in (before, now))
        if end - start >= stamped.times:
            return now
        time.sleep(0.2)
    return Witness()


def was_left_alone(inspection: Inspection, key: ForeignKey, before: Witness, after: Witness) -> bool:
    """Whether the server shows that no orphan of this key was made in between."""
    child, parent = before.marks.get(key.child), before.marks.get(key.parent)
    child_now, parent_now = after.marks.get(key.child), after.marks.get(key.parent)
    if not (child and parent and child_now and parent_now):
        return False
    is_same_storage = child.storage == child_now.storage and parent.storage == parent_now.storage
    if not is_same_storage or parent.as_parent != parent_now.as_parent:
        return False
    # MySQL has no time for a table that was not written since the server started, nor for one that was truncated.
    if parent_now.as_parent is None and not count_rows(inspection, [Rows(key.parent)]).get(Rows(key.parent)):
        return False
    return child.as_child == child_now.as_child or _has_no_young_orphan(inspection, key, before.next_transaction)


def _has_no_young_orphan(inspection: Inspection, key: ForeignKey, since: int | None) -> bool:
    """For a table that the application goes on writing. A plain `=` may see an orphan too many, and never too few."""
    database, tables = inspection.database, inspection.catalog.tables
    if since is None:
        return False
    own = [f"c.{database.quote(column)}" for column in key.columns]
    same = (f"p.{database.quote(one)} = {other}" for one, other in zip(key.parent_columns, own, strict=True))
    bound = (" OR " if key.is_match_full else " AND ").join(f"{column} IS NOT NULL" for column in own)
    try:
        return not database.rows(
            f"SELECT 1 FROM {database.source_of(tables[key.child])} c"
            f" WHERE age(c.xmin) BETWEEN age('{since}'::xid) - {1 << 30} AND age('{since}'::xid) AND ({bound})"
            f" AND NOT EXISTS (SELECT FROM {database.source_of(tables[key.parent])} p WHERE {' AND '.join(same)})"
            " LIMIT 1"
        )
    except CannotAsk:
        return False


def _by_counters(database: Database) -> Witness:
    ((next_transaction,),) = database.rows("SELECT txid_snapshot_xmax(txid_current_snapshot()) % 4294967296")
    marks = {
        TableName(name, schema): Mark(
            (files, reset), (added, updated), (updated - hot, gone), int(added + updated + gone), int(gone)
        )
        for schema, name, files, added, updated, hot, gone, is_foreign, reset in database.rows(_COUNTERS)
        if not is_foreign
    }
    return Witness(marks, next_transaction)


def _by_times(database: Database) -> Witness:
    ((now,),) = database.rows("SELECT now()")
    marks = {
        TableName(name, schema): Mark(created, updated, updated)
        for schema, name, created, updated in database.rows(_TIMES)
        # The times are in whole seconds, so one of this very second says nothing of what follows it.
        if created and max(created, updated or created) < now
    }
    return Witness(marks)

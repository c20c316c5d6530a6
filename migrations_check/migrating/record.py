"""What a migration that did not pass leaves in its database, so that a retry cannot take its damage for old."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from migrations_check.address import Address
from migrations_check.database import Limits, explain, open_database, writable_connection
from migrations_check.errors import CannotAsk
from migrations_check.inspection import RECORD_TABLE as TABLE
from policies.rule import Finding

_FORMAT = 1
# A backup holds a lock on every table, for as long as it runs. SQLite's driver has a timeout of its own.
_BEGINNINGS = {
    "postgresql": ("BEGIN", "SET LOCAL lock_timeout = '{}s'"),
    "mysql": ("SET SESSION lock_wait_timeout = {}, autocommit = 0",),
    "sqlite": ("BEGIN",),
}

Identity = tuple[str, str]  # a finding's rule and subject


class Record(NamedTuple):
    old: Mapping[Identity, int] = {}  # the damage that was there before the migration, with its orphans' number
    losses: Sequence[Finding] = ()  # of rows and keys, which no later look at the database would show


def read_record(address: Address, limits: Limits) -> Record | None:
    try:
        with open_database(address, limits) as database:
            rows = database.rows(f"SELECT format, entry FROM {TABLE} ORDER BY id")
    except CannotAsk as error:
        if error.cause == "missing":
            return None
        raise
    if any(format != _FORMAT for format, _ in rows):
        raise CannotAsk(f"its table `{TABLE}` was written by a later version of the gate")
    entries = [json.loads(entry) for _, entry in rows]
    return Record(
        {(one["rule"], one["subject"]): one["rows"] for one in entries if "message" not in one},
        [Finding(**one, locations=()) for one in entries if "message" in one],
    )


def write_record(address: Address, record: Record | None, limits: Limits) -> None:
    """None removes it."""
    try:
        with closing(writable_connection(address)) as connection:
            cursor = connection.cursor()
            for statement in _BEGINNINGS[address.dialect]:
                cursor.execute(statement.format(math.ceil(limits.lock)))
            if record is None:
                cursor.execute(f"DROP TABLE IF EXISTS {TABLE}")
            else:
                _fill(cursor, address.dialect, record)
            cursor.execute("COMMIT")
    except Exception as error:
        raise explain(address, error) from None


def _fill(cursor: Any, dialect: str, record: Record) -> None:
    # A logical replica stops at the first row of a table that it lacks, and an unlogged table is not published.
    is_published = dialect == "postgresql" and cursor.execute("SELECT 1 FROM pg_catalog.pg_publication").fetchone()
    kind = "UNLOGGED TABLE" if is_published else "TABLE"
    cursor.execute(f"CREATE {kind} IF NOT EXISTS {TABLE} (id int PRIMARY KEY, format int, entry text)")
    cursor.execute(f"DELETE FROM {TABLE}")
    marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * 3)
    for number, entry in enumerate(_entries(record)):
        cursor.execute(f"INSERT INTO {TABLE} VALUES ({marks})", (number, _FORMAT, json.dumps(entry)))


def _entries(record: Record) -> list[dict[str, object]]:
    old = [{"rule": rule, "subject": subject, "rows": rows} for (rule, subject), rows in record.old.items()]
    return old + [{key: getattr(one, key) for key in ("rule", "subject", "message", "fix")} for one in record.losses]

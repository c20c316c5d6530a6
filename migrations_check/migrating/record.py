"""What a migration that did not pass leaves in its database, so that a retry cannot take its damage for old."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from migrations_check.address import Address
from migrations_check.database import Limits, explain, open_database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import RECORD_TABLE as TABLE
from migrations_check.writer import Writer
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
        with Writer(address) as writer:
            for statement in _BEGINNINGS[address.dialect]:
                writer.execute(statement.format(math.ceil(limits.lock)))
            if record is None:
                writer.execute(f"DROP TABLE IF EXISTS {TABLE}")
            else:
                _fill(writer, record)
            writer.execute("COMMIT")
    except Exception as error:
        raise explain(address, error) from None


def _fill(writer: Writer, record: Record) -> None:
    # A logical replica stops at the first row of a table that it lacks, and an unlogged table is not published.
    is_published = writer.dialect == "postgresql" and writer.execute("SELECT 1 FROM pg_catalog.pg_publication")
    kind = "UNLOGGED TABLE" if is_published else "TABLE"
    writer.execute(f"CREATE {kind} IF NOT EXISTS {TABLE} (id int PRIMARY KEY, format int, entry text)")
    writer.execute(f"DELETE FROM {TABLE}")
    marks = ", ".join(["?" if writer.dialect == "sqlite" else "%s"] * 3)
    for number, entry in enumerate(_entries(record)):
        writer.execute(f"INSERT INTO {TABLE} VALUES ({marks})", (number, _FORMAT, json.dumps(entry)))


def _entries(record: Record) -> list[dict[str, object]]:
    old = [{"rule": rule, "subject": subject, "rows": rows} for (rule, subject), rows in record.old.items()]
    return old + [{key: getattr(one, key) for key in ("rule", "subject", "message", "fix")} for one in record.losses]

"""What a migration that did not pass leaves in its database, so that a retry cannot take its damage for old."""

import json
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from migrations_check.address import Address
from migrations_check.database import Limits, explain, open_database, writable_connection
from migrations_check.errors import CannotAsk
from policies.rule import Finding

TABLE = "infragate_unsettled"
_FORMAT = 1


class Record(NamedTuple):
    old: Sequence[tuple[str, str]] = ()  # the rule and subject of the damage that was there before the migration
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
        [(one["rule"], one["subject"]) for one in entries if "message" not in one],
        [Finding(**one, locations=()) for one in entries if "message" in one],
    )


def write_record(address: Address, record: Record | None) -> None:
    """None removes it."""
    try:
        with closing(writable_connection(address)) as connection:
            cursor = connection.cursor()
            if record is None:
                cursor.execute(f"DROP TABLE IF EXISTS {TABLE}")
                return
            cursor.execute(f"CREATE TABLE IF NOT EXISTS {TABLE} (id int PRIMARY KEY, format int, entry text)")
            marks = ", ".join(["?" if address.dialect == "sqlite" else "%s"] * 3)
            cursor.execute("BEGIN")
            cursor.execute(f"DELETE FROM {TABLE}")
            for number, entry in enumerate(_entries(record)):
                cursor.execute(f"INSERT INTO {TABLE} VALUES ({marks})", (number, _FORMAT, json.dumps(entry)))
            cursor.execute("COMMIT")
    except Exception as error:
        raise explain(address, error) from None


def _entries(record: Record) -> list[dict[str, str]]:
    old = [{"rule": rule, "subject": subject} for rule, subject in record.old]
    return old + [{key: getattr(one, key) for key in ("rule", "subject", "message", "fix")} for one in record.losses]

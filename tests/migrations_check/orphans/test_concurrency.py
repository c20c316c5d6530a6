"""Other sessions write, truncate and rewrite while the gate reads."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from migrations_check.orphans.bitmap import Span, span_of
from migrations_check.orphans.distinct import count_by_leaps
from tests.migrations_check.orphans.support import inspecting, plant
from tests.migrations_check.orphans.test_fast_paths import count_by_bitmaps, joins_of
from tests.servers import wait_for

TABLES = """
CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (k int, FOREIGN KEY (k) REFERENCES p (id)); CREATE INDEX i ON c (k);
"""
FORMS = {
    "plain": lambda join: join.run(),
    "leaps": lambda join: count_by_leaps(join, ("k",)),
    "bitmap": lambda join: count_by_bitmaps([(join, span_of(join) or Span(0, 999))])[0],
}
FORMS_OF = {"postgresql": list(FORMS), "sqlite": ["plain"]}


def test_writers_cause_no_false_orphan(any_database):
    """Families are born at one end and die at the other, each in one transaction. One true orphan stays."""
    families = ",".join(f"({n})" for n in range(300))
    wal = "PRAGMA journal_mode = WAL;" * (any_database.kind == "sqlite")
    plant(any_database, f"{wal}{TABLES} INSERT INTO p VALUES {families}; INSERT INTO c VALUES {families}, (-1);")
    is_done, written = threading.Event(), []

    def write():
        with closing(any_database.connect()) as connection:
            cursor = connection.cursor()
            for old in count():
                born = f"INSERT INTO p VALUES ({old + 300}); INSERT INTO c VALUES ({old + 300})"
                for (
                    sql
                ) in f"BEGIN; {born}; DELETE FROM c WHERE k = {old}; DELETE FROM p WHERE id = {old}; COMMIT".split(";"):
                    cursor.execute(sql)
                written.append(old)
                if is_done.is_set():
                    return

    with inspecting(any_database) as inspection, ThreadPoolExecutor() as pool:
        (join,), writer = joins_of(inspection), pool.submit(write)
        try:
            while len(written) < 400 and not writer.done():
                for form in FORMS_OF.get(any_database.kind, ["plain", "leaps"]):
                    assert FORMS[form](join).missing == ((-1,),)
        finally:
            is_done.set()
        writer.result()


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE c ADD COLUMN noise float DEFAULT random()",
        "ALTER TABLE p ADD COLUMN noise float DEFAULT random()",
        "TRUNCATE p, c; INSERT INTO p VALUES (2); INSERT INTO c VALUES (2), (7)",
    ],
)
def test_a_table_that_is_rewritten_while_the_gate_waits_does_not_look_empty(postgresql, form, change):
    plant(postgresql, TABLES + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1), (7); ANALYZE")
    with inspecting(postgresql, lock=30) as inspection, ThreadPoolExecutor() as pool:
        (join,) = joins_of(inspection)
        with closing(postgresql.connect()) as other:
            other.execute(f"BEGIN; SET session_replication_role = replica; {change}")
            counted = pool.submit(FORMS[form], join)
            wait_for(lambda: postgresql.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))
            other.execute("COMMIT")
        assert counted.result().missing == ((7,),)


def test_a_parent_that_is_reloaded_after_its_range_was_measured(postgresql):
    plant(postgresql, TABLES + "INSERT INTO p VALUES (1), (2); INSERT INTO c VALUES (1), (2); ANALYZE")
    with inspecting(postgresql) as inspection:
        (join,) = joins_of(inspection)
        span = span_of(join)
        plant(postgresql, "TRUNCATE p, c; INSERT INTO p VALUES (2), (500); INSERT INTO c VALUES (1), (2), (500)")
        assert count_by_bitmaps([(join, span)])[0].missing == ((1,),)


def test_mysql_reads_a_table_that_is_copied_while_the_gate_waits(any_mysql):
    plant(any_mysql, TABLES + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1), (7)")
    with inspecting(any_mysql, lock=30) as inspection, ThreadPoolExecutor() as pool:
        (join,) = joins_of(inspection)
        with closing(any_mysql.connect()) as other:
            other.query("LOCK TABLES c WRITE")
            counted = pool.submit(join.run)
            wait_for(
                lambda: any_mysql.rows("SELECT 1 FROM information_schema.processlist WHERE state LIKE '%metadata%'")
            )
            other.query("SET foreign_key_checks = 0")
            other.query("ALTER TABLE c ADD noise int, ALGORITHM = COPY")
        assert counted.result().missing == ((7,),)

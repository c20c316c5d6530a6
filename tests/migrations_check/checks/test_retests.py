import re

import pytest

from tests.gate_db import found
from tests.migrations_check.checks.test_structure import verified


def listed(db, finding):
    return db.rows(re.search("(?s)with: (.*;) Repair", finding["fix"])[1])


@pytest.mark.parametrize(
    ("kind", "switch"),
    [("sqlite", "PRAGMA ignore_check_constraints = 1"), ("mariadb", "SET check_constraint_checks = 0")],
)
def test_rows_that_were_written_with_checks_off(request, kind, switch):
    db = request.getfixturevalue(kind).run("""
    CREATE TABLE t (a int CHECK (a < 9), b text, CONSTRAINT sure CHECK (b LIKE 'é%' -- why
    )); INSERT INTO t VALUES (1, 'éa'), (NULL, NULL)""")
    assert (verified(db)["exit"], verified(db)["checked"]["check constraints"]) == (0, 2)
    (finding,) = verified(db.run(f"{switch}; INSERT INTO t VALUES (1, 'x'), (2, 'y')"))["findings"]
    assert (finding["rule"], finding["message"][:6], finding["subject"][-6:]) == ("db/broken-check", "2 rows", "t.sure")
    assert listed(db, finding) == [(1, "x"), (2, "y")]


def test_a_check_that_cannot_be_repeated_is_no_fault_and_hides_no_other(sqlite):
    sqlite.run("""
    CREATE TABLE t (due text CHECK (due >= CURRENT_DATE), code text CHECK (length(code)), n int CHECK (n  > 0));
    PRAGMA ignore_check_constraints = 1; INSERT INTO t VALUES ('2001-01-01', 'a', 0);
    PRAGMA writable_schema = 1; UPDATE sqlite_master SET sql = replace(sql, 'length', 'its_own')""")
    report = verified(sqlite)
    assert (found(report), report["unverified"]) == ([("db/broken-check", "error", "main.t.n > 0")], [])
    assert [gap["why"] for gap in report["skipped"]] == ["no such function: its_own"]


def test_a_table_that_cannot_be_read_is_unverified(sqlite):
    sqlite.run("CREATE TABLE t (n int CHECK (n > 0)); INSERT INTO t VALUES (1)")
    with open(sqlite.name, "r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * 64)
    assert [gap["why"] for gap in verified(sqlite)["unverified"]] == ["database disk image is malformed"]


def test_duplicates_under_a_deferrable_constraint(postgresql):
    postgresql.run("""CREATE TABLE t (a int, n int, CONSTRAINT once UNIQUE (a, n) DEFERRABLE);
    INSERT INTO t VALUES (1, 1), (1, 2), (1, NULL), (1, NULL)""")
    assert verified(postgresql)["exit"] == 0
    report = verified(postgresql.run("SET session_replication_role = replica; INSERT INTO t VALUES (1, 2)"))
    assert found(report) == [("db/broken-check", "error", "public.t.once")]
    assert listed(postgresql, report["findings"][0]) == [(1, 2, 2)]

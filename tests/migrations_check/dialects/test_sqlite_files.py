import os
import shutil
import signal
import sqlite3
import threading
from pathlib import Path

import pytest

from tests.gate_db import gate_db
from tests.migrations_check.dialects.servers import failure_of, holding, opened

TABLE = "CREATE TABLE t (id integer PRIMARY KEY); INSERT INTO t VALUES (1);"
WAL = "PRAGMA journal_mode = WAL;"
COUNT = "SELECT count(*) FROM t"


def files_beside(db):
    return {path.name: path.read_bytes() for path in Path(db.name).parent.iterdir()}


@pytest.mark.parametrize(
    ("content", "why"), [(None, "there is no such file"), (b"text" * 99, "not a SQLite database"), (b"", "no tables")]
)
def test_what_is_no_database_is_unverified_and_left_alone(sqlite, content, why):
    if content is not None:
        Path(sqlite.name).write_bytes(content)
    before = files_beside(sqlite)
    report = gate_db("verify", "--url", sqlite.url)
    assert (report["exit"], why in report["unverified"][0]["why"], files_beside(sqlite)) == (3, True, before)


def test_a_folder_or_a_pipe_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path, tmp_path / "pipe"):
        assert failure_of(opened(f"sqlite:///{path}").catalog)[1] == "it is not a file"


@pytest.mark.parametrize("mode", ["", WAL])
def test_no_file_is_made_or_changed(sqlite, mode):
    before = files_beside(sqlite.run(mode + TABLE))
    assert gate_db("verify", "--url", sqlite.url)["exit"] == 0
    with opened(sqlite.url) as database:
        for statement in (
            f"ATTACH '{sqlite.name}2' AS other",
            f"VACUUM INTO '{sqlite.name}2'",
            "PRAGMA user_version = 2",
        ):
            failure_of(database.rows, statement)
        assert files_beside(sqlite) == before  # while it is open, so a read-only folder will do


def test_rows_that_are_still_in_the_wal_are_seen(sqlite):
    with opened(sqlite.run(WAL + TABLE).url) as database:
        assert database.rows(COUNT) == [(1,)]
        sqlite.run("INSERT INTO t VALUES (2)")
        assert database.rows(COUNT) == [(2,)]
        with holding(sqlite, "INSERT INTO t VALUES (3)", "BEGIN IMMEDIATE"):
            assert database.rows(COUNT) == [(3,)]


def test_a_file_that_changes_under_a_snapshot_gives_no_answer(sqlite):
    with opened(sqlite.run(WAL + TABLE).url) as database, database.snapshot():
        sqlite.run("CREATE TABLE u (id int)")
        assert failure_of(database.rows, COUNT)[1] == "the file changed while it was being read"


def test_a_write_that_was_cut_short_is_not_recovered(sqlite, tmp_path):
    spilling = ["PRAGMA cache_size = 1", "BEGIN", "CREATE TABLE u AS SELECT zeroblob(900000)"]
    with holding(sqlite.run(TABLE), *spilling):
        shutil.copytree(Path(sqlite.name).parent, tmp_path / "crashed")
    assert "left its journal" in failure_of(opened(f"sqlite:///{tmp_path}/crashed/test.db").catalog)[1]


def test_a_name_with_a_urls_own_characters(tmp_path):
    sqlite3.connect(tmp_path / "a #?%.db").executescript(TABLE).connection.close()
    assert gate_db("verify", "--url", f"sqlite:///{tmp_path}/a #%3F%.db")["exit"] == 0


def test_ctrl_c_ends_a_query(sqlite):
    endless = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
    with opened(sqlite.run(TABLE).url, statement=20) as database, pytest.raises(KeyboardInterrupt):
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        database.rows(endless)

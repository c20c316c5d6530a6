"""Locks, timeouts, hangs and lost connections."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from policies.model.database.schema import TableName
from tests.databases import PASSWORD
from tests.migrations_check.dialects.servers import Relay, failure_of, holding, opened
from tests.servers import wait_for
from tests.support import ROOT

TABLE = "CREATE TABLE t (id int PRIMARY KEY CHECK (id > 0)); INSERT INTO t VALUES (1), (2), (3)"
ENDLESS = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"
SLOW = {
    "postgresql": "SELECT pg_sleep(50)",
    "mysql": "SELECT sleep(50)",
    "mariadb": "SELECT sleep(50)",
    "sqlite": ENDLESS,
}
LOCKING = {"postgresql": ["BEGIN", "LOCK t"], "sqlite": ["BEGIN EXCLUSIVE"]}


@pytest.fixture(params=["postgresql", "mysql", "mariadb"])
def server(request):
    return request.getfixturevalue(request.param).run(TABLE)


def sleepers(db):
    if db.kind == "postgresql":
        return db.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()")
    return db.rows("SELECT 1 FROM information_schema.processlist WHERE state = 'User sleep' AND db = database()")


def soon(condition):
    started = time.monotonic()
    wait_for(condition)
    return time.monotonic() - started < 10


def test_a_lock_is_not_waited_for(any_database):
    any_database.run(TABLE)
    with opened(any_database.url, lock=0.1) as database:
        with holding(any_database, *LOCKING.get(any_database.kind, ["LOCK TABLES t WRITE"])):
            assert failure_of(database.rows, "SELECT count(*) FROM t")[0] == "lock"
            if any_database.kind != "sqlite":
                assert database.catalog().table(TableName("t")).primary_key == ("id",)
        assert wait_for(lambda: any_database.rows("SELECT 1 FROM t"))
        assert database.rows("SELECT count(*) FROM t") == [(3,)]


def test_a_slow_query_fails_alone(any_database):
    with opened(any_database.run(TABLE).url, statement=0.5) as database:
        cause, why = failure_of(database.rows, SLOW[any_database.kind])
        assert (cause, "0.5 s of `--statement-timeout`" in why) == ("timeout", True)
        assert database.rows("SELECT count(*) FROM t") == [(3,)]


def test_the_deadline_ends_the_query_on_the_server_too(server):
    with opened(server.url, overall=1) as database:
        assert failure_of(database.rows, SLOW[server.kind]) == ("deadline", "the 1 s of `--timeout` ran out")
        assert failure_of(database.rows, "SELECT 1")[0] == "deadline"
    assert soon(lambda: not sleepers(server))


def test_a_network_that_goes_silent_ends_the_wait(server):
    with Relay(server) as relay, opened(relay.url, statement=0.5, connect=1) as database:
        database.rows("SELECT 1")
        database.grace, relay.is_silent = 0, True
        assert failure_of(database.rows, "SELECT 1")[0] == "timeout"
        assert failure_of(database.rows, "SELECT 1")[0] == "connection"
        started = time.monotonic()
        assert failure_of(database.rows, "SELECT 1")[0] == "connection"
        assert time.monotonic() - started < 0.5


def test_a_dropped_connection_is_made_again_but_not_within_a_snapshot(server):
    with Relay(server) as relay, opened(relay.url) as database:
        database.rows("SELECT 1")
        relay.drop()
        assert database.rows("SELECT count(*) FROM t") == [(3,)]
        with database.snapshot():
            relay.drop()
            assert [failure_of(database.rows, "SELECT 1")[0] for _ in range(2)] == ["connection"] * 2
        assert database.rows("SELECT 1") == [(1,)]


def test_no_table_is_held_between_queries(any_database):
    """Or else an ALTER would wait for the gate, and the application for the ALTER."""
    impatient = {"postgresql": "SET lock_timeout = 900;", "sqlite": ""}.get(
        any_database.kind, "SET lock_wait_timeout = 1;"
    )
    with opened(any_database.run(TABLE).url) as database:
        with database.snapshot(*database.catalog().tables.values()):
            database.rows("SELECT * FROM t")
        assert database.count_of("SELECT * FROM t") == len(database.rows("SELECT * FROM t")) == 3
        any_database.run(f"{impatient} ALTER TABLE t ADD more int")


def test_a_query_is_one_round_trip(server):
    with Relay(server) as relay, opened(relay.url) as database:
        database.rows("SELECT 1")
        before = relay.requests
        assert database.rows("SELECT '%', count(*) FROM t") == [("%", 3)]
        assert relay.requests - before == 1


@pytest.mark.parametrize(
    ("kind", "number"), [("postgresql", signal.SIGINT), ("mysql", signal.SIGINT), ("postgresql", signal.SIGKILL)]
)
def test_the_server_stops_when_the_gate_is_stopped(kind, number, request, tmp_path):
    db = request.getfixturevalue(kind).run(TABLE)
    (tmp_path / "gate.yaml").write_text(f"database: {{assertions: {{slow: {{holds: {SLOW[kind]}}}}}}}")
    command = [sys.executable, "-m", "gate", "db", "verify", "--url", db.url]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE) as gate:
        wait_for(lambda: sleepers(db))
        gate.send_signal(number)
        assert (gate.wait(20), gate.stderr.read()) == (130 if number == signal.SIGINT else -number, b"")
    assert soon(lambda: not sleepers(db))


def test_a_snapshot_sees_no_later_write(server):
    with opened(server.url) as database, database.snapshot(*database.catalog().tables.values()):
        assert database.rows("SELECT count(*) FROM t") == [(3,)]
        server.run("INSERT INTO t VALUES (4)")
        assert database.rows("SELECT count(*) FROM t") == [(3,)]


@pytest.mark.parametrize("is_in_snapshot", [False, True])
def test_a_table_that_is_rewritten_meanwhile_is_not_empty(postgresql, is_in_snapshot):
    postgresql.run(f"{TABLE}; ALTER DATABASE {postgresql.name} SET default_transaction_isolation = serializable")

    def commit_once_awaited():
        wait_for(lambda: postgresql.rows("SELECT 1 FROM pg_locks WHERE NOT granted AND relation = 't'::regclass"))
        migration.execute("COMMIT")

    with opened(postgresql.url, lock=30) as database:
        tables = database.catalog().tables.values()
        with holding(postgresql, "BEGIN", "ALTER TABLE t ALTER id TYPE bigint") as migration:
            (thread := threading.Thread(target=commit_once_awaited)).start()
            if is_in_snapshot:
                with database.snapshot(*tables):
                    assert database.rows("SELECT count(*) FROM t") == [(3,)]
            else:
                assert database.rows("SELECT count(*) FROM t") == [(3,)]
            thread.join()


@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (9)", "CREATE TABLE u (id int)", "DROP TABLE t"])
def test_nothing_is_written(any_database, statement):
    with opened(any_database.run(TABLE).url) as database:
        assert "only" in failure_of(database.rows, statement)[1].lower()
        with database.snapshot():
            assert "only" in failure_of(database.rows, statement)[1].lower()
        assert (len(database.catalog().tables), database.rows("SELECT count(*) FROM t")) == (1, [(3,)])


def test_a_refused_login_says_why_and_holds_no_password(server):
    cause, why = failure_of(opened(server.url_as("admin", PASSWORD + "x")).catalog)
    assert (cause, "admin" in why, PASSWORD in why, "\n" in why) == ("connection", True, False, False)
    assert "nowhere" in failure_of(opened(server._replace(name="nowhere").url).catalog)[1]

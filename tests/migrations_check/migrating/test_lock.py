"""The lock against a second migrator."""

import os
import subprocess
import sys
import time
from contextlib import closing

import pytest

from migrations_check.address import parse_address
from migrations_check.errors import CannotAsk
from migrations_check.migrating import lock as locks
from migrations_check.migrating.lock import lock_of
from tests.gate.workflows.database.migrating import project_of, shop
from tests.gate_db import gate_db
from tests.migrations_check.dialects.servers import pgbouncer
from tests.servers import wait_for

END_THE_LOCK = """SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database d ON d.oid = database
    WHERE locktype = 'advisory' AND datname = current_database()"""


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(locks, "_BEAT_SECONDS", 0.002)
    monkeypatch.setattr(locks, "_POLL_SECONDS", 0.02)


def taken(database, seconds=0):
    return lock_of(parse_address(database.url)).acquire(seconds)


def is_free(database):
    try:
        taken(database).release()
    except CannotAsk as error:
        assert error.cause == "lock", error
        return False
    return True


def test_it_keeps_a_second_out_for_a_bounded_time_and_dies_with_its_process(any_database):
    code = (
        "import sys; from migrations_check.address import parse_address\n"
        "from migrations_check.migrating.lock import lock_of\n"
        "lock = lock_of(parse_address(sys.argv[1])).acquire(0); print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code, any_database.url], stdin=-1, stdout=-1) as holder:
        assert holder.stdout.readline() == b"\n"
        report = gate_db("migrate", "--url", any_database.url, "--lock-wait", "0.1", "--", "false")
        assert (report["exit"], report["notes"]) == (3, ["nothing was run"])
        assert report["unverified"][0]["why"] == "another migrator still holds it after 0.1 seconds"
        holder.kill()
    wait_for(lambda: is_free(any_database))
    assert not os.path.exists(any_database.name + "-gate-lock")


def test_each_database_of_a_server_has_its_own(mysql, postgresql, mysql_instance, postgresql_instance):
    with taken(mysql), taken(postgresql):
        assert [is_free(mysql_instance.new_database()), is_free(postgresql_instance)] == [True, True]


def test_a_concurrent_index_waits_neither_for_its_holder_nor_for_its_beats(postgresql):
    postgresql.run(f"ALTER DATABASE {postgresql.name} SET default_transaction_isolation = 'serializable'")
    postgresql.run("CREATE TABLE t AS SELECT generate_series(1, 100) AS id")
    with taken(postgresql) as lock, closing(postgresql.connect()) as connection:
        connection.execute("SET lock_timeout = '5s'")
        for number in range(100):
            connection.execute(f"CREATE INDEX CONCURRENTLY i{number} ON t (id)")
        assert lock.has_held()


def test_it_outlasts_the_servers_idle_timeouts(postgresql, monkeypatch):
    monkeypatch.setattr(locks, "_BEAT_SECONDS", 30)
    for name in ("idle_in_transaction_session_timeout", "transaction_timeout", "idle_session_timeout"):
        postgresql.run(f"ALTER DATABASE {postgresql.name} SET {name} = '500ms'")
    with taken(postgresql) as lock:
        time.sleep(0.8)
        assert (lock.has_held(), is_free(postgresql)) == (True, False)


def test_behind_pgbouncer_it_holds_through_its_idle_timeout_and_is_not_handed_on(postgresql, tmp_path):
    with pgbouncer(postgresql, tmp_path, "idle_transaction_timeout = 1\ndefault_pool_size = 2\n") as pooled:
        with taken(pooled) as lock:
            time.sleep(1.6)
            assert (is_free(pooled), is_free(postgresql), lock.has_held()) == (False, False, True)
            pooled.run("CREATE TABLE t (id int)").run("CREATE INDEX CONCURRENTLY ON t (id)")
        assert is_free(postgresql)
        assert pooled.rows("SHOW idle_in_transaction_session_timeout") == [("0",)]


def test_a_lock_that_is_lost_is_noticed_and_taken_again(postgresql):
    with taken(postgresql) as lock:
        postgresql.run(END_THE_LOCK)
        wait_for(lambda: not lock.has_held())
        assert not is_free(postgresql)
    code = "import os, sys, psycopg; psycopg.connect(os.environ['DATABASE_URL']).execute(sys.argv[1])"
    report = gate_db("migrate", "--url", shop(postgresql).url, "--", sys.executable, "-c", code, END_THE_LOCK)
    assert (report["exit"], report["unverified"][0]["why"][:11]) == (3, "it was lost")


def test_the_second_migrator_sees_what_the_first_did(postgresql, tmp_path):
    index = 'with op.get_context().autocommit_block():\n    op.execute("CREATE INDEX CONCURRENTLY i ON orders (note)")'
    words = [sys.executable, "-m", "gate", "db", "migrate", "--url", shop(postgresql).url]
    gates = [subprocess.Popen(words, cwd=project_of(tmp_path, index), stdout=-1, text=True) for _ in range(2)]
    outputs = [gate.communicate()[0] for gate in gates]
    assert [gate.returncode for gate in gates] == [0, 0]
    assert sorted("nothing is pending" in output for output in outputs) == [False, True]

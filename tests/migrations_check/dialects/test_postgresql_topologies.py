"""Behind a real PgBouncer, and on a real standby."""

import threading

import pytest

from tests.databases import postgres_server
from tests.gate_db import found, gate_db
from tests.migrations_check.dialects.servers import failure_of, opened, pgbouncer, standby_of
from tests.servers import wait_for

SHOP = """
CREATE SCHEMA shop;
CREATE TABLE shop.customers (id serial PRIMARY KEY);
CREATE TABLE shop.orders (id serial PRIMARY KEY, customer_id int REFERENCES shop.customers);
INSERT INTO shop.customers DEFAULT VALUES;
"""


def test_nothing_is_left_for_the_poolers_next_client(postgresql, tmp_path):
    state = """
    SELECT pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements),
      array_agg(name || '=' || setting ORDER BY name) FROM pg_settings"""
    with pgbouncer(postgresql.run(SHOP), tmp_path) as pooled:
        before = pooled.rows(state)
        url = pooled.url + "?pgbouncer=true&options=-csearch_path%3Dshop%20-cwork_mem%3D9MB"
        assert gate_db("verify", "--url", url)["exit"] == 0
        with opened(url, statement=0.5) as database:
            assert [database.rows("SELECT count(*) + %s FROM customers", [1]) for _ in range(8)] == [[(2,)]] * 8
            assert database.rows("SHOW work_mem") == [("9MB",)]
            assert failure_of(database.count_of, "SELECT 1 FROM pg_sleep(9)")[0] == "timeout"
            assert failure_of(database.rows, "SELECT nothing")[0] == "missing"
            assert pooled.rows(state) == before  # while the gate is connected, and holds no server
            pooled.run("INSERT INTO shop.customers DEFAULT VALUES")


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    with postgres_server(tmp_path_factory.mktemp("primary")) as primary:
        primary.run(SHOP)
        with standby_of(primary, tmp_path_factory.mktemp("standby"), {"max_standby_streaming_delay": 0}) as standby:
            yield primary, standby


def replayed(pair, script):
    primary, standby = pair
    primary.run(script)
    ((position,),) = primary.rows("SELECT pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.rows(f"SELECT 1 WHERE pg_last_wal_replay_lsn() >= '{position}'"))
    return gate_db("verify", "--url", standby.url)


def test_a_standby_passes_and_says_what_it_is(pair):
    report = replayed(pair, "INSERT INTO shop.orders (customer_id) VALUES (1)")
    assert (report["exit"], [gap["what"] for gap in report["skipped"]]) == (
        0,
        ["what the standby has not yet replayed"],
    )


def test_a_standby_shows_a_sequence_behind_and_no_unlogged_table(pair):
    report = replayed(
        pair,
        """CREATE TABLE plans (id serial PRIMARY KEY); INSERT INTO plans VALUES (1);
        CREATE UNLOGGED TABLE carts (customer_id int REFERENCES shop.customers)""",
    )
    assert replayed(pair, "DROP TABLE plans, carts")["exit"] == 0
    assert found(report) == [("db/sequence-behind", "error", "public.plans.id")]
    assert [gap["why"] for gap in report["unverified"]] == [
        "a standby has no rows of an unlogged table; check the primary"
    ]


def test_an_orphan_that_lag_hides_is_no_strict_pass(pair):
    primary, standby = pair
    standby.run("SELECT pg_wal_replay_pause()")
    wait_for(lambda: standby.rows("SELECT 1 WHERE pg_get_wal_replay_pause_state() = 'paused'"))
    primary.run("SET session_replication_role = replica; INSERT INTO shop.orders (customer_id) VALUES (9)")
    codes = [gate_db("verify", "--url", one.url, "--strict")["exit"] for one in pair]
    standby.run("SELECT pg_wal_replay_resume()")
    assert (codes, replayed(pair, "DELETE FROM shop.orders WHERE customer_id = 9")["exit"]) == ([1, 3], 0)


def test_a_query_that_the_replay_cancels_is_asked_again(pair):
    primary, standby = pair
    replayed(pair, "CREATE TABLE busy AS SELECT 1 AS id")

    def truncate():
        wait_for(lambda: standby.rows("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
        primary.run("TRUNCATE busy")

    (thread := threading.Thread(target=truncate)).start()
    with opened(standby.url) as database:
        assert database.rows("SELECT pg_sleep(30) FROM busy") == []
    thread.join()


def test_the_first_host_that_fits_is_taken(pair):
    primary, standby = pair
    url = primary.url.replace("127.0.0.1:", f"127.0.0.1:{standby.port},127.0.0.1:")
    for query, is_standby in (("", True), ("?target_session_attrs=primary", False)):
        with opened(url + query) as database:
            assert database.rows("SELECT pg_is_in_recovery()") == [(is_standby,)]

from textwrap import indent

import pytest

from tests.policies.rules.migration.changes import ENV, FIRST, failure, found, project, severities, sql

RULE = "refused-in-transaction"
INDEX = 'op.create_index("ix", "orders", ["note"], postgresql_concurrently=True)'
BASE = project(
    first=FIRST
    + sql(
        "CREATE INDEX old_ix ON orders (price)",
        "CREATE TYPE state AS ENUM ('new')",
        "CREATE TABLE jobs (state state, label text)",
        "CREATE TABLE events (at int) PARTITION BY RANGE (at)",
        "CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (9)",
        "CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n",
        "CREATE UNIQUE INDEX totals_ix ON totals (n)",
    )
)
ADD_VALUE = sql("ALTER TYPE state ADD VALUE 'done'")


def outside(body):
    return "with op.get_context().autocommit_block():\n" + indent(body, "    ")


@pytest.mark.parametrize(
    "body",
    [
        INDEX,
        'op.drop_index("old_ix", postgresql_concurrently=True)',
        sql("create unique index\n concurrently if not exists ix on orders (id)"),
        sql("DROP INDEX CONCURRENTLY old_ix"),
        sql("REINDEX TABLE CONCURRENTLY orders"),
        sql("REINDEX SCHEMA public"),
        sql("/* tidy */ VACUUM ANALYZE orders"),
        sql("CLUSTER"),
        sql("ALTER TABLE events DETACH PARTITION early CONCURRENTLY"),
        sql("DROP DATABASE IF EXISTS nowhere"),
        sql("DROP TABLESPACE IF EXISTS nowhere"),
        sql("ALTER SYSTEM RESET work_mem"),
        sql("DISCARD ALL"),
    ],
)
def test_refused_inside_and_run_outside(postgresql_instance, tmp_path, body):
    assert "inside a transaction block" in failure(postgresql_instance.new_database(), tmp_path / "in", body, base=BASE)
    assert severities(RULE, body, base=BASE) == ["error"]
    assert failure(postgresql_instance.new_database(), tmp_path / "out", outside(body), base=BASE) == ""
    assert found(RULE, outside(body), base=BASE) == []


def test_several_statements_in_one_call_are_a_transaction(postgresql, tmp_path):
    body = outside(sql("CREATE INDEX CONCURRENTLY a ON orders (id); CREATE INDEX b ON orders (id)"))
    assert "inside a transaction block" in failure(postgresql, tmp_path, body)
    assert severities(RULE, body) == ["error"]


def test_a_raw_commit_does_not_help_with_psycopg_3(postgresql, tmp_path):
    body = sql("COMMIT") + "\n" + INDEX
    assert "inside a transaction block" in failure(postgresql, tmp_path, body)
    assert severities(RULE, body, base=project() | {"requirements.txt": "psycopg[binary]\n"}) == ["error"]
    assert found(RULE, body, base=project() | {"requirements.txt": "psycopg2-binary\n"}) == []
    assert found(RULE, body) == []


@pytest.mark.parametrize(
    "use",
    [
        sql("UPDATE jobs SET state = 'done'"),
        sql("DELETE FROM jobs WHERE state IN ('new', 'done')"),
        sql("INSERT INTO jobs (state) VALUES ('done')"),
        sql("ALTER TABLE orders ADD stage state DEFAULT 'done'"),
        'op.alter_column("jobs", "state", server_default="done")',
    ],
)
def test_an_enum_value_cannot_be_used_before_it_is_committed(postgresql_instance, tmp_path, use):
    bad, good = f"{ADD_VALUE}\n{use}", f"{outside(ADD_VALUE)}\n{use}"
    assert "unsafe use of new value" in failure(postgresql_instance.new_database(), tmp_path / "bad", bad, base=BASE)
    assert severities(RULE, bad, base=BASE) == ["error"]
    assert failure(postgresql_instance.new_database(), tmp_path / "good", good, base=BASE) == ""
    assert found(RULE, good, base=BASE) == []


def test_revisions_share_a_transaction_unless_env_py_parts_them(postgresql_instance, tmp_path):
    bodies = ADD_VALUE, sql("UPDATE jobs SET state = 'done'")
    assert "unsafe use" in failure(postgresql_instance.new_database(), tmp_path / "one", *bodies, base=BASE)
    assert severities(RULE, *bodies, base=BASE) == ["error"]
    parted = BASE | {"migrations/env.py": ENV.replace('"])', '"], transaction_per_migration=True)')}
    assert failure(postgresql_instance.new_database(), tmp_path / "each", *bodies, base=parted) == ""
    assert found(RULE, *bodies, base=parted) == []


@pytest.mark.parametrize(
    "body",
    [
        sql("REFRESH MATERIALIZED VIEW CONCURRENTLY totals", "ANALYZE orders", "REINDEX TABLE orders"),
        sql("UPDATE orders SET note = 'VACUUM' -- CREATE INDEX CONCURRENTLY"),
        ADD_VALUE + "\n" + sql("UPDATE jobs SET label = 'done'", "DELETE FROM jobs WHERE state::text = 'done'"),
        ADD_VALUE + "\n" + sql("INSERT INTO jobs (state, label) VALUES ('new', 'done')"),
        INDEX.replace("True", "False"),
    ],
)
def test_what_a_transaction_takes(postgresql, tmp_path, body):
    assert failure(postgresql, tmp_path, body, base=BASE) == ""
    assert found(RULE, body, base=BASE) == []


def test_mysql_ignores_the_option(mysql, tmp_path):
    assert failure(mysql, tmp_path, INDEX) == ""
    assert found(RULE, INDEX, base=project("mysql")) == []


def test_an_env_py_in_autocommit(postgresql, tmp_path):
    base = project(env=ENV.replace('["connection"]', '["connection"].execution_options(isolation_level="AUTOCOMMIT")'))
    assert failure(postgresql, tmp_path, INDEX, base=base) == ""
    assert found(RULE, INDEX, base=base) == []


@pytest.mark.parametrize(("before", "severities"), [("", ["warning"]), ("op.get_bind().commit()\n", [])])
def test_the_isolation_level_cannot_change_within_a_transaction(before, severities):
    body = before + 'op.get_bind().execution_options(isolation_level="AUTOCOMMIT").execute(sa.text("VACUUM"))'
    assert [finding.severity for finding in found("refused-in-transaction", body)] == severities

"""A retry of `gate db migrate` does not take the first run's damage for old."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.gate.workflows.database.migrating import migrated, project_of, rules, shop, unchecked
from tests.gate_db import gate_db

DELETE = "DELETE FROM customers WHERE id = 2"
REBUILD = 'with op.batch_alter_table("customers", recreate="always") as batch:\n    batch.drop_column("email")'
OLD_DAMAGE = (
    "CREATE TABLE notes (order_id int, CONSTRAINT notes_fk FOREIGN KEY (order_id) REFERENCES orders (id));"
    "INSERT INTO notes VALUES (99)"
)


@pytest.fixture(autouse=True)
def no_database_variable(monkeypatch):
    monkeypatch.delenv("PG_DSN", raising=False)


def orphaning(database):
    statements = filter(str.strip, unchecked(database, DELETE).split(";"))
    return "\n".join(f"op.execute({statement.strip()!r})" for statement in statements)


def has_record(database):
    try:
        return database.rows("SELECT count(*) FROM infragate_unsettled") is not None
    except Exception:
        return False


def test_a_retry_blocks_until_the_damage_is_repaired(any_database, tmp_path):
    shop(any_database).run(unchecked(any_database, OLD_DAMAGE))
    for _ in range(2):
        report = migrated(any_database, tmp_path, orphaning(any_database))
        assert (report["exit"], rules(report), rules(report, "preexisting")) == (1, ["orphans"], ["orphans"])
        assert "orders_fk" in report["findings"][0]["subject"]
    assert has_record(any_database)
    any_database.run("INSERT INTO customers VALUES (2, NULL)")
    report = migrated(any_database, tmp_path, orphaning(any_database))
    assert (report["exit"], rules(report, "preexisting")) == (0, ["orphans"])
    assert not has_record(any_database)


@pytest.mark.parametrize(
    "way",
    [
        {"words": ["--accept-damage"]},
        {"top": "waivers: [{rule: db/rows-lost, reason: restored, until: 2999-01-01}]"},
    ],
)
def test_lost_rows_are_remembered_until_they_are_accepted(sqlite, tmp_path, way):
    shop(sqlite, action="ON DELETE CASCADE")
    keys_on = "connection.connection.execute('PRAGMA foreign_keys = ON')"
    first, retry = (migrated(sqlite, tmp_path, REBUILD, first=keys_on) for _ in range(2))
    assert rules(first) == rules(retry) == ["rows-lost"]
    assert first["findings"][0]["message"] == retry["findings"][0]["message"]
    assert migrated(sqlite, tmp_path, REBUILD, first=keys_on, **way)["exit"] == 0
    assert not has_record(sqlite)


def test_a_lost_key_is_forgotten_once_it_is_back(mariadb, tmp_path):
    drop = 'op.drop_constraint("orders_fk", "orders", type_="foreignkey")\n'
    add = 'op.create_foreign_key("orders_fk", "orders", "customers", ["customer_id"], ["id"])'
    assert "key-lost" in rules(migrated(shop(mariadb), tmp_path, drop + 'op.execute("SELECT nothing")\n' + add))
    mariadb.run("ALTER TABLE orders ADD CONSTRAINT orders_fk FOREIGN KEY (customer_id) REFERENCES customers (id)")
    assert migrated(mariadb, tmp_path, drop + add)["exit"] == 0


def test_a_clean_failure_leaves_no_table(postgresql, tmp_path):
    assert rules(migrated(shop(postgresql), tmp_path, 'op.execute("SELECT 1 / 0")')) == ["migration-failed"]
    assert not has_record(postgresql)


def interrupted(*_):
    raise KeyboardInterrupt


def test_a_gate_that_is_killed_cannot_retry_its_way_to_a_pass(postgresql, tmp_path):
    shop(postgresql).run(unchecked(postgresql, OLD_DAMAGE) + "CREATE PUBLICATION everything FOR ALL TABLES")
    postgresql.run("ALTER TABLE alembic_version REPLICA IDENTITY FULL")
    kill = "import os, psycopg\nif os.path.exists('pid'):\n"
    kill += f"    psycopg.connect({postgresql.url!r}, autocommit=True).execute({unchecked(postgresql, DELETE)!r})\n"
    kill += "    os.kill(int(open('pid').read()), 9)\n    os._exit(1)"
    command = f"echo $$ > pid; exec {sys.executable} -m gate db migrate"
    folder, env = project_of(tmp_path, kill), os.environ | {"PG_DSN": postgresql.url}
    assert subprocess.run(["sh", "-c", command], cwd=folder, env=env).returncode == -9
    assert ("infragate_unsettled",) not in postgresql.rows("SELECT tablename FROM pg_publication_tables")
    (tmp_path / "pid").unlink()
    report = migrated(postgresql, tmp_path, kill)
    assert (report["exit"], rules(report), rules(report, "preexisting")) == (1, ["orphans"], ["orphans"])


def test_a_stop_during_the_check_of_any_command_is_remembered(sqlite, tmp_path, monkeypatch):
    script = f"import sqlite3; sqlite3.connect({shop(sqlite).name!r}).executescript({DELETE!r})"
    words = ["--url", sqlite.url, "--", sys.executable, "-c", script]
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        patch.setattr("gate.workflows.database.migrate.step.examine", interrupted)
        gate_db("migrate", *words)
    assert rules(gate_db("migrate", *words)) == ["orphans"]


def test_old_damage_that_a_retry_changes_is_old_no_more(sqlite, tmp_path):
    shop(sqlite, OLD_DAMAGE)
    first, second = orphaning(sqlite), 'op.execute("UPDATE notes SET order_id = 98")'
    assert rules(migrated(sqlite, tmp_path, first)) == ["orphans"]
    sqlite.run("INSERT INTO customers VALUES (2, NULL)")
    for _ in range(2):
        assert rules(migrated(sqlite, tmp_path, first, second)) == ["orphans"]


def test_a_key_that_was_to_go_is_not_held_against_the_retry(mariadb, tmp_path):
    drop = 'op.execute("ALTER TABLE orders DROP FOREIGN KEY IF EXISTS orders_fk")\n'
    assert "key-lost" not in rules(migrated(shop(mariadb), tmp_path, drop + "raise SystemExit(1)"))
    assert migrated(mariadb, tmp_path, drop)["exit"] == 0


def test_nothing_is_written_to_a_database_that_stays_empty(postgresql):
    assert gate_db("migrate", "--url", postgresql.url, "--", "true")["exit"] == 3
    assert not has_record(postgresql)


def test_a_backup_that_holds_the_table_does_not_stall_the_run(postgresql, tmp_path):
    shop(postgresql, "CREATE TABLE infragate_unsettled (id int, format int, entry text)")
    with postgresql.connect() as backup:
        backup.execute("BEGIN; LOCK infragate_unsettled IN ACCESS SHARE MODE")
        report = migrated(postgresql, tmp_path, words=["--lock-timeout", "1"])
    assert report["exit"] == 0 and "could not be dropped" in report["notes"][0]

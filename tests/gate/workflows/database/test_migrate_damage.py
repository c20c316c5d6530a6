"""Old damage against new, lost keys and lost rows."""

import time

import pytest

from gate.workflows.database.migrate.migrator import Step
from migrations_check.migrating import baseline
from tests.gate.workflows.database.migrating import rules, shop, simulated, unchecked
from tests.gate_db import gate_db

ORPHAN = "INSERT INTO orders (id, customer_id) VALUES (9, 99)"
NOTE = "UPDATE orders SET note = 'x'"
ELSEWHERE = "CREATE TABLE other (id int)"


def damaged(database):
    return shop(database).run(unchecked(database, ORPHAN))


def ages(report):
    return report["verdict"], rules(report), rules(report, "preexisting")


OLD, NEW = ("pass", [], ["orphans"]), ("blocked", ["orphans"], [])


@pytest.mark.parametrize(
    ("sql", "age"),
    [
        (NOTE, OLD),
        ("ALTER TABLE orders RENAME TO sales; ALTER TABLE customers RENAME TO buyers", OLD),
        ("ALTER TABLE orders RENAME COLUMN customer_id TO buyer_id", OLD),
        ("DELETE FROM customers WHERE id = 1", NEW),
        ("DELETE FROM orders WHERE id = 9; DELETE FROM customers WHERE id = 1", NEW),
        ("ALTER TABLE orders RENAME TO sales; UPDATE sales SET customer_id = 99 WHERE id = 1", NEW),
    ],
    ids=["touched", "tables renamed", "column renamed", "grown", "same count", "renamed and grown"],
)
@pytest.mark.parametrize(
    ("kind", "is_read"),
    [("postgresql", True), ("postgresql", False), ("mysql", False), ("mariadb", True), ("sqlite", True)],
)
def test_old_orphans_pass_and_new_ones_block(kind, request, tmp_path, sql, age, is_read):
    database = damaged(request.getfixturevalue(kind))
    upgrade = f"op.execute({sql!r})" if is_read else "op.execute(open('next.sql').read())"
    script = unchecked(database, sql) if age == NEW else sql
    assert ages(simulated(database, tmp_path, upgrade, script)) == age


def test_a_constraint_added_over_orphans_that_gate_yaml_knew_is_new(postgresql, tmp_path):
    spec = "keys: [{table: orders, columns: [referrer_id], parent: customers}]"
    assert ages(simulated(shop(postgresql), tmp_path, NOTE, spec=spec)) == OLD
    postgresql.run("UPDATE alembic_version SET version_num = '0001'")
    adding = "ALTER TABLE orders ADD FOREIGN KEY (referrer_id) REFERENCES customers NOT VALID"
    assert ages(simulated(postgresql, tmp_path, adding, step=Step(tests_rows=False), spec=spec)) == NEW


@pytest.fixture
def scanned(monkeypatch):
    """The child tables that the baseline scans, when none is small enough to be scanned anyway."""
    children, plan = [], baseline.orphan_checks
    monkeypatch.setattr(baseline, "cheap_keys", lambda inspection, keys: [])
    monkeypatch.setattr(
        baseline, "orphan_checks", lambda one, keys: children.extend(k.child.name for k in keys) or plan(one, keys)
    )
    return children


def settled(database):
    """MySQL's times are in whole seconds, and PostgreSQL's counts come in as a session ends."""
    time.sleep(0.1 if database.kind == "postgresql" else 1.1)
    return database


@pytest.mark.parametrize("kind", ["postgresql", "mysql", "mariadb"])
def test_an_untouched_table_is_not_scanned_and_needs_the_servers_word(kind, request, tmp_path, scanned):
    database = settled(damaged(request.getfixturevalue(kind)))
    assert (ages(simulated(database, tmp_path, ELSEWHERE)), scanned) == (OLD, [])
    hidden = unchecked(database, "DELETE FROM orders WHERE id = 9; DELETE FROM customers WHERE id = 1")
    report = simulated(database.run("UPDATE alembic_version SET version_num = '0001'"), tmp_path, "pass", hidden)
    assert (ages(report), scanned) == (("unverified", ["orphans?"], []), [])
    assert "--full-baseline" in report["unverified"][0]["why"]


@pytest.mark.parametrize(
    ("meanwhile", "verdict"),
    [
        ("INSERT INTO customers VALUES (4); INSERT INTO orders VALUES (4, 4); UPDATE customers SET email = ''", "pass"),
        ("SET session_replication_role = replica; INSERT INTO orders VALUES (4, 99)", "unverified"),
        ("SET session_replication_role = replica; UPDATE customers SET id = 5 WHERE id = 1", "unverified"),
    ],
    ids=["application", "child", "parent"],
)
def test_a_busy_table_keeps_its_witness_unless_a_write_may_have_orphaned(
    postgresql, tmp_path, scanned, meanwhile, verdict
):
    assert simulated(settled(damaged(postgresql)), tmp_path, "pass", meanwhile)["verdict"] == verdict


def test_the_baseline_follows_cascades_triggers_and_what_it_cannot_read(postgresql, tmp_path, scanned):
    more = """CREATE TABLE lines (order_id int REFERENCES orders); CREATE TABLE log (id int);
        CREATE TABLE tags (id int PRIMARY KEY); CREATE TABLE uses (tag_id int REFERENCES tags);
        CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN DELETE FROM tags; RETURN NULL; END $$;
        CREATE TRIGGER t AFTER INSERT ON log EXECUTE FUNCTION f()"""
    shop(postgresql, more, "ON DELETE CASCADE")
    for sql, children in {
        "CREATE INDEX i ON orders (note)": [],
        "ALTER TABLE uses ADD x int DEFAULT 0": [],
        "ALTER TABLE uses ADD x float DEFAULT random()": ["uses"],
        "INSERT INTO customers VALUES (8)": ["orders"],
        "DELETE FROM customers WHERE id = 8": ["lines", "orders"],
        "UPDATE customers SET id = 9 WHERE id = 8": ["orders"],
        "TRUNCATE customers CASCADE": ["lines", "orders"],
        "INSERT INTO log VALUES (1)": ["uses"],
        "CALL tidy()": ["lines", "orders", "uses"],
    }.items():
        scanned.clear()
        simulated(postgresql, tmp_path, f"op.execute({sql!r})", "", status=1)
        assert sorted(scanned) == children, sql
    scanned.clear()
    simulated(postgresql, tmp_path, "pass", "", step=Step(scans_all=True))
    assert len(scanned) == 3


@pytest.mark.parametrize(
    ("sql", "verdict"), [(NOTE, "pass"), ("UPDATE orders SET customer_id = 999999 WHERE id = 60000", "unverified")]
)
@pytest.mark.parametrize("kind", ["postgresql", "sqlite"])
def test_more_orphans_than_are_tallied_still_cannot_hide_a_new_one(kind, request, tmp_path, sql, verdict):
    database = shop(request.getfixturevalue(kind))
    numbers = "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 60000) SELECT i, i FROM n"
    database.run(unchecked(database, f"INSERT INTO orders (id, customer_id) {numbers}"))
    assert simulated(database, tmp_path, f"op.execute({sql!r})", unchecked(database, sql))["verdict"] == verdict


@pytest.mark.parametrize("kind", ["postgresql", "mysql", "mariadb"])
def test_a_parent_that_is_emptied_out_of_sight_has_no_witness(kind, request, tmp_path, scanned):
    database = shop(request.getfixturevalue(kind))
    emptying = unchecked(database, "DELETE FROM customers" if kind == "postgresql" else "TRUNCATE customers")
    if kind != "postgresql":  # it forgets when the table was last written, as a restart does
        database.run("OPTIMIZE TABLE customers")
    assert (simulated(settled(database), tmp_path, "pass", emptying)["verdict"], scanned) == ("unverified", [])


FAULTS = """CREATE TABLE tags (id serial PRIMARY KEY, n int); INSERT INTO tags VALUES (1, -1);
    ALTER TABLE tags ADD CONSTRAINT c CHECK (n > 0) NOT VALID; ALTER TABLE orders DISABLE TRIGGER ALL;
    CREATE INDEX i ON tags (n); UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'i'::regclass"""
RENAMES = """ALTER TABLE tags RENAME TO labels; ALTER TABLE orders RENAME TO sales; ALTER INDEX i RENAME TO j;
    ALTER TABLE labels RENAME CONSTRAINT c TO d; ALTER SEQUENCE tags_id_seq RENAME TO labels_id_seq"""


@pytest.mark.parametrize(
    ("sql", "new"),
    [(RENAMES, []), ("INSERT INTO tags VALUES (2, 1)", ["sequence-behind"])],
    ids=["renamed", "grown"],
)
def test_other_faults_are_old_until_they_grow(postgresql, tmp_path, sql, new):
    every = ["broken-check", "disabled-trigger", "invalid-index", "sequence-behind"]
    _, found, old = ages(simulated(shop(postgresql, FAULTS), tmp_path, sql))
    assert (found, [rule.rstrip("?") for rule in old]) == (new, [rule for rule in every if rule not in new])


def test_an_assertion_is_never_old_damage(sqlite, tmp_path):
    spec = "assertions: {notes: {no_rows: SELECT id FROM orders WHERE note IS NULL}}"
    assert ages(simulated(shop(sqlite), tmp_path, ELSEWHERE, spec=spec))[::2] == ("blocked", [])
    sqlite.run("UPDATE alembic_version SET version_num = '0001'")
    assert ages(simulated(sqlite, tmp_path, NOTE, spec=spec)) == ("pass", [], [])


DROP = "ALTER TABLE orders DROP CONSTRAINT orders_fk"
READ_DROP = f"op.execute({DROP!r})\n"
READ_ADD = 'op.create_foreign_key("again", "orders", "customers", ["customer_id"], ["id"])'


@pytest.mark.parametrize(
    ("upgrade", "sql", "status", "found"),
    [
        (READ_DROP, f"{DROP}; DELETE FROM customers WHERE id = 1", 0, []),
        ("pass", DROP, 0, ["key-lost"]),
        ("pass", f"{DROP}; DELETE FROM customers WHERE id = 1", 0, ["key-lost", "orphans"]),
        (READ_DROP, DROP, 1, ["migration-failed"]),
        (READ_DROP + READ_ADD, DROP, 1, ["key-lost", "migration-failed"]),
        (f"{READ_DROP}try:\n    {READ_ADD}\nexcept Exception:\n    pass", DROP, 0, ["key-lost"]),
        ("op.execute(open('next.sql').read())", DROP, 0, ["key-lost?"]),
        ("ALTER TABLE customers DROP CONSTRAINT customers_pkey CASCADE", None, 0, ["key-lost?"]),
        ("ALTER TABLE orders DROP customer_id", None, 0, []),
        ("DROP TABLE customers CASCADE", None, 0, []),
        ("ALTER TABLE orders RENAME CONSTRAINT orders_fk TO other", None, 0, []),
    ],
)
def test_a_key_that_is_gone(postgresql, tmp_path, upgrade, sql, status, found):
    report = simulated(shop(postgresql), tmp_path, upgrade, sql, status)
    assert [rule for rule in rules(report) if not rule.startswith("half")] == found
    if found == ["key-lost"]:
        postgresql.run(report["findings"][-1]["fix"].partition("with: ")[2])
        assert gate_db("verify", "--url", postgresql.url)["checked"]["foreign keys"] == 1


def rebuild(table, columns):
    copy = f"CREATE TABLE copy ({columns}); INSERT INTO copy SELECT * FROM {table}"
    return f"{copy}; DROP TABLE {table}; ALTER TABLE copy RENAME TO {table}"


REBUILD = rebuild("customers", "id int PRIMARY KEY, email text")
LINES = "CREATE TABLE lines (order_id int REFERENCES orders ON DELETE CASCADE); INSERT INTO lines VALUES (1);"


@pytest.mark.parametrize(
    ("action", "first", "keys", "lost"),
    [
        ("CASCADE", "", "ON", ["lines", "orders"]),
        ("CASCADE", "", "OFF", []),
        ("SET NULL", "", "ON", ["orders"]),
        ("CASCADE", "DELETE FROM customers WHERE id = 3;", "ON", ["lines", "orders"]),
        ("CASCADE", "DELETE FROM orders WHERE id = 2;", "ON", ["lines", "orders"]),
        ("CASCADE", "DELETE FROM lines; DELETE FROM orders;", "ON", []),
    ],
)
def test_rows_that_a_rebuild_took_along(sqlite, tmp_path, action, first, keys, lost):
    report = simulated(
        shop(sqlite, LINES, f"ON DELETE {action}"), tmp_path, f"PRAGMA foreign_keys={keys};{first}{REBUILD}"
    )
    assert sorted((one["rule"], one["severity"], one["subject"]) for one in report["findings"]) == [
        ("db/rows-lost", "error", f"main.{table}") for table in lost
    ]


def test_a_rebuild_that_forgets_a_key(sqlite, tmp_path):
    upgrade = rebuild("orders", "id int PRIMARY KEY, customer_id int, referrer_id int, note text")
    assert rules(simulated(shop(sqlite), tmp_path, upgrade)) == ["key-lost?"]


def test_a_large_table_that_keeps_its_unbound_rows_is_seen_to_lose_the_others(sqlite, tmp_path):
    many = "WITH RECURSIVE n(i) AS (SELECT 10 UNION ALL SELECT i + 1 FROM n WHERE i < 12000) SELECT i FROM n"
    shop(sqlite, f"INSERT INTO orders (id) {many}", "ON DELETE CASCADE")
    (finding,) = simulated(sqlite, tmp_path, f"PRAGMA foreign_keys=ON; {REBUILD}")["findings"]
    assert "had 11,993 rows before the migration, and has 11,991" in finding["message"]


@pytest.mark.parametrize(
    ("upgrade", "sql", "found"),
    [
        ("DELETE FROM orders", None, []),
        ("DROP TABLE orders", None, []),
        ("ALTER TABLE orders RENAME TO old_orders; CREATE TABLE orders (id int)", None, []),
        ('op.add_column("orders", sa.Column("x", sa.Integer))', "ALTER TABLE orders ADD x int; DELETE FROM orders", []),
        ("op.execute(open('next.sql').read())", "DELETE FROM orders", ["rows-lost?"]),
    ],
    ids=["deleted", "dropped", "renamed", "drained meanwhile", "unread"],
)
@pytest.mark.parametrize("kind", ["postgresql", "mariadb", "sqlite"])
def test_rows_that_go_in_other_ways(kind, request, tmp_path, upgrade, sql, found):
    assert rules(simulated(shop(request.getfixturevalue(kind)), tmp_path, upgrade, sql)) == found


def test_a_table_with_the_history_of_a_queue_may_drain_under_any_command(postgresql, tmp_path):
    shop(postgresql, "CREATE TABLE jobs AS SELECT generate_series(1, 9) AS id; DELETE FROM jobs WHERE id < 7")
    assert rules(simulated(settled(postgresql), tmp_path, "op.execute(input())", "DELETE FROM jobs")) == []

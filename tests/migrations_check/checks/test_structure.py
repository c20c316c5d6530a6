import re
import threading

import psycopg
import pytest

from tests.gate_db import found, gate_db
from tests.migrations_check.dialects.servers import holding, new_user
from tests.servers import wait_for

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, email text);
CREATE TABLE orders (customer_id int CONSTRAINT by_customer REFERENCES customers, total int);
"""
PARTITIONED = """
CREATE TABLE customers (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE customers_0 PARTITION OF customers DEFAULT;
CREATE TABLE orders (customer_id int CONSTRAINT by_customer REFERENCES customers, total int) PARTITION BY LIST (total);
CREATE TABLE orders_0 PARTITION OF orders FOR VALUES IN (0);
CREATE TABLE orders_1 PARTITION OF orders DEFAULT;
"""
REPLICA = """DO $$ DECLARE name text; BEGIN FOR name IN SELECT tgname FROM pg_trigger WHERE tgrelid = 'orders'::regclass
LOOP EXECUTE format('ALTER TABLE orders ENABLE {} TRIGGER %I', name); END LOOP; END $$"""


def verified(db):
    return gate_db("verify", "--url", db.url)


def mend(db, report):
    """Runs the SQL that ends each fix, which must leave nothing to report."""
    for finding in report["findings"]:
        db.run(re.split(r": (?=[A-Z]{3})", finding["fix"])[-1])
    assert (verified(db)["exit"], found(verified(db))) == (0, [])


@pytest.mark.parametrize(
    ("script", "table", "words"),
    [
        (SHOP + "ALTER TABLE orders DISABLE TRIGGER ALL", "orders", "`by_customer` on `public.orders` are disabled"),
        (SHOP + "ALTER TABLE customers DISABLE TRIGGER ALL", "customers", "`by_customer` on `public.customers`"),
        (SHOP + REPLICA.format("REPLICA"), "orders", "fire only for replication"),
        (PARTITIONED + "ALTER TABLE orders_1 DISABLE TRIGGER ALL", "orders", "(in `public.orders_1`)"),
        (PARTITIONED + "ALTER TABLE customers_0 DISABLE TRIGGER ALL", "customers", "enforce `by_customer` on"),
    ],
)
def test_a_keys_triggers_are_off(postgresql, script, table, words):
    report = verified(postgresql.run(script))
    assert found(report) == [("db/disabled-trigger", "error", f"public.{table}")]
    assert words in report["findings"][0]["message"]
    mend(postgresql, report)


def test_other_states_of_triggers_are_no_fault(postgresql):
    postgresql.run(f"""{SHOP} {REPLICA.format("ALWAYS")};
    CREATE TRIGGER own BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
    ALTER TABLE orders DISABLE TRIGGER USER""")
    assert found(verified(postgresql)) == []


def test_every_session_is_a_replica(postgresql):
    report = verified(postgresql.run(f"{SHOP} ALTER DATABASE {postgresql.name} SET session_replication_role = replica"))
    assert found(report) == [("db/disabled-trigger", "error", "session_replication_role")]
    mend(postgresql, report)


def test_mysqls_switches(any_mysql):
    any_mysql.run("""
    CREATE TABLE t (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES t (id));
    CREATE TABLE old (a int, KEY (a)) ENGINE MyISAM; ALTER TABLE old DISABLE KEYS; SET GLOBAL foreign_key_checks = 0""")
    try:
        report = verified(any_mysql)
    finally:
        any_mysql.run("SET GLOBAL foreign_key_checks = 1")
    assert sorted(rule for rule, _, _ in found(report)) == ["db/disabled-trigger", "db/invalid-index"]
    mend(any_mysql, report)


def test_a_concurrent_build_failed_and_its_retry_did_nothing(postgresql):
    postgresql.run(SHOP + "INSERT INTO customers VALUES (1, 'a'), (2, 'a')")
    build = "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS one_email ON customers (email)"
    for statement in (build, "REINDEX INDEX CONCURRENTLY one_email"):
        with pytest.raises(psycopg.errors.UniqueViolation):
            postgresql.run(statement)
    report = verified(postgresql.run(build))
    assert sorted(found(report)) == [
        ("db/invalid-index", "error", "public.customers.one_email"),
        ("db/invalid-index", "warning", "public.customers.one_email_ccnew"),
    ]
    mend(postgresql.run("DELETE FROM customers WHERE id = 2"), report)


def test_an_index_that_is_being_built_is_skipped(postgresql):
    reader = new_user(postgresql.run(SHOP), "GRANT SELECT ON orders, customers TO {}")
    build = threading.Thread(target=postgresql.run, args=["CREATE INDEX CONCURRENTLY by_total ON orders (total)"])
    with holding(postgresql, "BEGIN", "INSERT INTO orders VALUES (NULL, 1)"):
        build.start()
        wait_for(lambda: postgresql.rows("SELECT 1 FROM pg_index WHERE NOT indisvalid"))
        reports = [gate_db("verify", "--url", url) for url in (postgresql.url, reader)]
    build.join()
    for report in reports:
        assert (report["exit"], [gap["what"] for gap in report["skipped"]]) == (0, ["the index public.by_total"])


@pytest.mark.parametrize(
    ("tables", "totals", "rule", "severity"),
    [
        (SHOP, "(-1), (-2), (NULL), (3)", "db/broken-check", "error"),
        (PARTITIONED, "(-1), (-2), (0)", "db/broken-check", "error"),
        (SHOP, "(NULL), (3)", "db/unvalidated-constraint", "warning"),
    ],
)
def test_a_check_that_is_not_valid(postgresql, tables, totals, rule, severity):
    postgresql.run(f"""{tables} INSERT INTO orders (total) VALUES {totals};
    ALTER TABLE orders ADD CONSTRAINT "100% sure" CHECK (total % 1000 >= 0) NOT VALID""")
    report = verified(postgresql)
    assert found(report) == [(rule, severity, "public.orders.100% sure")]
    assert ("2 rows" in report["findings"][0]["message"]) == (severity == "error")
    mend(postgresql.run("DELETE FROM orders WHERE total < 0"), report)


@pytest.mark.parametrize(("state", "rule"), [("it''s", "db/unvalidated-constraint"), ("x", "db/broken-check")])
def test_a_check_that_is_not_enforced(mysql, state, rule):
    mysql.run(f"""CREATE TABLE t (state varchar(9), CONSTRAINT known CHECK (state IN ('it''s', 'é%')) NOT ENFORCED);
    INSERT INTO t VALUES ('{state}'), ('é%'), (NULL)""")
    report = verified(mysql)
    assert [(one, subject) for one, _, subject in found(report)] == [(rule, f"{mysql.name}.t.known")]
    mend(mysql.run("DELETE FROM t WHERE state = 'x'"), report)

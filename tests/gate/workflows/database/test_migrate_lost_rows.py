"""Rows that go in a migration which does not name them."""

import pytest

from tests.gate.workflows.database.migrating import rules, shop, simulated

DELETE = "DELETE FROM customers WHERE id = 2"
UNREAD = "op.execute(open('next.sql').read())"
MANY = "INSERT INTO orders (id, customer_id) SELECT n, 1 FROM generate_series(3, 30000) n;"
SWAP = "CREATE TABLE copy (LIKE orders); {} DROP TABLE orders; ALTER TABLE copy RENAME TO orders"


def messages(report):
    return [one["message"] for one in report["findings"] if one["rule"] == "db/rows-lost"]


@pytest.mark.parametrize(
    ("action", "upgrade", "lost"),
    [
        ("CASCADE", DELETE, "30,000 rows before the migration, and has 29,999"),
        ("SET NULL", DELETE, "30,000 rows with a value in `customer_id` before the migration, and has 29,999"),
        ("RESTRICT", "TRUNCATE customers CASCADE", "30,000 rows before the migration, and has 0"),
        ("CASCADE", f"UPDATE orders SET customer_id = 1 WHERE customer_id = 2; {DELETE}", None),
        ("CASCADE", f"DELETE FROM orders WHERE customer_id = 2; {DELETE}", None),
    ],
)
def test_a_delete_that_cascades(postgresql, tmp_path, action, upgrade, lost):
    report = simulated(shop(postgresql, MANY, f"ON DELETE {action}"), tmp_path, upgrade)
    told = [f"`public.orders` had {lost}: a delete from `public.customers` cascades to them"] if lost else []
    assert (report["verdict"], messages(report)) == ("pass", told)


@pytest.mark.parametrize(
    ("sql", "found"),
    [
        ("DELETE FROM orders WHERE id > 29000", []),
        ("DELETE FROM orders WHERE id > 12000", ["rows-lost?"]),
        ("TRUNCATE customers CASCADE", ["rows-lost", "rows-lost"]),
    ],
)
def test_a_large_table_under_sql_that_cannot_be_read(postgresql, tmp_path, sql, found):
    assert rules(simulated(shop(postgresql, MANY), tmp_path, UNREAD, sql)) == found


@pytest.mark.parametrize(("copying", "losses"), [("", 1), ("INSERT INTO copy SELECT * FROM orders;", 0)])
def test_a_table_that_is_replaced(postgresql, tmp_path, copying, losses):
    assert len(messages(simulated(shop(postgresql), tmp_path, SWAP.format(copying)))) == losses


def test_a_table_that_is_too_large_to_count_is_listed(sqlite, tmp_path, monkeypatch):
    monkeypatch.setattr("migrations_check.migrating.lost_rows.MOST_OF_A_LONE_TABLE", 2)
    shop(sqlite, "CREATE TABLE log (n int); INSERT INTO log VALUES (1), (2), (3)")
    report = simulated(sqlite, tmp_path, UNREAD, "SELECT 1")
    assert "whether main.log lost rows" in [gap["what"] for gap in report["skipped"]]

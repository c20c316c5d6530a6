"""Rows and values that the change itself brings. Each case runs on the server."""

import pytest

from tests.policies.rules.migration.changes import failure, found, sql

SEEDED = ("CREATE TABLE t (a int)", "INSERT INTO t VALUES (1)")
TENANTS = "CREATE TABLE tenants (id int PRIMARY KEY)"
OWNED = "ALTER TABLE orders ADD tenant int NOT NULL DEFAULT 1 REFERENCES tenants"
TRIGGER = (
    "CREATE FUNCTION f() RETURNS trigger AS $$ BEGIN NEW.n = 1; RETURN NEW; END $$ LANGUAGE plpgsql",
    "CREATE TRIGGER f BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION f()",
)
ADD, TIGHTEN = "ALTER TABLE orders ADD n int", "ALTER TABLE orders ALTER n SET NOT NULL"


@pytest.mark.parametrize(
    ("statements", "severities"),
    [
        ((*SEEDED, "ALTER TABLE t ADD b int NOT NULL"), ["error"]),
        ((*SEEDED, "TRUNCATE t", "ALTER TABLE t ADD b int NOT NULL"), []),
        (("CREATE TABLE t AS SELECT * FROM orders", "ALTER TABLE t ADD b int NOT NULL"), ["error"]),
        (("CREATE DOMAIN cents AS int DEFAULT 0", "ALTER TABLE orders ADD n cents NOT NULL"), []),
        ((TENANTS, OWNED), ["error"]),
        ((TENANTS, "INSERT INTO tenants VALUES (1)", OWNED), []),
        ((ADD, "ALTER TABLE orders ADD CHECK (n IS NOT NULL)"), ["warning"]),
        ((ADD, *TRIGGER, "UPDATE orders SET id = id", TIGHTEN), []),
        ((ADD, *TRIGGER, TIGHTEN), ["error"]),
    ],
)
def test_a_finding_is_what_the_server_refuses(postgresql, tmp_path, statements, severities):
    assert bool(failure(postgresql, tmp_path, sql(*statements))) == bool(severities)
    assert [finding.severity for finding in found(None, sql(*statements))] == severities


def test_a_session_flushes_when_its_block_ends():
    fill = "with sa.orm.Session(op.get_bind()) as s, s.begin():\n    for order in s.query(Order):\n        order.n = 1"
    assert found(None, "\n".join((sql(ADD), fill, sql(TIGHTEN)))) == []

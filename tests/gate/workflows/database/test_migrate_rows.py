"""Pending constraints against the rows that are there."""

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from tests.gate.workflows.database.migrating import rules, shop, simulated, unchecked

KEY = 'op.create_foreign_key("k", "orders", "customers", ["referrer_id"], ["id"])'
UNIQUE = 'op.create_unique_constraint("u", "customers", ["email"])'
NOT_NULL = 'op.alter_column("orders", "note", nullable=False)'


def added(column, table="orders"):
    return f'op.add_column("{table}", sa.Column({column}))\n'


def tried(database, folder, upgrade):
    """What the gate said before the step, which does nothing and fails."""
    report = simulated(database, folder, upgrade, sql="", status=1)
    assert [gap for gap in report["skipped"] if "beforehand" in gap["why"]] == []
    found = [one for one in report["findings"] if one["rule"] == "db/rows-violate"]
    assert report["has_run"] == all(one["severity"] == "warning" for one in found)
    return [(one["severity"], one["subject"].partition(".")[2]) for one in found]


EVERYWHERE = [
    (KEY, "orders.k"),
    (KEY.replace("referrer_id", "id"), None),
    (UNIQUE, "customers.u"),
    (UNIQUE.replace('"email"', '"email", "id"'), None),
    ('op.create_index("u", "customers", ["email"], unique=True)', "customers.u"),
    ('op.create_index("u", "customers", ["email"])', None),
    ('op.create_index("u", "orders", ["note"], unique=True)', None),
    ('op.create_index("u", "customers", [sa.text("(lower(email))")], unique=True)', "customers.u"),
    ('op.create_index("u", "customers", [sa.text("(id + 1)")], unique=True)', None),
    (NOT_NULL, "orders.note"),
    (NOT_NULL.replace("note", "customer_id"), None),
    ('op.create_check_constraint("c", "orders", "referrer_id < 10")', "orders.c"),
    ('op.create_check_constraint("c", "orders", "referrer_id > 10")', None),
    ('op.rename_table("orders", "sales")\n' + KEY.replace('"orders"', '"sales"'), "orders.k"),
    ('op.rename_table("customers", "buyers")\n' + KEY.replace('"customers"', '"buyers"'), "orders.k"),
    (
        'op.alter_column("customers", "email", new_column_name="a b%")\n' + UNIQUE.replace("email", "a b%"),
        "customers.u",
    ),
    (added('"x", sa.Integer') + NOT_NULL.replace("note", "x"), "orders.x"),
    (added('"x", sa.Integer, server_default="1"') + NOT_NULL.replace("note", "x"), None),
    (added('"x", sa.Integer') + 'op.execute("UPDATE orders SET x = 1")\n' + NOT_NULL.replace("note", "x"), None),
    (added('"x", sa.Integer, sa.ForeignKey("customers.id")'), None),
    (added('"x", sa.Integer, server_default="9"') + KEY.replace("referrer_id", "x"), "orders.k"),
    (added('"x", sa.Integer, server_default="3"') + KEY.replace("referrer_id", "x"), None),
    (added('"x", sa.String(9), server_default="a"', "customers") + UNIQUE.replace("email", "x"), "customers.u"),
    (added('"x", sa.Uuid, server_default=sa.text("uuid()")', "customers") + UNIQUE.replace("email", "x"), None),
    (added('"x", sa.Integer', "customers") + UNIQUE.replace("email", "x"), None),
    (added('"x", sa.Integer, server_default="5"') + 'op.create_check_constraint("c", "orders", "x <= 10")', None),
    (added('"x", sa.Integer, server_default="5"') + 'op.create_check_constraint("c", "orders", "x < id")', "orders.c"),
    ('op.create_table("t", sa.Column("id", sa.Integer, unique=True))\n' + KEY.replace("customers", "t"), "orders.k"),
    (
        'op.create_table("t", sa.Column("id", sa.Integer, unique=True))\n'
        + 'op.execute("INSERT INTO t SELECT referrer_id FROM orders")\n'
        + KEY.replace("customers", "t"),
        None,
    ),
    ('op.drop_column("orders", "referrer_id")\n' + added('"referrer_id", sa.Integer') + KEY, None),
    ('op.drop_table("orders")\nop.create_table("orders", sa.Column("note", sa.Text))\n' + NOT_NULL, None),
]


def test_each_demand_and_its_twin(any_database, tmp_path):
    shop(any_database)
    for upgrade, subject in EVERYWHERE:
        assert tried(any_database, tmp_path, upgrade) == ([("error", subject)] if subject else []), upgrade


def is_refused(database, upgrade):
    """By the server, when Alembic runs it."""
    with sa.create_engine(database.url, poolclass=sa.NullPool).connect() as connection:
        try:
            exec(upgrade, {"sa": sa, "op": Operations(MigrationContext.configure(connection))})
        except (sa.exc.IntegrityError, sa.exc.DataError):
            return True
    return False


def test_the_server_agrees_with_each_expectation(postgresql):
    shop(postgresql, "CREATE FUNCTION uuid() RETURNS uuid LANGUAGE sql AS 'SELECT gen_random_uuid()'")
    assert [upgrade for upgrade, subject in EVERYWHERE if is_refused(postgresql, upgrade) != bool(subject)] == []


@pytest.mark.parametrize(
    "upgrade",
    [
        'op.execute("UPDATE orders SET referrer_id = NULL")\n' + KEY,
        'op.execute("INSERT INTO customers (id) VALUES (77)")\n' + KEY,
        'op.execute("DELETE FROM customers WHERE id = 1")\n' + KEY.replace("customers", "orders"),
        'op.execute("INSERT INTO log VALUES (1)")\n' + KEY,
        'op.execute("SELECT repair()")\n' + KEY,
        "if sa.inspect(op.get_bind()).has_table('log'):\n    " + KEY,
    ],
    ids=["child", "parent", "cascade", "trigger", "function", "conditional"],
)
def test_what_may_be_repaired_or_not_reached_is_a_warning(postgresql, tmp_path, upgrade):
    trigger = """CREATE TABLE log (id int); CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN UPDATE orders SET referrer_id = NULL; RETURN NULL; END $$;
        CREATE TRIGGER t AFTER INSERT ON log EXECUTE FUNCTION f()"""
    assert tried(shop(postgresql, trigger, "ON DELETE CASCADE"), tmp_path, upgrade) == [("warning", "orders.k")]


def test_a_write_elsewhere_or_later_repairs_nothing(postgresql, tmp_path):
    shop(postgresql, "CREATE TABLE log (id int)")
    upgrade = f'op.execute("DELETE FROM log")\n{KEY}\nop.execute("DELETE FROM orders")'
    assert tried(postgresql, tmp_path, upgrade) == [("error", "orders.k")]


def test_what_only_postgresql_has(postgresql, tmp_path):
    shop(postgresql, "ALTER TABLE orders ADD CONSTRAINT c CHECK (id > 1) NOT VALID; CREATE INDEX i ON customers (id);")
    postgresql.run("ALTER TABLE orders ADD CONSTRAINT v FOREIGN KEY (referrer_id) REFERENCES customers NOT VALID")
    postgresql.run("UPDATE customers SET id = 40000 WHERE id = 3")
    for sql, subject in [
        ("CREATE UNIQUE INDEX u ON customers (email) WHERE id < 3", "customers.u"),
        ("CREATE UNIQUE INDEX u ON customers (email) WHERE id > 1", None),
        ("CREATE UNIQUE INDEX IF NOT EXISTS i ON customers (email)", None),
        ("CREATE UNIQUE INDEX u ON customers (lower(email) DESC)", "customers.u"),
        ("CREATE UNIQUE INDEX u ON customers (lower(email), id)", None),
        ("DROP INDEX i; CREATE UNIQUE INDEX i ON customers (email)", "customers.i"),
        ("ALTER TABLE orders ADD CONSTRAINT u UNIQUE NULLS NOT DISTINCT (note)", None),
        ("ALTER TABLE orders ADD x int, ADD CONSTRAINT u UNIQUE NULLS NOT DISTINCT (x)", "orders.u"),
        ("ALTER TABLE orders VALIDATE CONSTRAINT c", "orders.c"),
        ("ALTER TABLE orders VALIDATE CONSTRAINT v", "orders.v"),
        ("ALTER TABLE orders VALIDATE CONSTRAINT orders_fk", None),
        ("ALTER TABLE orders ADD CONSTRAINT d CHECK (id > 1) NOT VALID", None),
        ("ALTER TABLE orders DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (note)", "orders.note"),
        ("ALTER TABLE orders ALTER note TYPE varchar(10)", "orders.note"),
        ("ALTER TABLE orders ALTER note TYPE varchar(11)", None),
        ("ALTER TABLE orders ALTER note TYPE varchar(5) USING left(note, 5)", None),
        ("ALTER TABLE customers ALTER id TYPE smallint", "customers.id"),
        ("ALTER TABLE orders ALTER id TYPE smallint", None),
        ("ALTER TABLE orders ADD x int NOT NULL", "orders.x"),
        ("ALTER TABLE orders ADD x serial NOT NULL UNIQUE", None),
        ("ALTER TABLE orders ADD x int NOT NULL GENERATED ALWAYS AS IDENTITY", None),
        ("ALTER TABLE orders ADD COLUMN IF NOT EXISTS id int NOT NULL", None),
    ]:
        assert tried(postgresql, tmp_path, f"op.execute({sql!r})") == ([("error", subject)] if subject else []), sql
        assert is_refused(postgresql, f"op.execute({sql!r})") == bool(subject), sql


def test_mysql_integers_that_narrow(any_mysql, tmp_path):
    shop(any_mysql, "UPDATE orders SET referrer_id = 200;")
    for kind, found in (("TINYINT", [("error", "orders.referrer_id")]), ("TINYINT UNSIGNED", []), ("MEDIUMINT", [])):
        assert tried(any_mysql, tmp_path, f'op.execute("ALTER TABLE orders MODIFY referrer_id {kind}")') == found
    unsigned = 'op.alter_column("orders", "referrer_id", type_=sa.dialects.mysql.TINYINT({}))'
    assert tried(any_mysql, tmp_path, unsigned.format("unsigned=True")) == []
    assert tried(any_mysql, tmp_path, unsigned.format("")) == [("error", "orders.referrer_id")]


def test_mysql_fills_a_new_column_with_zeros(any_mysql, tmp_path):
    column = added('"x", sa.Integer, nullable=False')
    assert tried(shop(any_mysql), tmp_path, column) == []
    assert tried(any_mysql, tmp_path, column + KEY.replace("referrer_id", "x")) == [("error", "orders.k")]


def test_a_key_that_is_made_again_over_old_orphans_stops_only_where_the_server_would(postgresql, tmp_path):
    shop(postgresql).run(unchecked(postgresql, "INSERT INTO orders (id, customer_id) VALUES (9, 99)"))
    again = "ALTER TABLE orders DROP CONSTRAINT orders_fk, ADD FOREIGN KEY (customer_id) REFERENCES customers"
    assert rules(simulated(postgresql, tmp_path, again)) == ["rows-violate"]
    report = simulated(postgresql, tmp_path, again + " NOT VALID")
    assert (rules(report), rules(report, "preexisting")) == ([], ["orphans"])


def test_the_finding_shows_no_value_and_its_query_lists_the_rows(any_database, tmp_path):
    (finding,) = simulated(shop(any_database), tmp_path, UNIQUE, sql="")["findings"]
    assert "has 1 value more than once" in finding["message"]
    assert "example.com" not in str(finding)
    assert any_database.rows(finding["fix"].partition("This lists them: ")[2]) == [("ann@example.com",)]


def test_a_waiver_lets_the_migration_try(sqlite, tmp_path):
    waivers = "waivers: [{rule: db/rows-violate, subject: main.customers.u, reason: merged first, until: 2999-01-01}]"
    report = simulated(shop(sqlite), tmp_path, UNIQUE, sql="", status=1, top=waivers)
    assert (report["has_run"], rules(report), rules(report, "waived")) == (True, ["migration-failed"], ["rows-violate"])

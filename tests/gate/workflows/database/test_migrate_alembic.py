"""Each way in which Alembic's own word on a migration is wrong, through the command and the real Alembic."""

from typing import NamedTuple

import pytest

from tests.gate.workflows.database.migrating import migrated, rules, shop, stamp_of


def sql(*statements):
    return "".join(f"op.execute({statement!r})\n" for statement in statements)


def outside_transaction(body):
    return "with op.get_context().autocommit_block():\n" + "".join(f"    {line}\n" for line in body.splitlines())


class Case(NamedTuple):
    kind: str
    bad: str
    found: list[str]
    good: str | None = None  # None where another case has the same twin
    stamp: str = "0002"
    first: tuple[str, str] = ("", "")  # what env.py does first, in each twin
    models: str | None = None
    spec: str = ""
    action: str = ""


COLUMN = 'op.add_column("orders", sa.Column("total", sa.Integer))\n'
FAILING = sql("UPDATE nowhere SET x = 1")
DELETE, DELETE_ORDER = "DELETE FROM customers WHERE id = 1", "DELETE FROM orders WHERE customer_id = 1"
REPLICA, UNCHECKED = "SET session_replication_role = replica", "SET foreign_key_checks = 0"
DISABLE = "ALTER TABLE customers DISABLE TRIGGER ALL"
DROP_KEY = 'op.drop_constraint("orders_fk", "orders", type_="foreignkey")\n'
ADD_KEY = 'op.create_foreign_key("orders_fk", "orders", "customers", ["customer_id"], ["id"]{})\n'
NOT_VALID = ADD_KEY.format(", postgresql_not_valid=True")
RENUMBER = sql("UPDATE customers SET id = id + 1000")
VALIDATE = sql("ALTER TABLE orders VALIDATE CONSTRAINT orders_fk")
REFERRER = ADD_KEY.format("").replace("orders_fk", "referrer_fk").replace("customer_id", "referrer_id")
SERIAL = sql("CREATE TABLE tags (id serial PRIMARY KEY)", "INSERT INTO tags VALUES (1), (2)")
BATCH = 'with op.batch_alter_table("customers") as batch:\n    batch.alter_column("email", type_=sa.Text)\n'
INDEX = 'op.create_index("ix", "orders", ["note"], postgresql_concurrently=True)'
CHANNEL = 'op.add_column("orders", sa.Column("channel", sa.Text, nullable=False, {}="web"))'
EARLY, COMMIT = 'connection.exec_driver_sql("SELECT 1")', "\nconnection.commit()"
KEYS_ON = 'connection.exec_driver_sql("PRAGMA foreign_keys=ON")' + COMMIT
KEYS_OFF = sql("PRAGMA foreign_keys=OFF")
TOUCH = sql("UPDATE customers SET email = lower(email)")
ORDERS = """
def table(name, *parts):
    sa.Table(name, metadata, sa.Column("id", sa.Integer, primary_key=True, autoincrement=False), *parts)

table("customers", sa.Column("email", sa.String(50)))
table("orders", sa.Column("customer_id", sa.ForeignKey("customers.id")), sa.Column("note", sa.String(50)), {})
"""
NOTES = "assertions: {notes: {no_rows: SELECT id FROM orders WHERE note IS NULL}}"
FAILED = ["half-applied", "migration-failed"]

CASES = {
    "not valid": Case(
        "postgresql",
        DROP_KEY + RENUMBER + NOT_VALID,
        ["orphans"],
        DROP_KEY + RENUMBER + sql("UPDATE orders SET customer_id = customer_id + 1000") + NOT_VALID + VALIDATE,
    ),
    "replica role": Case(
        "postgresql", sql(REPLICA, DELETE) + VALIDATE, ["orphans"], sql(REPLICA, DELETE_ORDER, DELETE)
    ),
    "disabled triggers": Case(
        "postgresql", sql(DISABLE, DELETE), ["disabled-trigger", "orphans"], sql(DISABLE, DISABLE.replace("DIS", "EN"))
    ),
    "explicit ids": Case("postgresql", SERIAL, ["sequence-behind"], SERIAL + sql("SELECT setval('tags_id_seq', 2)")),
    "dropped primary key": Case(
        "postgresql",
        'op.drop_constraint("orders_pkey", "orders")',
        ["drift"],
        "pass",
        models=ORDERS.format('sa.Column("referrer_id", sa.Integer)'),
    ),
    "sql before configure": Case("postgresql", COLUMN, ["nothing-committed"], COLUMN, "0001", (EARLY, EARLY + COMMIT)),
    "sql before configure on mysql": Case(
        "mysql", COLUMN, ["half-applied", "nothing-committed"], COLUMN, "0001", (EARLY, EARLY + COMMIT)
    ),
    "failure outside the transaction": Case("postgresql", COLUMN + outside_transaction(FAILING), FAILED, None, "0001"),
    "ordinary failure": Case("postgresql", COLUMN + FAILING, ["migration-failed"], None, "0001"),
    "concurrent index": Case("postgresql", INDEX, ["migration-failed"], outside_transaction(INDEX), "0001"),
    "not null": Case(
        "postgresql", CHANNEL.format("default"), ["rows-violate"], CHANNEL.format("server_default"), "0001"
    ),
    "key over orphans": Case("postgresql", REFERRER, ["rows-violate"], None, "0001"),
    "unchecked delete": Case("mariadb", sql(UNCHECKED, DELETE), ["orphans"], sql(UNCHECKED, DELETE_ORDER, DELETE)),
    "unchecked key": Case("mysql", sql(UNCHECKED) + TOUCH + REFERRER, ["orphans"]),
    "key dropped and not added": Case(
        "mysql",
        DROP_KEY + sql(DELETE) + ADD_KEY.format(""),
        ["key-lost", "migration-failed", "orphans"],
        DROP_KEY + sql(DELETE_ORDER, DELETE) + ADD_KEY.format(""),
        "0001",
    ),
    "batch": Case("sqlite", BATCH, ["rows-lost"], BATCH, first=(KEYS_ON, ""), action="ON DELETE CASCADE"),
    "pragma after a write": Case(
        "sqlite",
        TOUCH + KEYS_OFF + BATCH,
        ["rows-lost"],
        KEYS_OFF + TOUCH + BATCH,
        first=(KEYS_ON, KEYS_ON),
        action="ON DELETE CASCADE",
    ),
    "delete on sqlite": Case("sqlite", sql(DELETE), ["orphans"], sql(DELETE_ORDER, DELETE)),
    "failure on sqlite": Case("sqlite", COLUMN + FAILING, FAILED, None, "0001"),
}


def run(case, upgrade, first, request, folder):
    database = shop(request.getfixturevalue(case.kind), action=case.action)
    return database, migrated(database, folder, upgrade, first=first, models=case.models, spec=case.spec)


@pytest.mark.parametrize("name", CASES)
def test_the_fault_blocks(name, request, tmp_path):
    case = CASES[name]
    database, report = run(case, case.bad, case.first[0], request, tmp_path)
    found = [rule for rule in rules(report) if rule != "half-applied" or rule in case.found]
    assert (report["exit"], found, report["preexisting"]) == (1, case.found, []), report
    assert stamp_of(database) == case.stamp
    assert report["notes"][-1].endswith(f"at `{case.stamp}`")


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.good])
def test_its_twin_passes(name, request, tmp_path):
    case = CASES[name]
    database, report = run(case, case.good, case.first[1], request, tmp_path)
    assert (report["exit"], rules(report), stamp_of(database)) == (0, [], "0002"), report
    assert report["notes"] == ["the database was at `0001`, and is at `0002`"]


def test_a_repair_before_a_key_is_a_warning(postgresql, tmp_path):
    repair = sql("UPDATE orders SET referrer_id = NULL WHERE referrer_id NOT IN (SELECT id FROM customers)")
    report = migrated(shop(postgresql), tmp_path, repair + REFERRER)
    assert (report["exit"], rules(report), stamp_of(postgresql)) == (0, ["rows-violate?"], "0002")


def test_a_retry_that_skips_an_invalid_index_is_not_excused_by_the_baseline(postgresql, tmp_path):
    index = "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS ux ON customers (email)"
    with pytest.raises(Exception, match="could not create unique index"):
        shop(postgresql).run(index)
    postgresql.run("UPDATE customers SET email = id")
    report = migrated(postgresql, tmp_path, outside_transaction(sql(index)))
    assert (report["exit"], rules(report), report["preexisting"]) == (1, ["invalid-index"], [])


def test_a_retry_that_would_be_stuck_is_not_started(sqlite, tmp_path):
    report = migrated(shop(sqlite, "ALTER TABLE orders ADD total int"), tmp_path, COLUMN + COLUMN.replace("total", "x"))
    assert (report["exit"], rules(report)) == (1, ["half-applied"])
    assert report["notes"] == ["nothing was run; the database is at `0001`"]


def test_a_stamp_over_a_backfill_a_column_a_key_or_a_check(postgresql, tmp_path):
    shop(postgresql, "UPDATE alembic_version SET version_num = '0002'")
    columns = (
        'sa.Column("total", sa.Integer), sa.Column("referrer_id", sa.Integer, sa.ForeignKey("orders.id")), '
        'sa.CheckConstraint("id > 0", name="ck")'
    )
    project = {"models": ORDERS.format(columns), "spec": NOTES}
    report = migrated(postgresql, tmp_path, "pass", **project)
    told = " ".join(finding["message"] for finding in report["findings"])
    assert (report["exit"], [word in told for word in ("notes", "total", "referrer_id", "ck")]) == (1, [True] * 4)
    postgresql.run("""ALTER TABLE orders ADD total int, ADD CONSTRAINT ck CHECK (id > 0);
        UPDATE orders SET note = '', referrer_id = 1;
        ALTER TABLE orders ADD FOREIGN KEY (referrer_id) REFERENCES orders""")
    report = migrated(postgresql, tmp_path, "pass", **project)
    assert (report["exit"], report["notes"]) == (0, ["nothing is pending: the database is at `0002`"])

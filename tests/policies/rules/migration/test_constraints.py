import pytest

from tests.policies.rules.migration.changes import ENV, FIRST, failure, found, project, severities, sql
from tests.support import places, rules_of

UNCHECKED = "unchecked-constraint"
KEY = 'op.create_foreign_key("referrer_fk", "orders", "customers", ["referrer_id"], ["id"]{})'
NOT_VALID = KEY.format(", postgresql_not_valid=True")
VALIDATE = sql("ALTER TABLE orders VALIDATE CONSTRAINT referrer_fk")
REPAIR = sql("UPDATE orders SET referrer_id = NULL WHERE referrer_id NOT IN (SELECT id FROM customers)")
DROP = 'op.drop_constraint("orders_fk", "orders", type_="foreignkey")'
RESTORE = 'op.create_foreign_key("orders_fk", "orders", "customers", ["customer_id"], ["id"]{})'
RENUMBER = sql("UPDATE customers SET id = id + 10")
FOLLOW = sql("UPDATE orders SET customer_id = customer_id + 10")
ORPHANS = "SELECT count(*) FROM orders WHERE customer_id NOT IN (SELECT id FROM customers)"
KEYS_ON = ENV.replace(
    "context.configure",
    'context.config.attributes["connection"].connection.execute("PRAGMA foreign_keys=ON")\ncontext.configure',
)
REBUILD = 'with op.batch_alter_table("customers") as batch:\n    batch.drop_column("fax")'


def lines(*parts):
    return "\n".join(parts)


@pytest.mark.parametrize(
    "body",
    [
        KEY.format(""),
        'op.create_unique_constraint("u", "orders", ["price"])',
        'op.create_index("u", "orders", ["price", "referrer_id"], unique=True)',
        'op.create_check_constraint("c", "orders", "price > 0")',
        sql("ALTER TABLE orders ADD FOREIGN KEY (referrer_id) REFERENCES customers (id)"),
        lines(sql("UPDATE orders SET note = ''"), KEY.format("")),
        lines(NOT_VALID, VALIDATE),
    ],
)
def test_rows_break_it_and_the_fix_lists_them(postgresql, tmp_path, body):
    assert failure(postgresql, tmp_path, body)
    (finding,) = found(UNCHECKED, body)
    assert finding.severity == "warning"
    assert postgresql.rows(finding.fix.partition("as does: ")[2])


def test_unique_on_one_default_for_all_rows(any_database, tmp_path):
    body = sql("ALTER TABLE orders ADD slug varchar(9) NOT NULL DEFAULT ''", "CREATE UNIQUE INDEX u ON orders (slug)")
    assert failure(any_database, tmp_path, body)
    assert severities(UNCHECKED, body, base=project(any_database.kind)) == ["error"]


@pytest.mark.parametrize(
    ("backfill", "fails"),
    [
        (sql("UPDATE orders SET slug = 'none'"), True),
        (sql("UPDATE orders SET note = code, slug = '' WHERE slug IS NULL"), True),
        ('op.execute(sa.table("orders", sa.column("slug")).update().values(slug="none"))', True),
        (sql("UPDATE orders SET slug = 'o-' || code, note = ''"), False),
        (sql("UPDATE orders SET slug = NULL"), False),
        (sql("UPDATE orders SET slug = 'none' WHERE id = 1"), False),
        (sql("UPDATE orders SET slug = 'none'", "UPDATE orders SET slug = code"), False),
        (sql("UPDATE orders SET slug = code", "UPDATE orders SET slug = 'none' WHERE slug IS NULL"), False),
        (sql("UPDATE orders SET slug = 'none'", "DELETE FROM orders WHERE id > 1"), False),
    ],
)
def test_unique_on_one_backfill_for_all_rows(postgresql, tmp_path, backfill, fails):
    body = lines(sql("ALTER TABLE orders ADD slug text"), backfill, sql("CREATE UNIQUE INDEX u ON orders (slug)"))
    assert bool(failure(postgresql, tmp_path, body)) == fails
    expected = [("error", ["migrations/versions/2.py:9", "migrations/versions/2.py:8"])] if fails else []
    assert [(finding.severity, places(finding)) for finding in found(UNCHECKED, body)] == expected


@pytest.mark.parametrize(
    "body",
    [
        lines(REPAIR, KEY.format("")),
        lines(NOT_VALID, REPAIR, VALIDATE),
        lines(sql("INSERT INTO customers (id) SELECT DISTINCT referrer_id FROM orders"), KEY.format("")),
        'op.add_column("orders", sa.Column("by", sa.Integer, sa.ForeignKey("customers.id"), unique=True))',
        sql("ALTER TABLE orders ADD token uuid DEFAULT gen_random_uuid() UNIQUE"),
        sql("ALTER TABLE orders ADD n int", "ALTER TABLE orders ADD CHECK (n > 0)"),
        sql("ALTER TABLE orders ADD n int DEFAULT 0", "UPDATE orders SET n = id", "ALTER TABLE orders ADD UNIQUE (n)"),
        sql("CREATE TABLE items (order_id int)", "ALTER TABLE items ADD FOREIGN KEY (order_id) REFERENCES orders"),
        lines(DROP, RESTORE.format(', ondelete="SET NULL"')),
        lines(DROP, RENUMBER, FOLLOW, RESTORE.format("")),
        lines(DROP, sql("UPDATE customers SET fax = ''"), RESTORE.format("")),
        lines(DROP, sql("DELETE FROM customers")),
        sql("DELETE FROM customers WHERE id = 1"),
        sql("ALTER TABLE orders DROP CONSTRAINT orders_code_key", "ALTER TABLE orders ADD UNIQUE (code, price)"),
        sql("ALTER TABLE orders RENAME code TO sku", "CREATE UNIQUE INDEX u ON orders (sku)"),
    ],
)
def test_what_holds_is_quiet(postgresql, tmp_path, body):
    assert failure(postgresql, tmp_path, body) == ""
    assert set(rules_of(found(None, body))) <= {"migration/blocking-lock"}


@pytest.mark.parametrize(("values", "count"), [("'a', 'b', 'c'", 0), ("'a'", 1)])
def test_a_check_that_is_replaced(values, count):
    add = "ALTER TABLE orders ADD CONSTRAINT c CHECK (code IN ({}))"
    base = project(first=FIRST + sql(add.format("'a', 'b'")))
    assert len(found(UNCHECKED, sql("ALTER TABLE orders DROP CONSTRAINT c", add.format(values)), base=base)) == count


def test_not_valid_hides_the_rows_until_it_is_validated(postgresql, tmp_path):
    assert failure(postgresql, tmp_path, NOT_VALID) == ""
    (finding,) = found(None, NOT_VALID)
    assert (finding.rule, finding.subject) == ("migration/never-validated", "constraint referrer_fk")
    with pytest.raises(Exception, match="violates foreign key"):
        postgresql.run(finding.fix.partition("run: ")[2])
    assert found(None, NOT_VALID, REPAIR, VALIDATE) == []


@pytest.mark.parametrize(
    ("kind", "before", "after"),
    [
        ("postgresql", DROP, RESTORE.format(", postgresql_not_valid=True")),
        ("postgresql", sql("SET session_replication_role = replica"), sql("RESET session_replication_role")),
        ("postgresql", *(sql(f"ALTER TABLE customers {way} TRIGGER ALL") for way in ("DISABLE", "ENABLE"))),
        ("mysql", sql("SET FOREIGN_KEY_CHECKS=0"), sql("SET FOREIGN_KEY_CHECKS=1")),
        ("mariadb", sql("SET @old=@@foreign_key_checks, foreign_key_checks=0"), sql("SET foreign_key_checks=@old")),
        ("sqlite", "pass", "pass"),
    ],
)
@pytest.mark.parametrize("write", [RENUMBER, sql("DELETE FROM customers WHERE id < 9")])
def test_parents_are_lost_while_the_key_is_off(request, tmp_path, kind, before, after, write):
    database, body = request.getfixturevalue(kind), lines(before, write, after)
    assert failure(database, tmp_path, body) == ""
    assert database.rows(ORPHANS) == [(2,)]
    (finding,) = found(None, body, base=project(kind))
    assert (finding.rule, finding.subject) == ("migration/leaves-orphans", "constraint orders_fk")
    assert places(finding)[0] == "migrations/versions/2.py:8"
    assert found("leaves-orphans", lines(before, write, FOLLOW, after), base=project(kind)) == []


def test_triggers_left_disabled():
    assert severities("leaves-orphans", sql("ALTER TABLE orders DISABLE TRIGGER ALL")) == ["warning"]


def test_mysql_adds_a_key_without_a_look_when_checks_are_off(any_mysql, tmp_path):
    body = lines(sql("SET FOREIGN_KEY_CHECKS = 0"), KEY.format(""))
    assert failure(any_mysql, tmp_path, body) == ""
    (finding,) = found(None, body, base=project(any_mysql.kind))
    assert finding.message.endswith("an orphan stays, and the migration succeeds")


@pytest.mark.parametrize(
    ("env", "body", "left"),
    [
        (KEYS_ON, REBUILD, 0),
        (KEYS_ON, lines(sql("UPDATE customers SET fax = ''", "PRAGMA foreign_keys=OFF"), REBUILD), 0),
        (
            KEYS_ON,
            sql("CREATE TABLE c (id int PRIMARY KEY)", "DROP TABLE customers", "ALTER TABLE c RENAME TO customers"),
            0,
        ),
        (KEYS_ON, lines(sql("PRAGMA foreign_keys=OFF"), REBUILD), 2),
        (KEYS_ON, REBUILD.replace('drop_column("fax")', 'add_column(sa.Column("n", sa.Integer))'), 2),
        (ENV, REBUILD, 2),
        *((KEYS_ON.replace("=ON", spelt), REBUILD, 0) for spelt in ("='ON'", "(1)", " = yes")),
        *((KEYS_ON, lines(sql(f"PRAGMA foreign_keys{spelt}"), REBUILD), 2) for spelt in ("='off'", "(0)", " = no")),
    ],
)
def test_a_sqlite_rebuild_cascades(sqlite, tmp_path, env, body, left):
    base = project("sqlite", env=env)
    assert failure(sqlite, tmp_path, body, base=base) == ""
    assert sqlite.rows("SELECT count(*) FROM orders") == [(left,)]
    assert severities("rebuild-cascades", body, base=base) == ([] if left else ["error"])


def test_a_sqlite_rebuild_fails_under_a_key_with_no_action(sqlite, tmp_path):
    base = project("sqlite", FIRST.replace(', ondelete="CASCADE"', ""), KEYS_ON)
    assert "FOREIGN KEY constraint failed" in failure(sqlite, tmp_path, REBUILD, base=base)
    (finding,) = found("rebuild-cascades", REBUILD, base=base)
    assert "fails if a row of `orders` has a parent" in finding.message


def test_the_applications_listener_may_not_be_loaded():
    listener = '@event.listens_for(Engine, "connect")\ndef on(c, _):\n    c.execute("PRAGMA foreign_keys=ON")\n'
    assert severities("rebuild-cascades", REBUILD, base=project("sqlite") | {"app/db.py": listener}) == ["warning"]

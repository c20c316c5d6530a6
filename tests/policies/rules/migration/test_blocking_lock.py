import psycopg
import pymysql
import pytest

from tests.policies.rules.migration.changes import engine_of, found, prepare, project, sql, upgrade, with_new
from tests.support import places

RULE = "blocking-lock"
FILES = "SELECT array_agg(relfilenode) FROM pg_class WHERE relnamespace = 'public'::regnamespace"


def waits(database, statement):
    try:
        database.run(f"SET lock_timeout = '10ms'; {statement}")
    except psycopg.errors.LockNotAvailable:
        return True
    return False


def alter(clause):
    return sql(f"ALTER TABLE orders {clause}")


@pytest.mark.parametrize(
    "body",
    [
        'op.create_index("ix", "orders", ["note"])',
        'op.create_unique_constraint("u", "orders", ["id", "note"])',
        'op.alter_column("orders", "referrer_id", type_=sa.BigInteger, existing_type=sa.Integer)',
        'op.alter_column("orders", "note", type_=sa.Text)',
        'op.add_column("orders", sa.Column("at", sa.DateTime, server_default=sa.func.now()))',
        'op.add_column("orders", sa.Column("u", sa.Uuid, server_default=sa.text("gen_random_uuid()")))',
        'op.add_column("orders", sa.Column("n", sa.Integer, sa.Identity()))',
        *(alter(f"ALTER note TYPE {new}") for new in ("varchar(40)", "varchar(10)", "varchar", "char(20)")),
        *(alter(f"ALTER price TYPE {new}") for new in ("numeric(12, 2)", "numeric(12, 4)", "decimal", "float8")),
        alter("ALTER referrer_id TYPE int4"),
        alter("ALTER referrer_id TYPE text"),
        alter("ALTER note TYPE text USING note::text"),
        alter("ALTER note TYPE text USING lower(note)"),
        alter("ADD n bigserial"),
        alter("ADD n int NOT NULL DEFAULT 0"),
        alter("ADD n int GENERATED ALWAYS AS (id + 1) STORED"),
        alter("ADD at timestamptz DEFAULT clock_timestamp()"),
        alter("SET UNLOGGED"),
        sql("CLUSTER orders USING orders_pkey"),
        sql("REINDEX TABLE orders"),
    ],
)
def test_postgresql_is_reported_when_it_writes_files_under_a_lock(postgresql, tmp_path, body):
    prepare(postgresql, tmp_path, with_new(project(), body))
    ((before,),) = postgresql.rows(FILES)
    with engine_of(postgresql).connect() as connection, connection.begin():
        upgrade(tmp_path, connection)
        is_slow = set(connection.exec_driver_sql(FILES).scalar()) != set(before)
        blocked = {
            "reads": waits(postgresql, "SELECT 1 FROM orders"),
            "writes": waits(postgresql, "DELETE FROM orders"),
        }
    findings = found(RULE, body)
    assert len(findings) == is_slow
    if is_slow and "REINDEX" not in body:
        assert (
            f"; {' and '.join(name for name, does in blocked.items() if does)} of `orders` wait" in findings[0].message
        )


@pytest.mark.parametrize(
    "clause",
    [
        "MODIFY referrer_id bigint",
        "MODIFY referrer_id int NOT NULL",
        *(f"MODIFY note {new}" for new in ("varchar(40)", "varchar(100)", "varchar(10)", "text")),
        "ADD FOREIGN KEY (id) REFERENCES customers (id)",
        "ADD CHECK (price < 0)",
        "ADD FULLTEXT INDEX f (note)",
        "ADD INDEX i (note)",
        "ADD UNIQUE u (note)",
        "ADD n int NOT NULL DEFAULT 0",
        "ADD n int AS (price + 1) STORED",
    ],
)
def test_mysql_is_reported_when_it_cannot_do_without_a_lock(any_mysql, tmp_path, clause):
    prepare(any_mysql, tmp_path, project(any_mysql.kind))
    try:
        any_mysql.run(f"ALTER TABLE orders {clause}, LOCK=NONE")
        locks = False
    except pymysql.MySQLError as error:
        assert "LOCK=NONE is not supported" in str(error)
        locks = True
    assert len(found(RULE, alter(clause), base=project(any_mysql.kind))) == locks


def test_one_finding_for_a_table_and_a_cause():
    (finding,) = found(RULE, sql("CREATE INDEX a ON orders (note)"), sql("CREATE INDEX b ON orders (price)"))
    assert (finding.severity, finding.subject) == ("warning", "table orders")
    assert places(finding) == ["migrations/versions/2.py:7", "migrations/versions/3.py:7"]


@pytest.mark.parametrize(
    "body",
    [
        sql("CREATE TABLE items (id int)", "CREATE INDEX ix ON items (id)"),
        sql("CREATE MATERIALIZED VIEW m AS SELECT 1 AS n", "CREATE INDEX ix ON m (n)", "REFRESH MATERIALIZED VIEW m"),
        sql("CREATE UNIQUE INDEX CONCURRENTLY u ON orders (note)", "ALTER TABLE orders ADD UNIQUE USING INDEX u"),
    ],
)
def test_quiet_on_what_is_new_or_built_beforehand(body):
    assert found(RULE, body) == []


@pytest.mark.parametrize("kind", ["sqlite", None])
def test_quiet_unless_the_server_is_known_to_lock(kind):
    assert found(RULE, 'op.create_index("ix", "orders", ["note"])', base=project(kind)) == []


def test_by_the_pinned_version():
    def pinned(pin):
        return project() | {"gate.yaml": f"versions: {{{pin}}}\n"}

    assert len(found(RULE, alter("ADD n int DEFAULT 0"), base=pinned('postgres: "10"'))) == 1
    assert found(RULE, alter("MODIFY referrer_id bigint"), base=pinned('mariadb: "11.4"')) == []

"""The schema against the models, with `alembic check` as the oracle of what is healthy."""

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from migrations_check.address import parse_address
from migrations_check.comparing.type_fit import fit_of
from tests.databases import PASSWORD
from tests.gate_db import alembic_project, found, gate_db
from tests.support import write_files

MANY_TYPES = """
import enum
import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql as pg

class Colour(enum.Enum):
    red = "R"

class Money(sa.TypeDecorator):
    impl, cache_ok = sa.Numeric(12, 2), True

convention = {"ck": "ck_%(table_name)s_%(constraint_name)s", "ix": "ix_%(column_0_N_label)s"}
metadata = sa.MetaData(naming_convention=convention)
types = [
    *(sa.SmallInteger, sa.Integer, sa.BigInteger, sa.Boolean, sa.Float, sa.Float(24), sa.Float(53), sa.Double, sa.REAL),
    *(sa.Numeric, sa.Numeric(9), sa.DECIMAL(9, 3), Money, sa.String(9), sa.Unicode(9), sa.CHAR(3), sa.CHAR, sa.Text),
    *(sa.Date, sa.Time, sa.DateTime, sa.DateTime(timezone=True), sa.TIMESTAMP, sa.Time(timezone=True), sa.Interval),
    *(sa.LargeBinary, sa.LargeBinary(99999), sa.PickleType, sa.JSON, sa.Uuid, sa.Uuid(native_uuid=False), sa.NCHAR(2)),
    *(sa.Enum(Colour), sa.Enum("it's", "B c", name="Odd Name"), sa.Enum("a", native_enum=False)),
]
types += [sa.Integer().with_variant(kind, "postgresql") for kind in (
    *(pg.JSONB, pg.INET, pg.CIDR, pg.TSVECTOR, pg.INT4RANGE, pg.BIT(3), pg.MONEY, pg.OID, pg.TIMESTAMP(precision=3)),
    *(pg.ARRAY(sa.String(4)), pg.ARRAY(sa.Integer, dimensions=2), pg.ARRAY(sa.Enum("x", name="xs"))),
    *(sa.String(collation="C"), sa.String, pg.INTERVAL(fields="day")),
)]
types += [sa.Integer().with_variant(kind, "mysql", "mariadb") for kind in (
    *(mysql.TINYINT(1), mysql.INTEGER(unsigned=True), mysql.MEDIUMINT(5, zerofill=True), mysql.LONGTEXT, mysql.YEAR),
    *(mysql.DATETIME(fsp=6), mysql.SET("a", "b"), mysql.VARCHAR(5, charset="latin1"), sa.Text(99), sa.Text(70000)),
    *(mysql.MEDIUMBLOB, sa.BINARY(16), sa.VARBINARY(9), mysql.BIT(3), sa.String(5, collation="utf8mb4_bin")),
)]
sa.Table("Many Types", metadata, *(sa.Column(f"C{number}", kind) for number, kind in enumerate(types)))
sa.Table(
    "order",
    metadata,
    sa.Column("id", sa.BigInteger, primary_key=True),
    sa.Column("parent", sa.ForeignKey("order.id"), index=True),
    sa.Column("a_very_long_name_that_makes_the_name_of_its_index_too_long", sa.Integer, index=True),
    sa.Column("code", sa.String(9), unique=True, nullable=False, server_default=""),
    sa.Column("made", sa.DateTime, nullable=False, server_default=sa.func.now()),
    sa.Column("n", sa.Integer),
    sa.Column("twice", sa.Integer, sa.Computed("n * 2", persisted=True)),
    sa.CheckConstraint("n < 99", name="small"),
    sa.Index("ix_some", "n", unique=True, postgresql_where=sa.text("n > 5"), sqlite_where=sa.text("n > 5")),
    sa.Index("ix_lower", sa.text("lower(code)"), unique=True).ddl_if(dialect=("postgresql", "sqlite")),
    sa.Index("ix_newest", sa.text("made DESC")),
)
"""
SHOP = """
import sqlalchemy as sa

metadata = sa.MetaData()
sa.Table("users", metadata, sa.Column("id", sa.Integer, primary_key=True))
sa.Table(
    "orders",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("user_id", sa.ForeignKey("users.id", name="fk_user")),
    sa.Column("code", sa.String(20), nullable=False),
    sa.Column("state", sa.Enum("new", "paid", name="state")),
    sa.Column("total", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("note", sa.Text),
    sa.UniqueConstraint("code", name="uq_code"),
    sa.CheckConstraint("total >= 0", name="ck_total"),
    sa.Index("ix_total", "total"),
)
"""


def create(database, models):
    """And what Alembic then finds to differ."""
    exec(models, scope := {})
    engine = sa.create_engine(parse_address(database.url).for_sqlalchemy())
    with engine.begin() as connection:
        scope["metadata"].create_all(connection)
        differences = compare_metadata(MigrationContext.configure(connection), scope["metadata"])
    engine.dispose()
    return differences


def verified(folder, database, models, *words):
    write_files(folder, {"gate.yaml": "database: {models: ['models:metadata']}", "models.py": models})
    report = gate_db("verify", "--url", database.url, *words, folder=folder)
    assert report["unverified"] == []
    return report


def drifts(report):
    return {subject.partition(".")[2]: severity for rule, severity, subject in found(report) if rule == "db/drift"}


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::sqlalchemy.exc.SAWarning")
def test_what_the_models_make_is_healthy_in_every_type(tmp_path, any_database):
    create(any_database, MANY_TYPES)
    report = verified(tmp_path, any_database, MANY_TYPES)
    assert (report["findings"], report["checked"]["models"]) == ([], 2)


def test_what_breaks_is_an_error_and_what_may_is_a_warning(tmp_path, any_database):
    changes = {
        "primary_key=True, autoincrement=False": "nullable=False",
        'sa.ForeignKey("users.id", name="fk_user")': "sa.Integer",
        "sa.String(20), nullable=False": "sa.String(10)",
        '"new", "paid"': '"new"',
        ', server_default="0"': "",
        'sa.Column("note", sa.Text)': 'sa.Column("legacy", sa.Text, nullable=False)',
    }
    lesser = SHOP[: SHOP.index("    sa.UniqueConstraint")] + ")"
    for old, new in changes.items():
        lesser = lesser.replace(old, new)
    create(any_database, lesser)
    models = SHOP + 'sa.Table("bills", metadata, sa.Column("order_id", sa.ForeignKey("orders.id")))'
    errors = ["bills", *(f"orders.{name}" for name in ("note", "legacy", "orders_id_pkey", "uq_code", "fk_user"))]
    errors += ["orders.state"] if any_database.kind != "sqlite" else []
    warnings = [f"orders.{name}" for name in ("code", "total", "ck_total", "ix_total")]
    expected = dict.fromkeys(errors, "error") | dict.fromkeys(warnings, "warning")
    assert drifts(verified(tmp_path, any_database, models)) == expected


def test_each_fix_mends_its_finding(tmp_path, postgresql):
    assert create(postgresql, SHOP) == []
    postgresql.run("""
        ALTER TABLE orders DROP CONSTRAINT orders_pkey, DROP CONSTRAINT uq_code, DROP CONSTRAINT fk_user,
            DROP CONSTRAINT ck_total, ALTER total DROP DEFAULT, ALTER total TYPE int, ALTER code DROP NOT NULL,
            ALTER note SET NOT NULL, ADD "Old One" int NOT NULL;
        DROP INDEX ix_total; ALTER TYPE state RENAME VALUE 'paid' TO 'settled'
    """)
    findings = verified(tmp_path, postgresql, SHOP)["findings"]
    assert len(findings) == 11
    for finding in findings:
        postgresql.run(finding["fix"].partition("the model: ")[2])
    assert verified(tmp_path, postgresql, SHOP)["findings"] == []


def test_what_the_database_has_beyond_the_models_is_left_alone(tmp_path, postgresql):
    create(postgresql, SHOP)
    postgresql.run("""
        CREATE TABLE of_another_app (id int NOT NULL);
        ALTER TABLE orders ADD kept_for_contract int, ADD filled int NOT NULL DEFAULT 0, ALTER code TYPE text;
        ALTER TABLE orders RENAME CONSTRAINT fk_user TO renamed; ALTER TYPE state ADD VALUE 'later';
        ALTER TABLE orders DROP CONSTRAINT uq_code; CREATE UNIQUE INDEX as_index ON orders (code);
        DROP INDEX ix_total; CREATE INDEX wider ON orders (total, id);
        CREATE VIEW totals AS SELECT id FROM orders;
        CREATE TABLE events (id int, day date DEFAULT now(), PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
        CREATE TABLE events_rest PARTITION OF events DEFAULT
    """)
    key = 'sa.Column("id", sa.Integer, primary_key=True, autoincrement=False)'
    models = SHOP + f'sa.Table("totals", metadata, {key})\nsa.Table("events", metadata, {key})'
    assert verified(tmp_path, postgresql, models)["findings"] == []


def test_a_table_that_a_grant_hides_is_not_called_missing(tmp_path, mysql):
    create(mysql, SHOP)
    mysql.run(f"CREATE USER {mysql.name} IDENTIFIED BY '{PASSWORD}'; GRANT SELECT ON users TO {mysql.name}")
    write_files(tmp_path, {"gate.yaml": "database: {models: ['models:metadata']}", "models.py": SHOP})
    report = gate_db("verify", "--url", mysql.url_as(mysql.name), folder=tmp_path)
    assert report["findings"] == []
    assert "the schema against the models" in [gap["what"] for gap in report["unverified"]]


def test_a_tenant_is_held_against_the_models_in_its_own_schema(tmp_path, postgresql):
    postgresql.run("CREATE TABLE orders (id int, total int); CREATE SCHEMA t1; CREATE SCHEMA t2")
    postgresql.run("CREATE TABLE t1.orders (LIKE orders); CREATE TABLE t2.other (id int)")
    models = "import sqlalchemy as sa\nmetadata = sa.MetaData()\nsa.Table('orders', metadata, sa.Column('total'))"
    assert found(verified(tmp_path, postgresql, models, "--schema", "t*")) == [("db/drift", "error", "t2.orders")]


def test_the_search_path_that_env_py_sets_is_followed(tmp_path, postgresql):
    models = 'sa.Table("orders", metadata, sa.Column("id", sa.Integer))'
    files = alembic_project('op.create_table("orders", sa.Column("id", sa.Integer))', models=models)
    setting = "    connection.exec_driver_sql('SET search_path TO shop')\n    context.configure"
    write_files(
        tmp_path, files | {"migrations/env.py": files["migrations/env.py"].replace("    context.configure", setting)}
    )
    postgresql.run("CREATE SCHEMA shop CREATE TABLE orders (id int) CREATE TABLE alembic_version (version_num text)")
    postgresql.run("INSERT INTO shop.alembic_version VALUES ('0001')")
    assert gate_db("verify", "--url", postgresql.url, folder=tmp_path)["exit"] == 0


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("0001", {"db/behind": "main.alembic_version", "db/drift": "main.orders.forgotten"}),
        ("ffff", {"db/unknown-revision": "main.alembic_version", "db/drift": "main.orders.total"}),
    ],
)
def test_a_lag_or_a_lead_is_not_repeated_as_drift(tmp_path, sqlite, stamp, expected):
    is_behind = stamp == "0001"
    columns = '"id", "total", "forgotten"' if is_behind else '"id", "total"'
    models = f'sa.Table("orders", metadata, *(sa.Column(name, sa.Integer, index=True) for name in ({columns})))'
    first = 'op.create_table("orders", sa.Column("id", sa.Integer))'
    second = (
        'op.add_column("orders", sa.Column("total", sa.Integer)); op.create_index("ix_orders_id", "orders", ["id"])'
    )
    write_files(tmp_path, alembic_project(first, second, models=models))
    sqlite.run(f"CREATE TABLE orders (id int); CREATE TABLE alembic_version AS SELECT '{stamp}' AS version_num")
    report = gate_db("verify", "--url", sqlite.url, folder=tmp_path)
    assert sorted((rule, subject) for rule, _, subject in found(report)) == sorted(expected.items())


@pytest.mark.parametrize(
    ("dialect", "wanted", "actual", "fit"),
    [
        ("postgresql", "VARCHAR(20)", "character varying(20)", "same"),
        ("postgresql", "VARCHAR", "text", "same"),
        ("postgresql", "NUMERIC(10, 4)", "numeric(12,2)", "narrower"),
        ("postgresql", "INTEGER[][]", "bigint[]", "wider"),
        ("postgresql", "TIMESTAMP WITH TIME ZONE", "timestamp(3) without time zone", "other"),
        ("postgresql", "VARCHAR(20)", "citext", "unknown"),
        ("mysql", "BOOL", "tinyint(1)", "same"),
        ("mysql", "INTEGER UNSIGNED", "int(11)", "narrower"),
        ("mysql", "JSON", "longtext", "unknown"),
        ("sqlite", "INTEGER", "TEXT", "unknown"),
    ],
)
def test_spellings_of_types(dialect, wanted, actual, fit):
    assert fit_of(dialect, wanted, actual) == fit

"""What decides whether a difference from the models matters: triggers, sequences, actions, paths and revisions."""

from tests.gate_db import alembic_project, found, gate_db
from tests.migrations_check.checks.test_drift import SHOP, create, drifts, verified
from tests.projects import CREATE, MODELS, env_py, project_in
from tests.support import write_files

STAMP = "CREATE TABLE alembic_version AS SELECT '{}' AS version_num"
BOOKINGS = """
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql as pg

metadata = sa.MetaData()
sa.Table("rooms", metadata, sa.Column("id", sa.Integer, sa.Sequence("room_numbers"), primary_key=True))
sa.Table(
    "bookings",
    metadata,
    sa.Column("id", sa.Integer, sa.Sequence("never_made", optional=True), primary_key=True),
    sa.Column("room", sa.ForeignKey("rooms.id", name="fk_room", ondelete="cascade")),
    sa.Column("days", pg.DATERANGE),
    sa.Column("extras", sa.ARRAY(sa.Enum("cot", "dog", name="extra"))),
    pg.ExcludeConstraint(("days", "&&"), name="no_overlap"),
)
"""


def test_a_required_column_that_a_trigger_or_a_domain_fills(tmp_path, postgresql):
    create(postgresql, SHOP)
    postgresql.run("""
        CREATE DOMAIN counter AS int DEFAULT 0;
        ALTER TABLE orders ADD slug text NOT NULL, ADD words tsvector NOT NULL, ADD hits counter NOT NULL,
            ADD slu text NOT NULL;
        ALTER TABLE users ADD slug text NOT NULL;
        CREATE FUNCTION slug() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW."slug" := 1; RETURN NEW; END';
        CREATE TRIGGER a BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION slug();
        CREATE TRIGGER b BEFORE INSERT ON orders FOR EACH ROW
            EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', note);
        CREATE TRIGGER late AFTER INSERT ON users FOR EACH ROW EXECUTE FUNCTION slug();
        CREATE TRIGGER off BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION slug();
        ALTER TABLE users DISABLE TRIGGER off
    """)
    assert drifts(verified(tmp_path, postgresql, SHOP)) == {"orders.slu": "error", "users.slug": "error"}


def test_mysqls_triggers_and_actions(tmp_path, any_mysql):
    create(any_mysql, SHOP)
    any_mysql.run("""
        ALTER TABLE orders ADD slug text NOT NULL, ADD other text NOT NULL;
        CREATE TRIGGER a BEFORE INSERT ON orders FOR EACH ROW SET NEW.`slug` = NEW.code
    """)
    models = SHOP.replace('name="fk_user"', 'name="fk_user", ondelete="SET NULL", onupdate="RESTRICT"')
    report = verified(tmp_path, any_mysql, models)
    assert drifts(report) == {"orders.other": "error", "orders.fk_user": "warning"}
    any_mysql.run(next(one["fix"] for one in report["findings"] if "fk_user" in one["subject"]).split("model: ")[1])
    assert drifts(verified(tmp_path, any_mysql, models)) == {"orders.other": "error"}


def test_what_autogenerate_does_not_see(tmp_path, postgresql):
    create(postgresql, BOOKINGS)
    assert verified(tmp_path, postgresql, BOOKINGS)["findings"] == []
    postgresql.run("""
        INSERT INTO rooms VALUES (7); DROP SEQUENCE room_numbers; ALTER TYPE extra RENAME VALUE 'dog' TO 'pet';
        ALTER TABLE bookings DROP CONSTRAINT no_overlap, DROP CONSTRAINT fk_room,
            ADD FOREIGN KEY (room) REFERENCES rooms
    """)
    report = verified(tmp_path, postgresql, BOOKINGS)
    errors = dict.fromkeys(("rooms.id", "bookings.extras", "bookings.no_overlap"), "error")
    assert drifts(report) == errors | {"bookings.bookings_room_fkey": "warning"}
    for sql in filter(None, (finding["fix"].partition("the model: ")[2] for finding in report["findings"])):
        postgresql.run(sql)
    assert drifts(verified(tmp_path, postgresql, BOOKINGS)) == {"bookings.no_overlap": "error"}
    assert postgresql.rows("SELECT nextval('room_numbers')") == [(8,)]


def test_a_table_that_the_code_creates_as_it_loads_is_a_warning(tmp_path, sqlite):
    sessions = 'sa.Table("sessions", metadata, sa.Column("id", sa.Integer))'
    models = f'{MODELS}{sessions}.create(sa.create_engine("sqlite:///app.db"), checkfirst=True)'
    sqlite.run("CREATE TABLE other (id int)")
    assert drifts(verified(tmp_path, sqlite, models)) == {"orders": "error", "sessions": "warning"}


def test_a_rollback_onto_a_schema_that_only_grew_passes(tmp_path, sqlite):
    project_in(tmp_path, {})
    sqlite.run(f"CREATE TABLE orders (id integer PRIMARY KEY, total int, tax int NOT NULL); {STAMP.format('newer')}")
    report = gate_db("verify", "--url", sqlite.url, folder=tmp_path)
    assert (report["exit"], drifts(report)) == (0, {"orders.tax": "warning"})


def test_a_warning_about_a_revision_does_not_hide_an_error_on_the_same_column(tmp_path, sqlite):
    models = 'sa.Table("orders", metadata, sa.Column("total", sa.Integer, unique=True))'
    write_files(
        tmp_path, alembic_project(f'{CREATE}; op.create_index("ix", "orders", ["total"])', "pass", models=models)
    )
    sqlite.run(f"CREATE TABLE orders (id integer PRIMARY KEY, total int); {STAMP.format('0002')}")
    report = gate_db("verify", "--url", sqlite.url, folder=tmp_path)
    assert sorted(one[:2] for one in found(report)) == [("db/drift", "error"), ("db/half-applied", "warning")]


def test_env_py_may_make_its_schema_and_look_beyond_it(tmp_path, postgresql):
    setting = "connection.exec_driver_sql('CREATE SCHEMA IF NOT EXISTS shop; SET search_path TO shop, public')"
    models = MODELS + 'sa.Table("countries", metadata, sa.Column("code", sa.Text))'
    project_in(tmp_path, {"migrations/env.py": env_py(connected=setting), "models.py": models})
    postgresql.run("CREATE TABLE countries (code text)")
    report = gate_db("migrate", "--url", postgresql.url, folder=tmp_path)
    assert (report["exit"], report["findings"]) == (0, [])
    assert postgresql.rows("SELECT * FROM shop.alembic_version") == [("0001",)]

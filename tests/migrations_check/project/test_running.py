"""Alembic reaches the given database and no other, whatever env.py names."""

import os
import signal
import subprocess
import sys

import pytest

from migrations_check.address import parse_address
from migrations_check.project import run_alembic
from tests.databases import PASSWORD
from tests.gate_db import gate_db, revision
from tests.projects import ASYNC_ENV, CREATE, FLASK, env_py, project_in, tables_of
from tests.servers import wait_for

MIGRATED = ["alembic_version", "orders"]


def upgrade(project, database, url=None):
    return run_alembic(project, parse_address(url or database.url), "upgrade", "heads")


@pytest.fixture
def other(postgresql_instance):
    return postgresql_instance.new_database()


def test_up_and_down(tmp_path, any_database):
    project = project_in(tmp_path, {})
    assert (upgrade(project, any_database).status, tables_of(any_database)) == (0, MIGRATED)
    assert run_alembic(project, parse_address(any_database.url), "downgrade", "base").status == 0
    assert tables_of(any_database) == ["alembic_version"]


@pytest.mark.parametrize(
    "engine",
    [
        "sa.create_engine(OTHER)",
        'sa.create_engine("sqlite:///dev.db", connect_args={"check_same_thread": False})',
        'sa.create_engine("postgresql://", creator=lambda: __import__("psycopg").connect(OTHER))',
        'sa.create_engine("postgresql:///x", connect_args={"dbname": OTHER.rpartition("/")[2], "sslmode": "require"})',
        'sa.create_engine(os.environ["SHOP_DB_URL"])',
        'sa.engine_from_config(context.config.get_section("alembic"))',
    ],
)
def test_the_database_that_env_py_names_is_redirected(tmp_path, postgresql, other, engine):
    ini = f"[alembic]\nscript_location = migrations\nsqlalchemy.url = {other.url}\n"
    files = {"migrations/env.py": env_py(f"OTHER = {other.url!r}", engine), "alembic.ini": ini}
    assert upgrade(project_in(tmp_path, files), postgresql).error == ""
    assert (tables_of(postgresql), tables_of(other), (tmp_path / "dev.db").exists()) == (MIGRATED, [], False)


@pytest.mark.parametrize(
    "body",
    [
        "sa.create_engine(OTHER).connect()",
        '__import__("psycopg").connect(OTHER)',
        '__import__("sqlite3").connect("legacy.db")',
        '__import__("subprocess").run(["psql", OTHER])',
        'op.execute("DROP DATABASE " + OTHER.rpartition("/")[2])',
    ],
)
def test_a_revision_is_refused_a_second_database(tmp_path, postgresql, other, body):
    ran = upgrade(project_in(tmp_path, {}, f"OTHER = {other.url!r}\n{body}"), postgresql)
    assert (ran.status, ran.exception, ran.failed_in) == (1, "Refused", "0001")
    assert PASSWORD not in ran.error


def test_an_env_py_that_first_makes_its_database(tmp_path, postgresql):
    before = """
        with sa.create_engine("postgresql://127.0.0.1:1/postgres", isolation_level="AUTOCOMMIT").connect() as server:
            server.execute(sa.text("CREATE DATABASE of_the_settings"))
    """
    env = env_py(before, 'sa.create_engine("postgresql://127.0.0.1:1/of_the_settings")')
    assert upgrade(project_in(tmp_path, {"migrations/env.py": env}), postgresql).error == ""
    assert tables_of(postgresql) == MIGRATED
    assert postgresql.rows("SELECT 1 FROM pg_database WHERE datname = 'of_the_settings'") == []


def test_a_revision_may_connect_to_the_target_by_itself(tmp_path, postgresql):
    body = """
        import os, psycopg
        psycopg.connect(os.environ["PG_DSN"], autocommit=True).execute("CREATE TABLE by_driver ()")
        with sa.create_engine(os.environ["PG_DSN"]).begin() as own:
            own.execute(sa.text("CREATE TABLE by_engine ()"))
    """
    assert upgrade(project_in(tmp_path, {}, body), postgresql).error == ""
    assert tables_of(postgresql) == ["alembic_version", "by_driver", "by_engine"]


def test_an_env_py_of_several_databases_runs_nothing(tmp_path, sqlite):
    env = """
        import sqlalchemy as sa
        from alembic import context
        for name in ("a", "b"):
            with sa.create_engine(f"sqlite:///{name}.db").begin() as connection:
                context.configure(connection=connection)
                context.run_migrations()
    """
    project_in(tmp_path, {"migrations/env.py": env})
    sqlite.run("CREATE TABLE kept (id int)")
    assert "env.py migrates 2 databases" in str(gate_db("migrate", "--url", sqlite.url, folder=tmp_path)["findings"])
    assert tables_of(sqlite) == ["kept"]


def test_a_database_in_memory_is_not_taken_for_the_target(tmp_path, sqlite):
    ran = upgrade(project_in(tmp_path, {"migrations/env.py": env_py(engine='sa.create_engine("sqlite://")')}), sqlite)
    assert ran.error.startswith("env.py migrates a database in memory")


@pytest.mark.parametrize("kind", ["postgresql", "sqlite"])
@pytest.mark.parametrize("files", [{"migrations/env.py": ASYNC_ENV}, FLASK], ids=["async", "flask"])
def test_async_and_flask_layouts(tmp_path, request, kind, files):
    database = request.getfixturevalue(kind)
    assert upgrade(project_in(tmp_path, files), database).error == ""
    assert tables_of(database) == MIGRATED
    assert not (tmp_path / "shop/development.db").exists()


def test_pyproject_toml_with_several_version_locations_and_its_own_version_table(tmp_path, sqlite):
    files = {
        "alembic.ini": None,
        "pyproject.toml": """
            [tool.alembic]
            script_location = "%(here)s/migrations"
            version_locations = ["%(here)s/migrations/versions", "%(here)s/billing"]
        """,
        "migrations/env.py": env_py(options='version_table="versions"'),
        "billing/b1.py": revision("b1", None, 'op.create_table("bills", sa.Column("id", sa.Integer))'),
    }
    assert upgrade(project_in(tmp_path, files), sqlite).error == ""
    assert sqlite.rows("SELECT * FROM versions ORDER BY 1") == [("0001",), ("b1",)]
    assert gate_db("verify", "--url", sqlite.url, folder=tmp_path)["verdict"] == "pass"


def test_a_password_with_a_percent_sign_goes_through_the_ini_and_is_never_shown(tmp_path, postgresql, capfd):
    postgresql.run(f"CREATE ROLE {postgresql.name} LOGIN SUPERUSER PASSWORD 'p%s@x/1'")
    before = 'print(os.environ["PG_DSN"])\ncontext.config.set_main_option("sqlalchemy.url", os.environ["PG_DSN"])'
    env = env_py(before, 'sa.engine_from_config(context.config.get_section("alembic"))')
    url = postgresql.url_as(postgresql.name, "p%25s%40x%2F1").replace("postgresql:", "postgres:")
    assert upgrade(project_in(tmp_path, {"migrations/env.py": env}), postgresql, url).error == ""
    assert f"postgresql://{postgresql.name}:***@127.0.0.1" in capfd.readouterr().err


def test_a_failure_is_told_without_the_rows_values(tmp_path, any_database, capfd):
    body = """
        op.create_table("people", sa.Column("mail", sa.String(30), unique=True))
        op.execute(sa.text("INSERT INTO people VALUES (:mail), (:mail)").bindparams(mail="ann" + "@example.com"))
    """
    ran = upgrade(project_in(tmp_path, {}, CREATE, body), any_database)
    code = {"postgresql": "23505", "sqlite": "SQLITE_CONSTRAINT_UNIQUE"}.get(any_database.kind, "1062")
    assert (ran.failed_in, ran.code, ran.place) == ("0002", code, "migrations/versions/0002.py:10")
    assert "ann@example.com" not in ran.error + capfd.readouterr().err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_the_child_dies_with_the_gate(tmp_path, sqlite, number):
    project_in(tmp_path, {"models.py": "import os, time\nos.symlink(str(os.getpid()), 'pid')\ntime.sleep(60)"})
    sqlite.run("CREATE TABLE kept (id int)")
    with subprocess.Popen([sys.executable, "-m", "gate", "db", "verify", "--url", sqlite.url], cwd=tmp_path) as gate:
        wait_for((tmp_path / "pid").is_symlink)
        gate.send_signal(number)
    assert gate.returncode != 0
    state = ["ps", "-o", "stat=", "-p", os.readlink(tmp_path / "pid")]
    wait_for(lambda: subprocess.run(state, capture_output=True, text=True).stdout.strip()[:1] in ("", "Z"))

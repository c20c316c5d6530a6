"""What the child learns from env.py and the models, with no database in reach."""

import os
import sys

import pytest

from migrations_check.address import parse_address
from migrations_check.errors import CannotAsk
from migrations_check.project import declared_by
from policies.model.database.schema import TableName
from tests.gate_db import found, gate_db
from tests.projects import ASYNC_ENV, FLASK, MODELS, env_py, project_in, tables_of
from tests.support import write_files

POSTGRESQL = parse_address("postgres://app:pw@127.0.0.1:1/shop")
ORDERS = TableName("orders")


def declared(folder, files, address=POSTGRESQL, **fields):
    return declared_by(project_in(folder, files)._replace(**fields), address, 60)


def test_models_come_with_their_lines_and_in_the_dialects_spelling(tmp_path):
    models = """
        import sqlalchemy as sa
        from sqlalchemy.orm import DeclarativeBase, mapped_column

        class Base(DeclarativeBase):
            metadata = sa.MetaData(naming_convention={"uq": "uq_%(table_name)s_%(column_0_name)s"})

        class Order(Base):
            __tablename__ = "orders"
            id = mapped_column(sa.BigInteger, primary_key=True)
            code = mapped_column(sa.String(9).with_variant(sa.Text, "postgresql"), unique=True)
            state = mapped_column(sa.Enum("new", "paid", name="state"), server_default="new", nullable=False)
            user_id = mapped_column(sa.ForeignKey("auth.users.id"))

        metadata = Base.metadata
    """
    catalog = declared(tmp_path, {"models.py": models}).models
    table = catalog.tables[ORDERS]
    assert [(one.name, one.type, one.at.line) for one in table.columns.values()][:3] == [
        ("id", "BIGINT", 9),
        ("code", "TEXT", 10),
        ("state", "state", 11),
    ]
    assert (table.columns["state"].labels, table.columns["state"].default) == (("new", "paid"), "'new'")
    assert [(one.name, one.columns) for one in table.indexes] == [("", ("id",)), ("uq_orders_code", ("code",))]
    assert [(key.parent, key.parent_columns, key.at.line) for key in catalog.keys] == [(("users", "auth"), ("id",), 12)]
    assert [name for _, _, names in os.walk(tmp_path) for name in names if name.endswith(".pyc")] == []


def test_nothing_reaches_a_database_whichever_way_the_project_connects(tmp_path, any_database):
    any_database.run("CREATE TABLE kept (id int)")
    address = parse_address(any_database.url)
    direct = {
        "postgresql": f"import psycopg; raw = psycopg.connect({any_database.url!r}, autocommit=True)",
        "mysql": f"import pymysql; raw = pymysql.connect(host='127.0.0.1', port={address.port}, user='admin', "
        f"password={address.password!r}, database={address.database!r})",
        "sqlite": f"import sqlite3; raw = sqlite3.connect({address.database!r})",
    }
    before = f"""
        {direct[address.dialect]}
        raw.cursor().execute("CREATE TABLE by_driver (id int)")
        engine = sa.create_engine({address.for_sqlalchemy()!r})
        metadata.create_all(engine)
        with engine.begin() as early:
            early.execute(sa.text("DROP TABLE kept"))
            while not early.scalar(sa.text("SELECT pg_try_advisory_lock(1)")):
                pass
    """
    result = declared(tmp_path, {"migrations/env.py": env_py(before)}, address)
    assert (list(result.models.tables), result.gaps) == ([ORDERS], [])
    assert tables_of(any_database) == ["kept"]


def test_what_env_py_configures_is_heeded(tmp_path):
    models = MODELS + 'sa.Table("reports", metadata, sa.Column("id", sa.Integer))\n'
    env = env_py(
        connected="connection.execute(sa.text('SET search_path TO \"Shop Data\", public'))",
        options="version_table=context.get_x_argument(as_dictionary=True)['t'], version_table_schema='meta', "
        "compare_type=False, include_object=lambda item, name, *_: name not in ('reports', 'total')",
    )
    result = declared(tmp_path, {"models.py": models, "migrations/env.py": env}, x_arguments=["t=versions"])
    assert (result.history.version_table, result.search_path) == (("versions", "meta"), ("Shop Data", "public"))
    assert list(result.models.tables) == [ORDERS]
    assert [(one.type, one.is_ignored) for one in result.models.tables[ORDERS].columns.values()] == [
        ("", False),
        ("", True),
    ]


def test_an_async_env_py(tmp_path):
    assert list(declared(tmp_path, {"migrations/env.py": ASYNC_ENV}).models.tables) == [ORDERS]


def test_offline_mode_serves_where_the_online_one_needs_real_rows(tmp_path):
    before = """
        if context.is_offline_mode():
            context.configure(dialect_name="postgresql", target_metadata=metadata)
            raise SystemExit
    """
    env = env_py(before, connected='connection.execute(sa.text("SELECT name FROM tenants")).one()')
    assert list(declared(tmp_path, {"migrations/env.py": env}).models.tables) == [ORDERS]


def test_an_env_py_that_loops_over_the_tenants_that_it_finds(tmp_path):
    env = """
        import os, sqlalchemy as sa
        from alembic import context
        from models import metadata as target_metadata

        with sa.create_engine(os.environ["PG_DSN"]).connect() as connection:
            for schema in sa.inspect(connection).get_schema_names():
                context.configure(connection=connection, target_metadata=target_metadata)
    """
    assert list(declared(tmp_path, {"migrations/env.py": env}).models.tables) == [ORDERS]


@pytest.mark.parametrize("url", ["postgresql://a@127.0.0.1:1/b", "mysql://a@127.0.0.1:1/b", "sqlite:///none.db"])
def test_a_flask_factory_is_stopped_before_it_can_act_on_made_up_rows(tmp_path, url):
    result = declared(tmp_path, FLASK, parse_address(url))
    assert list(result.models.tables) == [ORDERS]
    assert [(gap.is_needed, "reads rows as it starts" in gap.why) for gap in result.gaps] == [(False, True)]
    assert not (tmp_path / "cache").exists()


def test_a_script_that_makes_an_application_for_its_own_job_is_not_run(tmp_path):
    job = "open('done', 'w')\nfrom shop import create_app\napp = create_app()\n"
    files = FLASK | {"cron.py": job, "app/__init__.py": "def create_app(needed): pass"}
    files["another.py"] = "from flask import Flask\napp = Flask('health')\nopen('done', 'w')\n"
    assert list(declared(tmp_path, files).models.tables) == [ORDERS]
    assert not (tmp_path / "done").exists()


def test_a_settings_class_gets_the_url_that_it_lacks(tmp_path):
    stand_in = """
        class Invalid(ValueError):
            def errors(self):
                return [{"type": "missing", "loc": ("db_dsn",)}]

        class BaseSettings:
            def __init__(self, **values):
                if "db_dsn" not in values:
                    raise Invalid
                vars(self).update(values)
    """
    env = env_py("from pydantic_settings.main import BaseSettings", "sa.create_engine(BaseSettings().db_dsn)")
    files = {"pydantic_settings/__init__.py": "", "pydantic_settings/main.py": stand_in, "migrations/env.py": env}
    assert list(declared(tmp_path, files).models.tables) == [ORDERS]


def test_a_schema_that_is_taken_from_the_made_up_url_is_the_default_one(tmp_path):
    files = {"migrations/env.py": env_py(options="version_table_schema=connection.engine.url.database")}
    history = declared(tmp_path, files, parse_address("mysql://a@127.0.0.1:1/shop")).history
    assert history.version_table == ("alembic_version", "")


def test_alembics_own_graph_is_taken_where_the_files_do_not_tell(tmp_path):
    source = (
        "import hashlib\nrevision = hashlib.md5(b'').hexdigest()[:4]\ndown_revision = '0001'\ndef upgrade(): pass\n"
    )
    history = declared(tmp_path, {"migrations/versions/computed.py": source}).history
    assert (history.is_complete, history.heads(), history.revisions["d41d"].parents) == (True, ["d41d"], ("0001",))


def test_the_projects_packages_may_have_the_names_of_the_gates(tmp_path):
    models = "from importlib import import_module\nfrom policies.tables import metadata\n"
    models += "try:\n    import_module('migrations_check')\nexcept ImportError:\n    pass\nelse:\n    metadata = None\n"
    assert list(declared(tmp_path, {"models.py": models, "policies/tables.py": MODELS}).models.tables) == [ORDERS]


def test_no_models_are_a_skip_and_broken_ones_are_unverified(tmp_path):
    (gap,) = declared(tmp_path / "none", {"models.py": "metadata = None"}).gaps
    assert (gap.is_needed, gap.why.partition(";")[0]) == (False, "env.py gives no models as `target_metadata`")
    with pytest.raises(CannotAsk) as raised:
        files = {"models.py": "print('noise')\nimport not_installed", "migrations/env.py": env_py()}
        declared(tmp_path / "broken", files, python=sys.executable)
    assert str(raised.value).startswith(
        "env.py could not be loaded: ModuleNotFoundError: No module named 'not_installed' (models.py:2); "
        f"it ran on {sys.executable}, as it was named"
    )


def test_code_that_hangs_or_dies_is_unverified(tmp_path):
    with pytest.raises(CannotAsk, match="did not finish in 1 seconds"):
        declared_by(project_in(tmp_path / "hangs", {"models.py": "import time\ntime.sleep(60)"}), POSTGRESQL, 1)
    with pytest.raises(CannotAsk, match=r"ended with status 7 and no answer: for postgresql://a:\*\*\*@b/c"):
        declared(tmp_path / "dies", {"models.py": "import os\nprint('for postgresql://a:hush@b/c')\nos._exit(7)"})


def test_gate_yaml_names_models_with_no_alembic(tmp_path, sqlite):
    sqlite.run("CREATE TABLE orders (id integer PRIMARY KEY)")
    write_files(tmp_path, {"gate.yaml": "database: {models: [shop.tables]}", "src/shop/tables.py": MODELS})
    report = gate_db("verify", "--url", sqlite.url, folder=tmp_path)
    assert found(report) == [("db/drift", "error", "main.orders.total")]
    assert report["findings"][0]["locations"][0]["path"] == "src/shop/tables.py"

import pytest

from policies.model.database.schema import TableName
from tests.gate.readers.migrations.support import ENV, INI, history_of, project, revision_with, script

_FLASK = "args = current_app.extensions['migrate'].configure_args\ncontext.configure(connection=c, **args)"


def with_env(code, **files):
    return history_of(project(script("a")) | {"migrations/env.py": ENV + code} | files)


@pytest.mark.parametrize(
    ("code", "table"),
    [
        ("context.configure(connection=c)", TableName("alembic_version")),
        ("context.configure(connection=c, version_table='v', version_table_schema='s')", TableName("v", "s")),
        ("NAME = 'shop'\ncontext.configure(connection=c, version_table=f'{NAME}_version')", TableName("shop_version")),
        ("from settings import TABLE\ncontext.configure(connection=c, version_table=TABLE)", TableName("imported")),
        ("context.configure(connection=c, version_table=config.get_main_option('version_table'))", TableName("in_ini")),
        ("common = {'version_table': 'v'}\ncontext.configure(connection=c, **common)", TableName("v")),
        ("context.configure(url=u, version_table='x')\ncontext.configure(connection=c)", TableName("alembic_version")),
        (_FLASK, TableName("alembic_version")),
        ("context.configure(connection=c, version_table=os.environ['TABLE'])", None),
        ("schema = 's'\ndef run(schema):\n    context.configure(connection=c, version_table_schema=schema)", None),
        ("from shop.db import run\nrun()", None),
    ],
)
def test_the_version_table(code, table):
    history = with_env(code, **{"settings.py": "TABLE = 'imported'", "alembic.ini": INI + "version_table = in_ini"})
    assert (history.version_table if history.is_version_table_known else None) == table


def test_flask_migrate_may_be_given_the_table_by_the_application():
    assert not with_env(_FLASK, **{"app.py": "Migrate(app, db, version_table='v')"}).is_version_table_known


@pytest.mark.parametrize(
    ("code", "field", "value"),
    [
        ("context.configure(connection=c, transaction_per_migration=True)", "transaction_per_migration", True),
        ("context.configure(connection=c, transaction_per_migration=x())", "transaction_per_migration", None),
        ("context.configure(connection=c)", "transaction_per_migration", False),
        ("context.configure(connection=c, render_as_batch=True)", "render_as_batch", True),
        ("context.configure(connection=engine(isolation_level='AUTOCOMMIT'))", "is_autocommit", True),
        ("context.configure(connection=c)  # not 'AUTOCOMMIT'", "is_autocommit", False),
    ],
)
def test_how_revisions_are_run(code, field, value):
    assert getattr(with_env(code), field) is value


_JSONB = revision_with("pass", "from sqlalchemy.dialects import postgresql")


@pytest.mark.parametrize(
    ("files", "dialect"),
    [
        ({}, None),
        ({"gate.yaml": "versions: {mariadb: '11'}", "requirements.txt": "psycopg"}, "mysql"),
        ({"gate.yaml": "versions: {mysql: '8', postgres: '16'}"}, None),
        ({"alembic.ini": INI + "sqlalchemy.url = driver://user:pass@localhost/dbname"}, None),
        ({"alembic.ini": INI + "sqlalchemy.url = sqlite:///shop.db"}, "sqlite"),
        ({"alembic.ini": INI + "sqlalchemy.url = sqlite:///shop.db", "requirements.txt": "asyncpg"}, None),
        ({"requirements.txt": "psycopg2-binary==2.9\n# pymysql"}, "postgresql"),
        ({"requirements/base.txt": "PyMySQL", "requirements/test.txt": "aiosqlite"}, "mysql"),
        ({"pyproject.toml": '[project]\ndependencies = ["psycopg[binary]", "pymysql"]'}, None),
        ({"requirements.txt": "pyodbc"}, None),
        ({"migrations/versions/0_step.py": _JSONB}, "postgresql"),
        ({"migrations/versions/0_step.py": _JSONB, "requirements.txt": "psycopg\npymysql"}, "postgresql"),
        ({"migrations/env.py": "if c.dialect.name == 'sqlite': ...", "requirements.txt": "psycopg"}, None),
        ({"migrations/env.py": "str(engine.url).startswith('postgres')", "requirements.txt": "pymysql"}, None),
    ],
)
def test_the_dialect_is_known_only_where_there_is_one(files, dialect):
    assert history_of(project(script("a")) | files).dialect == dialect

"""What the rules about a run of `gate db migrate` share."""

from textwrap import indent

from policies.model.database.schema import Dialect
from policies.model.source import Location
from policies.rule import Example, Scene

ENV_PY = """\
import os

from alembic import context
from sqlalchemy import create_engine

with create_engine(os.environ["PG_DSN"]).connect() as connection:
    context.configure(connection=connection)
    with context.begin_transaction():
        context.run_migrations()
"""
_REVISION = """\
from alembic import op

revision, down_revision = "a1", None


def upgrade():
"""
_PATH = "migrations/versions/a1.py"
TABLES = """\
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (customer_id int REFERENCES customers ON DELETE CASCADE, referrer_id int);
INSERT INTO customers VALUES (1);
INSERT INTO orders VALUES (1, 7);
"""
PROJECT = {
    "gate.yaml": "database: {url_env: PG_DSN}\n",
    "alembic.ini": "[alembic]\nscript_location = migrations\n",
    "migrations/env.py": ENV_PY,
    _PATH: _REVISION + '    op.create_index("orders_referrer", "orders", ["referrer_id"])\n',
    "database.sql": TABLES,
}


def example_of(bad: str, good: str) -> Example:
    """Two bodies of a pending revision."""
    return example_in(_PATH, revision_of(bad), revision_of(good))


def example_in(path: str, bad: str, good: str, dialect: Dialect = "postgresql", upgrade: str = "") -> Example:
    files = PROJECT | ({_PATH: revision_of(upgrade)} if upgrade else {})
    beside = {name: text for name, text in files.items() if name != path}
    return Example(path, bad, good, beside, in_database=Scene(dialect, "migrate"))


def revision_of(body: str) -> str:
    return f"{_REVISION}{indent(body, '    ')}\n"


def labelled(*places: tuple[Location | None, str]) -> tuple[Location, ...]:
    return tuple(at.labelled(label) for at, label in places if at)

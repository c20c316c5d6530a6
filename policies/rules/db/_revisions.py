"""What the rules about a database's revision share."""

from policies.model.database.standing import HalfApplied, Standing, State
from policies.model.repository import Model
from policies.rule import Example, Scene

_ENV = """\
from alembic import context

context.configure(dialect_name="postgresql")
"""
_REVISION = """\
import sqlalchemy as sa
from alembic import op

revision, down_revision = {id!r}, {parent!r}


def upgrade():
"""
_PROJECT = {
    "gate.yaml": "database: {url_env: PG_DSN}\n",
    "alembic.ini": "[alembic]\nscript_location = migrations\n",
    "migrations/env.py": _ENV,
    "migrations/versions/a1.py": _REVISION.format(id="a1", parent=None)
    + '    op.create_table("orders", sa.Column("id", sa.Integer))\n',
    "migrations/versions/b2.py": _REVISION.format(id="b2", parent="a1")
    + '    op.add_column("orders", sa.Column("total", sa.Integer))\n'
    + '    op.add_column("orders", sa.Column("tax", sa.Integer))\n',
}


def standings(model: Model, state: State) -> list[Standing]:
    """A pending revision that has partly landed is the cause of the lag, and is reported in its place."""
    is_explained = state in ("behind", "unstamped") and any(not one.is_stamped for one in model.seen(HalfApplied))
    return [] if is_explained else [one for one in model.seen(Standing) if one.state == state]


def example_of(columns: str, *stamps: str) -> Example:
    """A database with these columns of `orders` and these stamps, beside one that is at the head."""
    good = _database("id int, total int, tax int", "b2")
    return Example("database.sql", _database(columns, *stamps), good, _PROJECT, in_database=Scene())


def _database(columns: str, *stamps: str) -> str:
    inserts = "".join(f"INSERT INTO alembic_version VALUES ('{stamp}');\n" for stamp in stamps)
    return f"CREATE TABLE orders ({columns});\nCREATE TABLE alembic_version (version_num varchar(32));\n{inserts}"

"""A project with one applied revision, new revisions on top of it, and Alembic itself as the oracle."""

from textwrap import dedent, indent

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from policies.registry import OF_NEW_REVISIONS
from tests.support import checked, write_files

ENV = """\
from alembic import context

context.configure(connection=context.config.attributes["connection"])
with context.begin_transaction():
    context.run_migrations()
"""
FIRST = """
op.create_table("customers", sa.Column("id", sa.Integer, primary_key=True), sa.Column("fax", sa.String(20)))
op.create_table(
    "orders",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("customer_id", sa.Integer, sa.ForeignKey("customers.id", name="orders_fk", ondelete="CASCADE")),
    sa.Column("referrer_id", sa.Integer),
    sa.Column("code", sa.String(20), nullable=False),
    sa.Column("note", sa.String(20)),
    sa.Column("price", sa.Numeric(8, 2)),
    sa.UniqueConstraint("code", name="orders_code_key"),
)
"""
# They break any constraint that the table lacks.
ROWS = """
INSERT INTO customers VALUES (1, 'x'), (2, NULL);
INSERT INTO orders VALUES (1, 1, 99, 'a', NULL, -1), (2, 2, 99, 'b', 'n', -1);
"""
_PINS = {"postgresql": 'postgres: "17"', "mysql": 'mysql: "9"', "mariadb": 'mariadb: "10.11"'}
_DRIVERS = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql", "mariadb": "mariadb+pymysql"}


def revision(number, body, parent=...):
    """The body starts on line 7."""
    parent = (str(number - 1) if number > 1 else None) if parent is ... else parent
    head = f"import sqlalchemy as sa\nfrom alembic import op\n\nrevision = '{number}'\ndown_revision = {parent!r}\n"
    return f"{head}def upgrade():\n{indent(dedent(body).strip(), '    ')}\n"


def sql(*statements):
    return "\n".join(f"op.execute({statement!r})" for statement in statements)


def path_of(number):
    return f"migrations/versions/{number}.py"


def project(kind="postgresql", first=FIRST, env=ENV):
    files = {"migrations/env.py": env, path_of(1): revision(1, first)}
    if kind == "sqlite":
        return files | {"alembic.ini": "[alembic]\nscript_location = migrations\nsqlalchemy.url = sqlite:///shop.db\n"}
    return files | ({"gate.yaml": f"versions: {{{_PINS[kind]}}}\n"} if kind else {})


def with_new(base, *bodies):
    return base | {path_of(number): revision(number, body) for number, body in enumerate(bodies, 2)}


def report_of(files, base, rule=None, **request):
    report = checked(files, base, select=[f"migration/{rule}"] if rule else sorted(OF_NEW_REVISIONS), **request)
    assert report.unverified == []
    return report


def found(rule, *bodies, base=None):
    base = base or project()
    return report_of(with_new(base, *bodies), base, rule).findings


def severities(rule, *bodies, base=None):
    return [finding.severity for finding in found(rule, *bodies, base=base)]


def engine_of(database):
    url = sa.make_url(database.url)
    return sa.create_engine(url.set(drivername=_DRIVERS.get(database.kind, "sqlite")), poolclass=sa.NullPool)


def upgrade(folder, connection, target="head"):
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder / "migrations"))
    command.upgrade(config, target)


def prepare(database, folder, files, rows=ROWS):
    write_files(folder, files)
    with engine_of(database).connect() as connection:
        upgrade(folder, connection, "1")
        connection.commit()
    database.run(rows)


def failure(database, folder, *bodies, base=None, rows=ROWS):
    """What the server says to the new revisions, over the rows; empty if they pass."""
    prepare(database, folder, with_new(base or project(database.kind), *bodies), rows)
    try:
        with engine_of(database).connect() as connection:
            upgrade(folder, connection)
            connection.commit()
    except sa.exc.DBAPIError as error:
        return str(error.orig)
    return ""

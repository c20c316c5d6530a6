"""Runs `gate db rehearse` on a small project."""

import subprocess
from contextlib import closing

from tests.databases import PASSWORD, postgres_program
from tests.gate_db import alembic_project, gate_db
from tests.support import program, write_files

SHOP = """
op.create_table("customers", sa.Column("id", sa.Integer, primary_key=True), sa.Column("name", sa.String(40)))
op.create_table(
    "orders",
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("customer_id", sa.Integer, sa.ForeignKey("customers.id", name="buyer", ondelete="CASCADE")),
    sa.Column("referrer_id", sa.Integer),
    sa.Column("note", sa.String(80)),
)
"""
HEALTHY = ('op.add_column("orders", sa.Column("total", sa.Integer))', 'op.drop_column("orders", "total")')
REQUIRED = 'op.add_column("orders", sa.Column("total", sa.Integer, nullable=False))'


def place_of(db):
    return ["--dialect", "sqlite"] if db.kind == "sqlite" else ["--server", db.url]


def held_by(db):
    """The server's databases and logins."""
    if db.kind == "postgresql":
        return db.rows("SELECT datname FROM pg_database UNION SELECT rolname FROM pg_roles ORDER BY 1")
    return db.rows("SHOW DATABASES") + db.rows("SELECT user FROM mysql.user") if db.kind != "sqlite" else []


def rehearsed(db, folder, *changes, words=(), files=None, spec=""):
    """The report on `changes` to the shop. Whatever happens, the server is left as it was."""
    write_files(folder, alembic_project(SHOP, *changes, spec=spec) | (files or {}))
    before = held_by(db)
    report = gate_db("rehearse", *place_of(db), *words, folder=folder)
    assert held_by(db) == before
    return report


def gaps_of(report, kind="unverified"):
    return {gap["what"]: gap["why"] for gap in report[kind]}


def dump_of(db, folder, *options):
    """As the database's own program writes it."""
    path = folder / "made.dump"
    if db.kind == "sqlite":
        with closing(db.connect()) as connection:
            path.write_text("\n".join(connection.iterdump()))
    elif db.kind == "postgresql":
        subprocess.run([postgres_program("pg_dump"), *options, f"--file={path}", db.url], check=True)
    else:
        login = ["--no-defaults", "--host=127.0.0.1", f"--port={db.port}", "--user=admin", f"--password={PASSWORD}"]
        name = program("mysqldump" if db.kind == "mysql" else "mariadb-dump")
        subprocess.run([name, *login, f"--result-file={path}", *options, db.name], check=True)
    return path

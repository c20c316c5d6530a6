"""Helpers for the tests of `gate db migrate`."""

import json
from contextlib import chdir

from gate.report.data import as_json
from gate.workflows.database.migrate.migrator import Step
from gate.workflows.database.migrate.step import migrate_once
from gate.workflows.database.request import DatabaseRequest
from gate.workflows.database.setting import Setting
from migrations_check.address import parse_address
from migrations_check.inspection import Expected
from migrations_check.project import Ran
from tests.gate_db import ENV_PY, alembic_project, gate_db
from tests.support import write_files

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY, email varchar(50));
CREATE TABLE orders (
  id int PRIMARY KEY, customer_id int, referrer_id int, note varchar(50),
  CONSTRAINT orders_fk FOREIGN KEY (customer_id) REFERENCES customers (id) {action});
INSERT INTO customers VALUES (1, 'ann@example.com'), (2, 'ann@example.com'), (3, NULL);
INSERT INTO orders VALUES (1, 1, 77, NULL), (2, 2, NULL, 'a long note');
"""
STAMP = "CREATE TABLE alembic_version (version_num varchar(32)); INSERT INTO alembic_version VALUES ('0001');"
_UNCHECKED = {"postgresql": "SET session_replication_role = replica;", "sqlite": ""}


def shop(database, more="", action=""):
    """At the revision 0001. Customers 1 and 2 share an address, and order 1 has a referrer who is no customer."""
    return database.run(SHOP.format(action=action) + STAMP + more)


def unchecked(database, sql):
    return f"{_UNCHECKED.get(database.kind, 'SET foreign_key_checks = 0;')} {sql};"


def project_of(folder, *upgrades, first="", top="", **more):
    """The revision 0001 does nothing, and these follow it. `first` is what env.py does with its new connection."""
    files = alembic_project("pass", *upgrades, **more)
    files["gate.yaml"] += top
    opening = "".join(f"    {line}\n" for line in first.splitlines())
    files["migrations/env.py"] = ENV_PY.replace("    context.configure(", opening + "    context.configure(")
    return write_files(folder, files)


def migrated(database, folder, *upgrades, words=(), **more):
    """Through the command, with the real Alembic."""
    return gate_db("migrate", "--url", database.url, *words, folder=project_of(folder, *upgrades, **more))


def simulated(database, folder, upgrade, sql=None, status=0, step=Step(), **more):  # noqa: B008
    """The gate reads `upgrade`, which is SQL unless `sql` is given, and `sql` runs in its place."""
    body = f"op.execute({upgrade!r})" if sql is None else upgrade

    def run():
        script = upgrade if sql is None else sql
        (script if callable(script) else lambda: script and database.run(script))()
        if not status:
            database.run("UPDATE alembic_version SET version_num = '0002'")
        return Ran(status)

    with chdir(project_of(folder, body, **more)):
        setting = Setting(DatabaseRequest())
        expected = Expected(setting.spec.database, setting.project.history)
        done = migrate_once(setting, parse_address(database.url), step._replace(run=run), expected)
    return {**json.loads(as_json(done.report)), "has_run": done.ran is not None}


def rules(report, kind="findings"):
    """A warning has a question mark."""
    return sorted(one["rule"].removeprefix("db/") + "?" * (one["severity"] == "warning") for one in report[kind])


def stamp_of(database):
    return database.rows("SELECT version_num FROM alembic_version")[0][0]

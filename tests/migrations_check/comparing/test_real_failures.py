"""Migrations that Alembic itself leaves half done."""

from migrations_check.address import parse_address
from migrations_check.project import run_alembic
from tests.gate_db import ENV_PY, found, gate_db
from tests.projects import CREATE, project_in

ADD = 'op.add_column("orders", sa.Column("tax", sa.Integer))'
FAIL = 'op.create_index("ix_none", "orders", ["none"])'
EARLY_SQL = ENV_PY.replace("    context.configure", "    connection.exec_driver_sql('SELECT 1')\n    context.configure")


def after_upgrade(folder, database, upgrade, env=ENV_PY):
    """The status of the upgrade to 0002, and the report."""
    address, project = parse_address(database.url), project_in(folder, {}, CREATE, upgrade)
    assert run_alembic(project, address, "upgrade", "0001").status == 0
    (folder / "migrations/env.py").write_text(env)
    status = run_alembic(project, address, "upgrade", "heads").status
    return status, gate_db("verify", "--url", database.url, folder=folder)


def test_a_failure_after_an_autocommit_block(tmp_path, postgresql):
    upgrade = f"{ADD}\nwith op.get_context().autocommit_block():\n    {FAIL}"
    status, report = after_upgrade(tmp_path, postgresql, upgrade)
    assert (status, found(report)) == (1, [("db/half-applied", "error", "orders in revision 0002")])
    assert report["findings"][0]["message"] == (
        "revision `0002` is half-applied: part of it has landed, but the version table is still at `0001`, so a retry "
        "will fail on add column `orders.tax` (did not land: create index `ix_none` of `orders`; landed: add column "
        "`orders.tax`)"
    )


def test_a_failure_that_is_rolled_back_is_only_a_lag(tmp_path, postgresql):
    status, report = after_upgrade(tmp_path, postgresql, f"{ADD}\n{FAIL}")
    assert (status, found(report)) == (1, [("db/behind", "error", "public.alembic_version")])


def test_an_env_py_that_never_commits_keeps_mysqls_column_and_loses_its_stamp(tmp_path, mysql):
    status, report = after_upgrade(tmp_path, mysql, ADD, EARLY_SQL)
    assert (status, found(report)) == (0, [("db/half-applied", "error", "orders in revision 0002")])
    assert "alembic stamp 0002" in report["findings"][0]["fix"]

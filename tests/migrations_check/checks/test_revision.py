"""The stamp against the code's heads, and against what the revisions should have left."""

from contextlib import chdir

import pytest

from gate.workflows.database.request import DatabaseRequest
from gate.workflows.database.setting import Setting
from migrations_check.address import parse_address
from migrations_check.checks.revision import revision_checks
from migrations_check.database import open_database
from migrations_check.inspection import Expected, inspection_of
from migrations_check.verification import run_checks
from tests.gate_db import alembic_project, found, gate_db, revision
from tests.support import write_files

BRANCHES = {
    f"migrations/versions/{id}.py": revision(id, parent, "pass")
    for id, parent in {"root": None, "a1": "root", "a2": "a1", "b1": "root"}.items()
}


def stamped(database, *stamps):
    database.run("CREATE TABLE orders (id int); CREATE TABLE alembic_version (version_num varchar(32))")
    for stamp in stamps:
        database.run(f"INSERT INTO alembic_version VALUES ('{stamp}')")
    return database


def judged(folder, files, database):
    """With no child process."""
    with chdir(write_files(folder, alembic_project() | files)):
        setting = Setting(DatabaseRequest())
    with open_database(parse_address(database.url)) as opened:
        outcome = run_checks(revision_checks(inspection_of(opened, Expected(history=setting.project.history))))
    assert outcome.gaps == []
    return [(one.rule, one.severity, one.message) for one in setting.report(outcome).findings]


@pytest.mark.parametrize(
    ("stamps", "rule", "severity", "words"),
    [
        (["root"], "db/behind", "error", "3 revisions have not been applied (`a1`, `a2`, `b1`)"),
        (["a2"], "db/behind", "error", "1 revision has not been applied (`b1`)"),
        (["a1", "b1"], "db/behind", "error", "is at `a1` and `b1`, but the code is at `a2` and `b1`"),
        ([], "db/never-stamped", "error", "`main.alembic_version` is empty"),
        (["a2", "c7"], "db/unknown-revision", "warning", "holds `c7`, which this code does not know"),
        (["a1", "a2", "b1"], "db/overlapping-stamps", "error", "and also `a1`, from earlier on the same branch"),
    ],
)
def test_standings(tmp_path, sqlite, stamps, rule, severity, words):
    (finding,) = judged(tmp_path, BRANCHES, stamped(sqlite, *stamps))
    assert finding[:2] == (rule, severity)
    assert words in finding[2]


def test_an_unknown_id_does_not_hide_that_another_branch_is_behind(tmp_path, sqlite):
    findings = {rule: message for rule, _, message in judged(tmp_path, BRANCHES, stamped(sqlite, "a1", "c7"))}
    assert sorted(findings) == ["db/behind", "db/unknown-revision"]
    assert "1 revision has not been applied (`a2`)" in findings["db/behind"]


def test_every_head_is_current(tmp_path, any_database):
    assert judged(tmp_path, BRANCHES, stamped(any_database, "a2", "b1")) == []


def test_a_head_that_another_depends_on_needs_no_row(tmp_path, sqlite):
    files = BRANCHES | {"migrations/versions/b1.py": revision("b1", "root", "pass") + "depends_on = 'a2'\n"}
    assert judged(tmp_path, files, stamped(sqlite, "b1")) == []


def test_a_missing_version_table_is_not_made(tmp_path, any_database):
    ((rule, _, message),) = judged(tmp_path, BRANCHES, any_database.run("CREATE TABLE orders (id int)"))
    assert (rule, "there is no" in message) == ("db/never-stamped", True)
    any_database.run("CREATE TABLE alembic_version (id int)")


def test_with_no_repository_only_an_empty_version_table_is_a_fault(sqlite):
    assert found(gate_db("verify", "--url", stamped(sqlite).url)) == [
        ("db/never-stamped", "error", "main.alembic_version")
    ]
    assert found(gate_db("verify", "--url", sqlite.run("INSERT INTO alembic_version VALUES ('x')").url)) == []

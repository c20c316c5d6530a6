import pytest
from alembic.util import CommandError

from tests.policies.rules.migration.changes import (
    engine_of,
    failure,
    path_of,
    project,
    report_of,
    revision,
    sql,
    upgrade,
    with_new,
)
from tests.support import places, write_files

ADD = 'op.add_column("orders", sa.Column("channel", sa.String(9), nullable=True))'
FILL = sql("UPDATE orders SET channel = 'web' WHERE id > 0")
BODIES = (f"{ADD}\n{FILL}", sql("CREATE INDEX ix ON orders (note)"))
BASE = with_new(project(), *BODIES)
SECOND = BASE[path_of(2)]
EXTRA = sql("ALTER TABLE orders ADD extra int")


def verdicts(files):
    return [(finding.severity, finding.subject) for finding in report_of(files, BASE, "edited-revision").findings]


def without(*numbers):
    return {path: text for path, text in BASE.items() if path not in map(path_of, numbers)}


def redeploy(database, folder, files):
    """Runs the base, and then the change."""
    assert failure(database, folder / "base", *BODIES) == ""
    with engine_of(database).begin() as connection:
        upgrade(write_files(folder / "change", files), connection)


@pytest.mark.parametrize(
    "text",
    [
        '"""Add a channel."""\n# A comment\n'
        + SECOND.replace("'", '"').replace('"UPDATE', '"""UPDATE').replace('0")', '0""")').replace('"web"', "'web'"),
        SECOND.replace("def upgrade():", 'def upgrade() -> None:\n    """Up."""').replace(
            "revision =", "revision: str ="
        ),
        SECOND.replace("import sqlalchemy as sa", "import os\nfrom sqlalchemy import Column, String").replace(
            "sa.", ""
        ),
        SECOND.replace("UPDATE orders SET", "update orders\\n  set").replace("op.add_column(", "op.add_column(\n"),
        SECOND.replace("op.execute(", "op.execute(sa.text(").replace('0")', '0"))'),
        SECOND.replace('op.add_column("orders"', 'table = "orders"\n    op.add_column(table'),
        SECOND + "\ndef undo():\n    op.drop_column('orders', 'channel')\ndef downgrade():\n    undo()\n",
        SECOND.replace("\n", "\r\n"),
        SECOND.replace('"UPDATE', 'f"UPDATE'),
    ],
)
def test_what_is_no_edit_even_in_a_moved_file(text):
    assert report_of(without(2) | {"migrations/versions/renamed.py": text}, BASE).findings == []


def test_a_moved_environment():
    moved = {path.replace("migrations/", "db/alembic/"): text for path, text in BASE.items()}
    assert report_of(moved, BASE).findings == []


@pytest.mark.parametrize(
    ("files", "subject"),
    [
        (BASE | {path_of(2): SECOND + f"    {EXTRA}\n"}, "revision 2"),
        (BASE | {path_of(9): revision(9, EXTRA, "2"), path_of(3): revision(3, BODIES[1], "9")}, "revision 9"),
    ],
)
def test_production_never_gets_it(postgresql, tmp_path, files, subject):
    redeploy(postgresql, tmp_path, files)
    assert postgresql.rows("SELECT * FROM information_schema.columns WHERE column_name = 'extra'") == []
    assert verdicts(files) == [("error", subject)]


@pytest.mark.parametrize(("new", "shown"), [("Integer", "INTEGER"), ("String(20)", "VARCHAR(20)"), ("Text", "TEXT")])
def test_the_finding_names_what_is_missed(new, shown):
    (finding,) = report_of(BASE | {path_of(2): SECOND.replace("String(9)", new)}, BASE).findings
    assert finding.message.endswith(f"never gets `orders.channel` as {shown}")
    assert (finding.severity, places(finding)) == ("error", ["migrations/versions/2.py:7"])


@pytest.mark.parametrize(
    "files",
    [
        without(3),
        BASE | {path_of(3): revision(4, BODIES[1], "2")},
        without(1, 2, 3) | {path_of(4): revision(4, EXTRA, None)},
    ],
)
def test_the_stamp_is_gone(postgresql, tmp_path, files):
    with pytest.raises(CommandError, match="Can't locate revision"):
        redeploy(postgresql, tmp_path, files)
    assert verdicts(files) == [("error", "revision 3")]


def test_a_squash_that_keeps_the_head_is_one_warning(postgresql, tmp_path):
    files = without(1, 2) | {path_of(3): revision(3, sql("CREATE TABLE orders (id int, more int)"), None)}
    redeploy(postgresql, tmp_path, files)
    assert verdicts(files) == [("warning", "revision 1")]


@pytest.mark.parametrize(
    "files",
    [
        BASE | {path_of(2): SECOND.replace("'web'", "'shop'")},
        BASE | {path_of(2): SECOND.replace("String(9)", "String(5)")},
        BASE | {path_of(2): SECOND.replace("nullable=True", "server_default=''")},
        BASE | {path_of(2): SECOND.replace("True))", "True), if_not_exists=True)")},
        BASE
        | {path_of(2): SECOND + f"    {EXTRA}\n", path_of(4): revision(4, EXTRA.replace("ADD", "ADD IF NOT EXISTS"))},
        BASE | {path_of(2): revision(2, BODIES[0], None)},
    ],
)
def test_a_repair_is_a_warning(files):
    assert verdicts(files) == [("warning", "revision 2")]


def test_a_helper_in_the_file_is_part_of_the_upgrade():
    base = BASE | {path_of(2): revision(2, "fill()") + f"def fill():\n    {FILL}\n"}
    files = base | {path_of(2): base[path_of(2)].replace("web", "shop")}
    assert len(report_of(files, base).findings) == 1


def test_a_repair_of_many_revisions_is_one_finding():
    files = BASE | {path_of(2): SECOND.replace("web", "shop"), path_of(3): BASE[path_of(3)].replace("ix", "note_ix")}
    (finding,) = report_of(files, BASE).findings
    assert "revisions `2`, `3` are edited" in finding.message


def test_another_way_to_the_same_table_is_a_warning():
    copy = sql(
        "CREATE TABLE t AS SELECT *, 1 channel FROM orders", "DROP TABLE orders", "ALTER TABLE t RENAME TO orders"
    )
    assert verdicts(BASE | {path_of(2): revision(2, copy)}) == [("warning", "revision 2")]


def test_a_baseline_beneath_the_first_revision_is_a_warning():
    first = BASE[path_of(1)].replace("down_revision = None", "down_revision = '0'")
    files = BASE | {path_of(0): revision(0, sql("CREATE TABLE legacy (id int)")), path_of(1): first}
    assert verdicts(files) == [("warning", "revision 0")]


@pytest.mark.parametrize(
    "broken",
    [
        without(2),
        BASE | {path_of(3): BASE[path_of(3)].replace("'3'", repr("3" * 33))},
        BASE | {path_of(3): revision(2, BODIES[1])},
        BASE | {path_of(3): revision(3, BODIES[1], "1")},
    ],
    ids=["missing parent", "long id", "duplicate id", "two heads"],
)
def test_the_repair_of_a_base_that_could_not_run_does_not_block(broken):
    assert "error" not in [finding.severity for finding in report_of(BASE, broken, "edited-revision").findings]


def test_an_edit_that_a_later_revision_has_made_up_for_does_not_block():
    base = BASE | {path_of(4): revision(4, sql("ALTER TABLE orders ADD IF NOT EXISTS extra int"))}
    findings = report_of(base | {path_of(2): SECOND + f"    {EXTRA}\n"}, base).findings
    assert [finding.severity for finding in findings] == ["warning"]


def test_strict_does_not_ask_for_the_operations_of_applied_revisions():
    assert [gap.what for gap in report_of(BASE, None, strict=True).skipped] == ["the operations in migrations"]


def test_an_async_upgrade_is_stamped_and_never_run():
    files = BASE | {path_of(4): revision(4, EXTRA).replace("def ", "async def ")}
    (finding,) = report_of(files, BASE, "unloadable-revision").findings
    assert places(finding) == ["migrations/versions/4.py:6"]

import pytest

from tests.policies.rules.migration.changes import (
    failure,
    found,
    path_of,
    project,
    report_of,
    revision,
    severities,
    sql,
    with_new,
)
from tests.support import places

RULE = "schema-conflict"
ADD = 'op.add_column("orders", sa.Column("{}", sa.Text))'


@pytest.mark.parametrize(
    "body",
    [
        ADD.format("note"),
        ADD.format("Note"),
        sql("ALTER TABLE orders ADD IF NOT EXISTS note text"),
        sql("ALTER TABLE orders ADD note text, DROP note"),
        sql("ALTER TABLE orders DROP note", "ALTER TABLE orders ADD note text"),
        sql("ALTER TABLE orders DROP note", "CREATE INDEX ON orders (note)"),
        sql("ALTER TABLE orders RENAME note TO code"),
        sql("ALTER TABLE orders RENAME TO sales", "ALTER TABLE sales ADD note text"),
        sql("CREATE TABLE orders (id int)"),
        sql("CREATE TEMP TABLE orders (id int)"),
        sql("CREATE SCHEMA s", "SET search_path TO s, public", "CREATE TABLE orders (id int)"),
        sql("CREATE SCHEMA s", "ALTER TABLE orders SET SCHEMA s", "CREATE TABLE orders (id int)"),
        sql("CREATE TABLE t (LIKE orders)", "ALTER TABLE t DROP note"),
        'op.alter_column("orders", "notes", nullable=True)\nop.drop_column("orders", "notes")',
        'op.create_index("ix", "orders", [sa.text("note DESC")])',
    ],
)
def test_an_error_is_what_the_server_refuses(postgresql, tmp_path, body):
    assert severities(RULE, body) == ["error"] * bool(failure(postgresql, tmp_path, body))


def test_the_parts_of_one_statement_have_no_order(mariadb, tmp_path):
    body = sql("ALTER TABLE orders ADD INDEX ix (n), ADD n int")
    assert (failure(mariadb, tmp_path, body), found(RULE, body, base=project("mariadb"))) == ("", [])


def test_two_branches_that_add_one_column():
    base = with_new(project(), ADD.format("channel"))
    files = base | {path_of(3): revision(3, ADD.format("channel"), "1"), path_of(4): revision(4, "pass", ("2", "3"))}
    (finding,) = report_of(files, base, RULE).findings
    assert places(finding) == ["migrations/versions/3.py:7", "migrations/versions/2.py:7"]


def test_a_misspelt_name_gets_the_near_one():
    (column,) = found(RULE, 'op.drop_column("orders", "notes")')
    (table,) = found(RULE, 'op.drop_column("order", "note")')
    assert column.fix.startswith("Did you mean `note`?")
    assert (table.severity, table.fix[:22]) == ("warning", "Did you mean `orders`?")
    assert found(RULE, 'op.drop_column("made_elsewhere", "note")') == []


def test_an_applied_step_that_cannot_be_read_may_have_done_anything():
    base = with_new(project(), "from vendor import tidy\ntidy(op)")
    assert report_of(base | {path_of(3): revision(3, ADD.format("note"))}, base, RULE).findings == []


def test_branches_may_be_for_several_databases():
    base = project()
    files = base | {path_of(2): revision(2, sql("CREATE TABLE orders (id int)"), None)}
    assert report_of(files, base, RULE).findings == []

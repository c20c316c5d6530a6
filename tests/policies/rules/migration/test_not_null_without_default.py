import pytest

from tests.policies.rules.migration.changes import FIRST, failure, found, project, severities, sql
from tests.support import places

RULE = "not-null-without-default"
ADD = 'op.add_column("orders", sa.Column("channel", sa.String(9), {}))'
BATCH = 'with op.batch_alter_table("orders") as batch:\n    batch.{}'
TIGHTEN = BATCH.format('alter_column("{}", nullable=False, existing_type=sa.String(20))')


@pytest.mark.parametrize(
    "body",
    [
        ADD.format('nullable=False, default="web"'),
        BATCH.format('add_column(sa.Column("channel", sa.Integer, nullable=False))'),
        sql("alter table orders add channel varchar(9) not null"),
    ],
)
def test_a_new_column_fails_except_on_mysql(any_database, tmp_path, body):
    fails = any_database.kind in ("postgresql", "sqlite")
    assert bool(failure(any_database, tmp_path, body)) is fails
    assert severities(RULE, body, base=project(any_database.kind)) == ["error" if fails else "warning"]


def test_only_mysql_refuses_its_own_zero_date(any_mysql, tmp_path):
    body = 'op.add_column("orders", sa.Column("sent", sa.DateTime, nullable=False))'
    fails = any_mysql.kind == "mysql"
    assert ("Incorrect datetime" in failure(any_mysql, tmp_path, body)) is fails
    assert severities(RULE, body, base=project(any_mysql.kind)) == ["error" if fails else "warning"]


def test_a_new_column_that_is_never_filled_fails_everywhere(any_database, tmp_path):
    bodies = ADD.format("nullable=True"), TIGHTEN.format("channel")
    assert failure(any_database, tmp_path, *bodies)
    (finding,) = found(RULE, *bodies, base=project(any_database.kind))
    assert finding.severity == "error"
    assert places(finding) == ["migrations/versions/3.py:8", "migrations/versions/2.py:7"]


def test_an_old_column_may_hold_null(postgresql, tmp_path):
    assert "contains null values" in failure(postgresql, tmp_path, TIGHTEN.format("note"))
    (finding,) = found(RULE, sql("UPDATE orders SET price = 0"), TIGHTEN.format("note"))
    assert finding.severity == "warning"
    assert finding.fix.endswith('UPDATE "orders" SET "note" = ... WHERE "note" IS NULL')


@pytest.mark.parametrize(
    "bodies",
    [
        [ADD.format('nullable=False, server_default="web"')],
        [ADD.format("nullable=True"), sql("UPDATE orders SET channel = 'web'"), TIGHTEN.format("channel")],
        [ADD.format('server_default="web"'), TIGHTEN.format("channel")],
        [sql("DELETE FROM orders"), ADD.format("nullable=False")],
        [sql("DELETE FROM orders WHERE note IS NULL"), TIGHTEN.format("note")],
        [TIGHTEN.format("code")],
        [sql("ALTER TABLE orders DROP id"), 'op.add_column("orders", sa.Column("n", sa.Integer, primary_key=True))'],
        [
            ADD.format("nullable=True"),
            sql("INSERT INTO orders SELECT * FROM orders ON CONFLICT (id) DO UPDATE SET channel = ''"),
            TIGHTEN.format("channel"),
        ],
        [sql("CREATE TABLE a (id int)", "ALTER TABLE a RENAME TO b"), sql("ALTER TABLE public.B ADD n int NOT NULL")],
        [sql("ALTER TABLE orders ADD n serial NOT NULL, ADD m int NOT NULL GENERATED ALWAYS AS IDENTITY")],
        ['op.add_column("orders", sa.Column("n", sa.Integer, sa.Computed("id + 1", persisted=True), nullable=False))'],
        ['if op.get_bind().dialect.name == "mysql":\n    ' + ADD.format("nullable=False")],
        ['t = sa.table("orders", sa.column("note"))\nop.execute(t.update().values(note=""))', TIGHTEN.format("note")],
    ],
)
def test_what_passes_over_rows_is_quiet(postgresql, tmp_path, bodies):
    assert failure(postgresql, tmp_path, *bodies) == ""
    assert found(RULE, *bodies) == []


@pytest.mark.parametrize(
    "earlier", ["UPDATE orders SET note = ''", "ALTER TABLE orders ADD CONSTRAINT c CHECK (note IS NOT NULL)"]
)
def test_an_earlier_deploy_may_have_prepared_it(earlier):
    assert found(RULE, TIGHTEN.format("note"), base=project(first=FIRST + sql(earlier))) == []


def test_mysql_restates_not_null_to_keep_it():
    assert found(RULE, sql("ALTER TABLE legacy MODIFY name varchar(9) NOT NULL"), base=project("mysql")) == []


def test_under_a_condition_it_is_a_warning():
    assert severities(RULE, "if sa.inspect(op.get_bind()).has_table('x'):\n    " + ADD.format("nullable=False")) == [
        "warning"
    ]


@pytest.mark.parametrize("emptying", ["TRUNCATE customers CASCADE", "DELETE FROM orders WHERE id > 0"])
def test_a_table_that_may_have_been_emptied(postgresql, tmp_path, emptying):
    bodies = sql(emptying), ADD.format("nullable=False")
    assert failure(postgresql, tmp_path, *bodies) == ""
    assert severities(RULE, *bodies) == ["warning"]


def test_a_batch_that_copies_the_table_fills_in_pythons_default(sqlite, tmp_path):
    body = BATCH.format(
        'add_column(sa.Column("n", sa.Integer, nullable=False, default=0))\n    batch.drop_column("note")'
    )
    assert failure(sqlite, tmp_path, body) == ""
    assert found(RULE, body, base=project("sqlite")) == []
    assert severities(RULE, body.replace(", default=0", ""), base=project("sqlite")) == ["error"]
    assert severities(RULE, body) == ["error"]

import pytest

from tests.policies.rules.migration.changes import failure, found, project, severities, sql

RULE = "unsupported-alter"
RETYPE = 'op.alter_column("orders", "{}", type_={})'


@pytest.mark.parametrize(
    "body",
    [
        RETYPE.format("note", "sa.Integer"),
        RETYPE.format("note", "sa.JSON"),
        RETYPE.format("note", 'sa.Enum("n", native_enum=False)'),
        RETYPE.format("note", 'sa.Integer, postgresql_using="length(note)"'),
        RETYPE.format("referrer_id", "sa.Boolean"),
        RETYPE.format("referrer_id", "sa.Text"),
        RETYPE.format("price", "sa.BigInteger"),
        sql("CREATE TYPE kind AS ENUM ('n')") + "\n" + RETYPE.format("note", 'sa.Enum("n", name="kind")'),
        sql("ALTER TABLE orders ALTER note TYPE uuid"),
    ],
)
def test_an_error_is_what_postgresql_refuses(postgresql, tmp_path, body):
    assert severities(RULE, body) == ["error"] * ("cast automatically" in failure(postgresql, tmp_path, body))


@pytest.mark.parametrize(
    "body",
    [
        RETYPE.format("note", "sa.Text"),
        'with op.batch_alter_table("orders") as batch:\n    batch.alter_column("note", type_=sa.Text)',
        'op.add_column("orders", sa.Column("at", sa.DateTime, server_default=sa.func.now()))',
        'op.add_column("orders", sa.Column("at", sa.Text, server_default="now()"))',
        sql("ALTER TABLE orders ADD CONSTRAINT u UNIQUE (note)"),
        sql("ALTER TABLE orders ADD payer int REFERENCES customers (id)"),
    ],
)
def test_an_error_is_what_sqlite_refuses(sqlite, tmp_path, body):
    assert severities(RULE, body, base=project("sqlite")) == ["error"] * bool(failure(sqlite, tmp_path, body))


def test_an_applied_revision_shows_that_it_is_no_sqlite():
    base = project("sqlite", first=RETYPE.format("code", "sa.Text"))
    assert found(RULE, RETYPE.format("note", "sa.Text"), base=base) == []

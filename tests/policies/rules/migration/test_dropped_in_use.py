from textwrap import dedent

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from tests.policies.rules.migration.changes import (
    FIRST,
    engine_of,
    failure,
    found,
    project,
    report_of,
    severities,
    sql,
    with_new,
)
from tests.support import places

RULE = "dropped-in-use"
DROP = 'op.drop_column("orders", "note")'
IMPORTS = """\
import sqlalchemy as sa
from flask_sqlalchemy import SQLAlchemy
from sqlalchemy.orm import Mapped, declarative_base, declared_attr, mapped_column, relationship
Base, db = declarative_base(), SQLAlchemy()
"""
KEY = "id = sa.Column(sa.Integer, primary_key=True)"
ORDER = f"class Orders(Base):\n    __tablename__ = 'orders'\n    {KEY}\n"


def judged(path, text, body=DROP):
    return severities(RULE, body, base=project() | {path: text})


def fails(database, statement):
    try:
        with Session(engine_of(database)) as session:
            session.execute(statement)
    except sa.exc.ProgrammingError as error:
        assert "note" in str(error.orig)
        return True
    return False


@pytest.fixture(scope="module")
def migrated(postgresql_instance, tmp_path_factory):
    database = postgresql_instance.new_database()
    assert failure(database, tmp_path_factory.mktemp("project"), DROP) == ""
    return database.run("ALTER TABLE customers ADD note text")


@pytest.mark.parametrize(
    "model",
    [
        ORDER + "    note = sa.Column(sa.Text)",
        ORDER + "    note: Mapped[str | None]",
        ORDER + "    remark: Mapped[str] = mapped_column('note')",
        ORDER + "    remark = sa.Column(sa.Text, name='note')",
        ORDER + "    note = sa.Column('code', sa.Text)",
        ORDER + "    @property\n    def note(self): return ''  # note = sa.Column(sa.Text)",
        ORDER + f"class Customer(Base):\n    __tablename__ = 'customers'\n    {KEY}\n    note = sa.Column(sa.Text)",
        "class Noted:\n    note = sa.Column(sa.Text)\n" + ORDER.replace("(Base)", "(Noted, Base)"),
        "class Noted:\n    note = sa.Column(sa.Text)\n" + ORDER.replace("(Base)", "(Noted, Base)") + "    note = None",
        "class Noted:\n    @declared_attr\n    def note(cls): return sa.Column(sa.Text)\n"
        + ORDER.replace("(Base)", "(Noted, Base)"),
        ORDER.replace("Orders", "Parent") + "class Orders(Parent):\n    note = sa.Column(sa.Text)",
        f"class Orders(db.Model):\n    {KEY}\n    note = db.Column(db.Text)",
        f"class Top(db.Model):\n    __abstract__ = True\n    {KEY}\nclass Orders(Top):\n    note = db.Column(db.Text)",
        "class Named:\n    @declared_attr\n    def __tablename__(cls): return cls.__name__.lower()\n"
        f"class Orders(Named, Base):\n    {KEY}\n    note = sa.Column(sa.Text)",
        "class Named:\n    @declared_attr\n    def __tablename__(cls): return cls.__name__.lower()\n"
        f"Top = declarative_base(cls=Named)\nclass Orders(Top):\n    {KEY}\n    note = sa.Column(sa.Text)",
        "Orders = sa.Table('orders', sa.MetaData(), sa.Column('id', sa.Integer), sa.Column('note', sa.Text))",
        "Orders = sa.Table('orders', sa.MetaData(), sa.Column('code', sa.Text, key='note'))",
    ],
)
def test_a_model_is_reported_when_its_query_fails(migrated, model):
    names = {"__name__": __name__}
    exec(IMPORTS + model, names)
    assert judged("app/models.py", IMPORTS + model) == ["error"] * fails(migrated, sa.select(names["Orders"]))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id, note FROM orders WHERE id = 1",
        'select "note" from public.orders limit 1',
        "INSERT INTO orders (id, code, note) VALUES (7, 'z', '')",
        "UPDATE orders SET note = '' WHERE id = 1",
        "DELETE FROM orders WHERE note IS NULL",
        "SELECT o.note FROM customers c JOIN orders o ON c.id = o.customer_id",
        "WITH recent AS (SELECT note FROM orders) SELECT * FROM recent",
        "UPDATE customers SET fax = o.note FROM orders o",
        "SELECT c.note FROM customers c JOIN orders o ON c.id = o.customer_id",
        "UPDATE customers SET note = '' FROM orders",
        "SELECT note FROM customers WHERE id IN (SELECT customer_id FROM orders)",
        "SELECT note FROM orders JOIN (SELECT id, fax AS note FROM customers) c USING (id)",
        "SELECT code AS note FROM orders ORDER BY note",
        "SELECT * FROM orders WHERE code = 'note' -- note",
        "WITH orders AS (SELECT 1 AS note) SELECT note FROM orders",
        "INSERT INTO customers (id, note) SELECT id + 9, code FROM orders",
    ],
)
def test_a_query_is_reported_when_it_fails(migrated, query):
    assert judged("app/store.py", f"QUERY = {query!r}\n") == ["error"] * fails(migrated, sa.text(query))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("store.py", 'run(f"SELECT note FROM orders WHERE id IN {ids} {order}")'),
        ("store.py", 'run("SELECT id, " + "note FROM orders WHERE id = %(id)s AND ")'),
        ("store.py", 'run("INSERT INTO orders (note) VALUES %s")'),
        ("store.go", "// it's a query\nconst q = `SELECT note\nFROM orders WHERE id = $1`"),
        ("store.ts", "sql`update orders set note = ${note} where id = ${id}`"),
        ("Store.java", 'String q = "SELECT id, note " +\n  "FROM orders WHERE id = ?";'),
        ("store.rs", 'fn f<\'a>() { query!(r#"SELECT "note" FROM orders"#) }'),
        ("store.rb", "run(<<~SQL)\n  SELECT note FROM orders WHERE id = #{id}\nSQL\n"),
        ("db/orders.sql", "-- name: Get :one\nSELECT 1;\n-- name: Note :one\nSELECT note FROM orders WHERE id = @id;"),
        ("models.py", "class Noted(SQLModel):\n    note: str\nclass Orders(Noted, table=True):\n    id: int = Field()"),
    ],
)
def test_other_spellings(path, text):
    assert judged(path, text) == ["error"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("tests/test_store.py", 'run("SELECT note FROM orders")'),
        ("migrations/helpers.py", 'run("SELECT note FROM orders")'),
        ("store.py", '"""SELECT note FROM orders"""\n# SELECT note FROM orders'),
        ("store.py", 'log.info("SELECT note FROM orders")\nlabel = "Select note from orders"'),
        ("store.py", 'run("UPDATE orders SET code = :note WHERE id = %(note)s")'),
        ("store.go", '// "SELECT note FROM orders"\n/* `SELECT note FROM orders` */'),
        ("store.rs", '#[cfg(test)]\nmod tests {\n    const Q: &str = "SELECT note FROM orders";\n}'),
        ("schema.sql", "CREATE TABLE orders (note text);"),
        ("models.py", "class Orders(SQLModel):\n    note: str"),
        ("models.py", ORDER + "    note: Mapped['Note'] = relationship()"),
        ("models.py", ORDER + "    note = Column(Text)\n    __mapper_args__ = {'exclude_properties': ['note']}"),
        ("other/store.py", 'run("SELECT note FROM orders")'),
    ],
)
def test_what_is_no_use(path, text):
    other = {f"other/{path}": text for path, text in project(None).items()}
    assert found(RULE, DROP, base=project() | other | {path: text}) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("scripts/report.py", 'run("SELECT note FROM orders")'),
        ("report.js", "clickhouse.query('SELECT note FROM orders')"),
        ("notes.sql", "SELECT note FROM orders;"),
        ("store.py", 'run("SELECT note FROM orders JOIN unheard_of USING (id)")'),
        ("store.py", 'run("SELECT note FROM archive.orders")'),
    ],
)
def test_what_may_be_a_use(path, text):
    assert judged(path, text) == ["warning"]


def test_a_bare_name_in_a_join_is_of_the_table_that_has_it():
    query = 'run("SELECT note FROM orders JOIN customers c ON c.id = customer_id")'
    assert judged("store.py", query) == ["error"]
    assert judged("store.py", query, sql("ALTER TABLE customers ADD note text") + "\n" + DROP) == []


@pytest.mark.parametrize(
    ("body", "count"),
    [
        ('op.alter_column("orders", "note", new_column_name="remark")', 1),
        (sql("ALTER TABLE orders RENAME TO purchases"), 1),
        (sql("DROP TABLE orders"), 1),
        (sql("CREATE TABLE o (id int)", "DROP TABLE orders", "ALTER TABLE o RENAME TO orders"), 1),
        (sql("CREATE TABLE o (note text)", "DROP TABLE orders", "ALTER TABLE o RENAME TO orders"), 0),
        (sql("ALTER TABLE orders RENAME TO o", "CREATE VIEW orders AS SELECT * FROM o"), 0),
        (sql("ALTER TABLE orders RENAME TO o", "CREATE TABLE orders (note text)", "DROP TABLE o"), 0),
        (sql("ALTER TABLE orders ADD n text, DROP note", "ALTER TABLE orders RENAME n TO note"), 0),
        (DROP + "\n" + sql("ALTER TABLE orders ADD note text"), 0),
    ],
)
def test_the_name_is_gone_or_back(postgresql, tmp_path, body, count):
    assert failure(postgresql, tmp_path, body) == ""
    assert judged("store.py", 'run("SELECT note FROM orders")', body) == ["error"] * count
    if count:
        with pytest.raises(Exception, match="does not exist"):
            postgresql.rows("SELECT note FROM orders")
    else:
        postgresql.rows("SELECT note FROM orders")


def test_both_sides_with_a_mixin_from_another_file():
    files = {
        "app/mixins.py": "class Noted:\n    note = Column(Text)\n",
        "app/legacy.py": "class Noted:\n    other = Column(Text)\n",
        "app/models.py": "from app.mixins import Noted\n" + ORDER.replace("(Base)", "(Noted, Base)"),
        "app/store.py": dedent('''\
            QUERY = """
                SELECT id,
                       note
                FROM orders"""
        '''),
    }
    (finding,) = found(RULE, DROP, base=project() | files)
    assert places(finding) == ["migrations/versions/2.py:7", "app/mixins.py:2", "app/store.py:3"]
    assert finding.message.startswith("`orders.note` is dropped, and the model `Orders` in app/mixins.py still uses it")


def test_the_code_of_the_base_runs_during_the_rollout():
    base = project(first=FIRST) | {"models.py": ORDER + "    note = Column(Text)\n    price = Column(Text)\n"}
    files = with_new(base, DROP + '\nop.drop_column("orders", "price")') | {"models.py": ORDER}
    (finding,) = report_of(files, base, RULE).findings
    assert finding.severity == "warning"
    assert "`orders.note` and `orders.price` (models.py)" in finding.message
    assert report_of(files, base | {"models.py": ORDER}, RULE).findings == []


def test_a_model_that_nothing_imports_any_more():
    files = {"orm/order.py": ORDER, "orm/item.py": "class Item(Base):\n    __tablename__ = 'items'\n"}
    for imports, severity in (("from orm.item import Item", "warning"), ("from orm import item, order", "error")):
        assert severities(RULE, sql("DROP TABLE orders"), base=project() | files | {"main.py": imports}) == [severity]

import pytest

from tests.gate.readers.migrations.support import brief, history_of, operations_of, project

_DETAILS = ("name", "new_name", "parent", "parent_columns", "type", "default", "where", "on_delete", "is_inline")
_WHEN = ("dialects", "is_conditional", "is_swallowed", "in_autocommit")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (
            "op.add_column('t', sa.Column('a', sa.String(9), sa.ForeignKey('s.p.id', ondelete='cascade'), index=True))",
            [
                "add_column t(a) type=VARCHAR(9)",
                "add_foreign_key t(a) parent=s.p parent_columns=id on_delete=CASCADE is_inline",
                "create_index t(a) name=ix_t_a is_inline",
            ],
        ),
        (
            "op.add_column(column=sa.Column(name='a', type_=sa.Numeric(8, 2), server_default=\"'\"), table_name='t')",
            ["add_column t(a) type=NUMERIC(8, 2) default=''''"],
        ),
        ("op.add_column('t', sa.Column('a', sa.Boolean, default=False))", ["add_column t(a) type=BOOLEAN"]),
        (
            "op.add_column('t', sa.Column('a', Money(), server_default=sa.func.now()))",
            ["add_column t(a) type=? default=now()"],
        ),
        ("op.add_column('t', sa.Column('a', sa.Integer, sa.Identity()))", ["add_column t(a) type=INTEGER default=?"]),
        ("op.add_column('t', sa.Column('a', sa.Integer, **options))", ["add_column t(a) type=INTEGER default=?"]),
        (
            "op.alter_column('t', 'a', type_=sa.BigInteger, nullable=False, server_default=None, new_column_name='b')",
            ["alter_type t(a) type=BIGINT", "set_not_null t(a)", "set_default t(a)", "rename_column t(a) new_name=b"],
        ),
        ("op.alter_column('t', 'a', comment='x')", ["other t(a)"]),
        (
            "op.create_index(op.f('i'), 't', ['a', sa.text('lower(b)')], sqlite_where=sa.text('a > 0'), schema='s')",
            ["create_index s.t(a, ) name=i where=a > 0"],
        ),
        (
            "op.create_foreign_key(None, 't', 'p', ['a'], ['id'], source_schema='s', referent_schema='r')",
            ["add_foreign_key s.t(a) parent=r.p parent_columns=id"],
        ),
        ("op.create_check_constraint('c', 't', 'a > 0')", ["add_check t name=c where=a > 0"]),
        ("op.drop_constraint('k', 't', type_='foreignkey')", ["drop_constraint t name=k type=foreignkey"]),
        ("op.rename_table('t', 'u')", ["rename_table t new_name=u"]),
        ("op.bulk_insert(sa.table('t'), [{'a': 1}, {'b': 2}])", ["insert t(a, b)"]),
        ("t = sa.table('t'); op.execute(t.update().where(t.c.a == None).values(a=0))", ["update t(a) where=?"]),
        ("t = sa.Table('t', m, schema='s'); op.execute(sa.update(t).values({t.c.a: 0}))", ["update s.t(a)"]),
        ("op.get_bind().execute(sa.delete(meta.tables['t']))", ["delete t"]),
        ("op.get_bind().exec_driver_sql('DELETE FROM t WHERE a = %s', (1,))", ["delete t where=a = %s"]),
        ("op.execute(sa.text('UPDATE t SET a = :a').bindparams(a=1))", ["update t(a)"]),
        (
            "op.execute('DROP TABLE %s' % 't'); op.execute('DROP TABLE {x}'.format(x='u'))",
            ["drop_table t", "drop_table u"],
        ),
        ("op.execute(f'ALTER TABLE {table()} DROP COLUMN a')", ["drop_column ?(a)"]),
        ("sa.Enum('a', name='e').create(op.get_bind())", ["other"]),
        ("op.get_bind().execute(sa.select(x)).all(); sa.inspect(op.get_bind()); print(1); logger.info('x')", []),
        ("getattr(op, 'drop_table')('t'); getattr(op, chosen())('u')", ["drop_table t", "unknown"]),
        ("list(map(op.drop_table, names))", ["unknown"]),
        ("op.execute(build())", ["unknown"]),
        ("op.sync_enum_values('e')", ["unknown"]),
        ("from elsewhere import backfill; backfill()", ["unknown"]),
        ("from elsewhere import backfill; count = backfill(op.get_bind())", ["unknown"]),
        ("session = sa.orm.sessionmaker()(bind=op.get_bind()); session.add(x); session.commit()", ["unknown"] * 2),
        ("Base.metadata.create_all(op.get_bind())", ["unknown"]),
    ],
)
def test_calls(call, expected):
    assert brief(operations_of(call), *_DETAILS) == expected


@pytest.mark.parametrize(
    "call",
    [
        "op.create_index('i', 't', ['a', sa.text('lower(b) DESC')])",
        "op.create_index('i', 't', [sa.text('a'), sa.func.lower(sa.column('b'))])",
        "op.execute('CREATE INDEX i ON t (a, lower(b) text_pattern_ops DESC)')",
    ],
)
def test_an_index_keeps_its_expressions(call):
    [index] = operations_of(call)
    assert (index.columns, index.expressions) == (("a", ""), ("lower(b)",))


def test_sql_within_a_batch_runs_before_it():
    body = "with op.batch_alter_table('t') as batch:\n    batch.drop_column('a')\n    op.execute('DELETE FROM t')"
    assert brief(operations_of(body)) == ["delete t", "rebuild_table t", "drop_column t(a)"]


def test_a_mapped_class_names_its_table():
    models = "class User(Base):\n    __tablename__ = 'users'\n"
    body = "op.execute(sa.update(User).values({User.name: ''})); Session(op.get_bind()).query(User).delete()"
    found = operations_of(
        body, "from shop.models import User\nfrom sqlalchemy.orm import Session", **{"shop/models.py": models}
    )
    assert brief(found) == ["update users(name)", "unknown users"]


@pytest.mark.parametrize(
    ("opening", "change", "rebuild"),
    [
        ("'t'", "drop_column('a')", ["rebuild_table t dialects=sqlite"]),
        ("'t'", "create_index('i', ['a'])", []),
        ("'t'", "add_column(sa.Column('a', sa.Text, server_default=''))", []),
        (
            "'t'",
            "add_column(sa.Column('a', sa.Date, server_default=sa.func.now()))",
            ["rebuild_table t dialects=sqlite"],
        ),
        ("'t', recreate='always'", "create_index('i', ['a'])", ["rebuild_table t"]),
        ("'t', recreate='never'", "drop_column('a')", []),
    ],
)
def test_a_batch_rebuilds_its_table_only_where_alembic_would(opening, change, rebuild):
    *first, last = operations_of(f"with op.batch_alter_table({opening}) as batch:\n    batch.{change}")
    assert brief(first, "dialects") == rebuild
    assert (str(last.table), last.columns, last.in_batch) == ("t", ("a",), True)


@pytest.mark.parametrize(
    ("test", "dialects"),
    [
        ("bind.dialect.name == 'postgresql'", ("postgresql",)),
        ("op.get_context().dialect.name != 'sqlite'", ("mysql", "postgresql")),
        ("bind.engine.name in ('mysql', 'mariadb')", ("mysql",)),
        ("str(bind.engine.url).startswith('postgres')", ("postgresql",)),
        ("'sqlite' not in bind.engine.url.drivername", ("mysql", "postgresql")),
        ("isinstance(bind.dialect, PGDialect)", ("postgresql",)),
        ("not is_sqlite()", ("mysql", "postgresql")),
    ],
)
def test_a_question_about_the_dialect(test, dialects):
    helper = "def is_sqlite():\n    return op.get_bind().dialect.name == 'sqlite'"
    [found] = operations_of(f"bind = op.get_bind()\nif {test}:\n    op.drop_table('t')", helper)
    assert (found.dialects, found.is_conditional) == (dialects, False)


def test_each_dialect_keeps_its_order_and_its_values():
    body = """
        name = op.get_bind().dialect.name
        op.drop_table('first')
        op.drop_table('pg' if name == 'postgresql' else 'other')
        if name == 'mariadb':
            op.drop_table('maria')
        if name == 'sqlite':
            return
        op.drop_table('last')
    """
    assert brief(operations_of(body), *_WHEN) == [
        "drop_table first",
        "drop_table pg dialects=postgresql",
        "drop_table other dialects=mysql,sqlite",
        "drop_table maria dialects=mysql is_conditional",
        "drop_table last dialects=mysql,postgresql",
    ]


@pytest.mark.parametrize(
    ("body", "marks"),
    [
        ("if has_table():\n    DROP", " is_conditional"),
        ("if not has_table():\n    return\nDROP", " is_conditional"),
        ("if not has_table():\n    raise ValueError\nDROP", ""),
        ("for row in rows():\n    DROP", " is_conditional"),
        ("for name in ['a']:\n    if skips(name):\n        continue\nDROP", ""),
        ("try:\n    DROP\nexcept Exception:\n    pass", " is_conditional is_swallowed"),
        ("try:\n    DROP\nexcept Exception:\n    raise", ""),
        ("import contextlib\nwith contextlib.suppress(Exception):\n    DROP", " is_conditional is_swallowed"),
        ("match 2:\n    case 1:\n        pass\n    case _:\n        DROP", ""),
        ("with op.get_context().autocommit_block():\n    DROP", " in_autocommit"),
        ("with op.get_context().autocommit_block():\n    pass\nDROP", ""),
        ("stack.enter_context(op.get_context().autocommit_block())\nDROP", " in_autocommit"),
        ("op.get_bind().connection.autocommit = True\nDROP", " in_autocommit"),
        ("own = engine.connect()\nown.autocommit = True\nown.execute('drop table t')", " in_autocommit"),
        ("own = engine.connect()\nown.autocommit = True\nDROP", ""),
        ("while True:\n    DROP\n    if done():\n        break", ""),
        ("from alembic import context\nif context.is_offline_mode():\n    return\nDROP", ""),
        ("with outside():\n    DROP", " in_autocommit"),
        ("op.execute('COMMIT')\nDROP", " in_autocommit"),
        ("op.get_bind().commit()\nDROP", " in_autocommit"),
        ("op.execute('COMMIT')\nop.execute('BEGIN')\nDROP", ""),
        ("op.get_bind().execution_options(isolation_level='AUTOCOMMIT')\nDROP", " in_autocommit"),
    ],
)
def test_when_an_operation_runs(body, marks):
    helper = "@contextmanager\ndef outside():\n    with op.get_context().autocommit_block():\n        yield"
    assert (
        brief(operations_of(body.replace("DROP", "op.drop_table('t')"), helper), *_WHEN)[-1] == "drop_table t" + marks
    )


def test_constants_loops_and_helpers_are_followed():
    above = """
        from shop.steps import drop
        PLAN = {"a": ["x", "y"], "b": ["z"]}
        def clean(table, *columns, suffix="_old"):
            for column in columns:
                drop(table, f"{column}{suffix}")
    """
    helper = (
        "from alembic import op as operations\ndef drop(table, column):\n    operations.drop_column(table, column)\n"
    )
    found = operations_of(
        "for table, columns in PLAN.items():\n    clean(table, *columns)", above, **{"shop/steps.py": helper}
    )
    assert brief(found, *_WHEN) == ["drop_column a(x_old)", "drop_column a(y_old)", "drop_column b(z_old)"]
    assert {(one.at.path, one.at.line) for one in found} == {("migrations/versions/0_step.py", 8)}


@pytest.mark.parametrize(
    "reading",
    [
        "op.execute((Path(__file__).parent / 'sql' / 'up.sql').read_text())",
        "with open(os.path.join(os.path.dirname(__file__), 'sql/up.sql')) as f:\n    op.execute(sa.text(f.read()))",
        "for s in open('migrations/versions/sql/up.sql').read().split(';'):\n    if s.strip():\n        op.execute(s)",
    ],
)
def test_a_sql_file_beside_the_revision(reading):
    files = {"migrations/versions/sql/up.sql": "DROP TABLE a;\nDROP TABLE b;\n"}
    assert brief(operations_of(reading, "import os\nfrom pathlib import Path", **files)) == [
        "drop_table a",
        "drop_table b",
    ]


def test_the_template_for_several_databases():
    text = (
        "from alembic import op\nrevision = 'a'\ndown_revision = None\n"
        "def upgrade(name):\n    globals()['upgrade_%s' % name]()\n"
        "def upgrade_one():\n    op.drop_table('a')\ndef upgrade_two():\n    op.drop_table('b')\n"
    )
    found = history_of(project(text)).revisions["a"].operations
    assert brief(found, *_WHEN) == ["drop_table a is_conditional", "drop_table b is_conditional"]


def test_each_call_and_each_statement_has_its_place():
    found = operations_of('op.drop_table("a")\nop.execute("""\n    DROP TABLE b;\n\n      DROP TABLE c;\n""")')
    assert [(one.at.line, one.at.column) for one in found] == [(6, 5), (8, 9), (10, 11)]


@pytest.mark.parametrize(
    "body",
    [
        "for a in range(999):\n    for b in range(999):\n        for c in range(999):\n            x = a",
        "x = 'ab'\nfor a in range(99):\n    x = x + x\nop.execute(x)",
        "x = []\nx.append(x)\nop.execute(f'{x}')",
        "op.drop_table('t'",
    ],
)
def test_code_that_runs_away_or_is_broken_is_unknown(body):
    text = f"revision = 'a'\ndown_revision = None\ndef upgrade():\n    {body.replace(chr(10), chr(10) + '    ')}\n"
    assert brief(history_of(project(text)).revisions["a"].operations) == ["unknown"]

"""A random revision is run on a real database; its operations, played on paper, must give the same schema."""

import random

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from migrations_check.address import parse_address
from tests.gate.readers.migrations.support import operations_of, revision_with

# Each change in its spellings: (the dialects that take it, Python). `{t}` is a table, `{c}` a column, `{n}` a new name.
_ANY, _SERVERS, _PG, _MY = "postgresql mysql sqlite", "postgresql mysql", "postgresql", "mysql"
_BATCH = "with op.batch_alter_table('{t}') as batch:\n    batch."
_ADD = (
    (_ANY, "op.add_column('{t}', sa.Column('{n}', sa.Integer, nullable=False, server_default='0'))"),
    (_ANY, "op.add_column(table_name='{t}', column=sa.Column('{n}', sa.Integer(), index=True))"),
    (_ANY, "op.execute('alter table {t} add {n} integer default 1 not null')"),
    (_ANY, _BATCH + "add_column(sa.Column('{n}', sa.Integer))"),
    (_SERVERS, "op.add_column('{t}', sa.Column('{n}', sa.Integer, sa.ForeignKey('parents.id')))"),
    (_PG, "op.execute('DO $$ BEGIN ALTER TABLE {T} ADD COLUMN {N} int REFERENCES parents (id); END $$')"),
    (_MY, "op.execute('ALTER TABLE `{t}` ADD (`{n}` int NULL), ADD KEY i_{n} (`{n}`)')"),
)
_CHANGE = (
    (_ANY, _BATCH + "alter_column('{c}', nullable=False, existing_type=sa.Integer)"),
    (_ANY, _BATCH + "create_unique_constraint('u_{n}', ['{c}'])"),
    (_ANY, _BATCH + "create_foreign_key('k_{n}', 'parents', ['{c}'], ['id'])"),
    (_ANY, "op.create_index(op.f('i_{n}'), '{t}', ['{c}', 'id'], unique=True)"),
    (_ANY, "op.get_bind().execute(sa.text('CREATE INDEX i_{n} ON {t} ({c} DESC)'))"),
    (_SERVERS, "op.alter_column('{t}', '{c}', existing_type=sa.Integer, nullable=True, server_default='2')"),
    (_SERVERS, "op.execute('ALTER TABLE {t} ADD CONSTRAINT k_{n} FOREIGN KEY ({c}) REFERENCES parents (id)')"),
    (
        _PG,
        "op.execute('ALTER TABLE {T} ALTER {c} SET NOT NULL, ALTER COLUMN {c} DROP DEFAULT')",
    ),
    (_MY, "op.execute('ALTER TABLE {t} MODIFY {c} int')"),
)
_RENAME = (
    (_ANY, "op.execute('ALTER TABLE {t} RENAME COLUMN {c} TO {n}')"),
    (_PG, "op.alter_column('{t}', '{c}', new_column_name='{n}')"),
    (_MY, "op.execute('ALTER TABLE {t} CHANGE {c} {n} int NOT NULL DEFAULT 3')"),
)
_DROP = ((_ANY, _BATCH + "drop_column('{c}')"), (_ANY, "op.execute('ALTER TABLE {t} DROP COLUMN {c}')"))
_START = """
op.create_table('parents', sa.Column('id', sa.Integer, primary_key=True, autoincrement=False))
op.create_table('a', sa.Column('id', sa.Integer, autoincrement=False, nullable=False), sa.PrimaryKeyConstraint('id'))
op.execute('CREATE TABLE old (id integer NOT NULL, CONSTRAINT pk_b PRIMARY KEY (id))')
op.rename_table('old', 'b')
op.execute('CREATE TABLE gone (id integer)')
op.drop_table('gone')
"""


def random_upgrade(chance, dialect):
    lines, columns = [_START], {"a": [], "b": []}
    for number in range(25):
        table, new = chance.choice("ab"), f"c{number}"
        family = chance.choice([_ADD, _CHANGE, _CHANGE, _RENAME, _DROP]) if columns[table] else _ADD
        column = chance.choice(columns[table] or [""])
        if family is _DROP:  # a fresh one, since each database has its own way with the keys of a column that goes
            lines.append(f"op.add_column('{table}', sa.Column('{new}', sa.Integer))")
            column = new
        if family is _RENAME:
            columns[table].remove(column)
        columns[table] += [new] * (family in (_ADD, _RENAME))
        spelling = chance.choice([code for dialects, code in family if dialect in dialects])
        lines.append(spelling.format(t=table, T=table.upper(), c=column, n=new, N=new.upper()))
    return "\n".join(lines)


def played(operations):
    """For each table, each column's (is nullable, has a default), its keys and its indexes."""
    tables = {}
    for one in operations:
        columns, keys, indexes = tables.setdefault(one.table.name, ({}, set(), {})) if one.table else ({}, set(), {})
        first = one.columns[0] if one.columns else None
        match one.kind:
            case "create_table" | "add_column":
                columns |= {new.name: (new.is_nullable, new.default is not None) for new in one.definitions}
            case "drop_table":
                del tables[one.table.name]
            case "rename_table":
                tables[one.new_name] = tables.pop(one.table.name)
            case "drop_column":
                del columns[first]
            case "set_not_null" | "drop_not_null":
                columns[first] = (one.is_nullable, columns[first][1])
            case "set_default":
                columns[first] = (columns[first][0], one.default is not None)
            case "rename_column":
                columns[one.new_name] = columns.pop(first)
                keys ^= {(first, "parents"), (one.new_name, "parents")} if (first, "parents") in keys else set()
                indexes |= {
                    name: tuple(one.new_name if old == first else old for old in its) for name, its in indexes.items()
                }
            case "add_foreign_key":
                keys.add((first, one.parent.name))
            case "create_index" | "add_unique":
                indexes[one.name] = one.columns
            case kind:
                assert kind != "unknown"
    return tables


def reflected(connection):
    inspector, tables = sa.inspect(connection), {}
    for name in inspector.get_table_names():
        columns = {one["name"]: (one["nullable"], one["default"] is not None) for one in inspector.get_columns(name)}
        keys = {(key["constrained_columns"][0], key["referred_table"]) for key in inspector.get_foreign_keys(name)}
        indexes = (*inspector.get_indexes(name), *inspector.get_unique_constraints(name))
        tables[name] = (
            columns,
            keys,
            {one["name"]: tuple(one["column_names"]) for one in indexes if one["name"][0] in "iu"},
        )
    return tables


@pytest.mark.parametrize("seed", range(3))
def test_the_operations_give_the_schema_that_the_database_has(any_database, seed):
    dialect = any_database.kind.replace("mariadb", "mysql")
    body = random_upgrade(random.Random(seed), dialect)
    exec(revision_with(body), module := {})
    engine = sa.create_engine(parse_address(any_database.url).for_sqlalchemy(), poolclass=sa.NullPool)
    with engine.begin() as connection, Operations.context(MigrationContext.configure(connection)):
        module["upgrade"]()
        real = reflected(connection)
    pin = {"gate.yaml": f"versions: {{{dialect.removesuffix('ql') if dialect == 'postgresql' else dialect}: '1'}}"}
    mine = played(operations_of(body, **(pin if dialect != "sqlite" else {})))
    if dialect == "mysql":  # it takes no heed of a default that `alter_column` leaves out, and drops it
        for tables in (mine, real):
            for columns, _, _ in tables.values():
                columns |= {name: its[:1] for name, its in columns.items()}
    if dialect == "sqlite":  # it keeps one of the unique constraints that have the same columns
        mine, real = ({name: (*its[:2], {*its[2].values()}) for name, its in one.items()} for one in (mine, real))
    assert mine == real

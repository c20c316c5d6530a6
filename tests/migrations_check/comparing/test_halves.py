"""Revisions that Alembic really runs, stopped or skipped at every point."""

from contextlib import suppress
from textwrap import dedent

import pytest
import sqlalchemy as sa
from alembic.migration import MigrationContext
from alembic.operations import Operations

from gate.readers.migrations import find_histories
from migrations_check.address import parse_address
from migrations_check.checks.revision import halves_of, standing_of
from migrations_check.database import open_database
from migrations_check.inspection import Expected, inspection_of
from tests.gate_db import alembic_project, found, gate_db
from tests.support import reading_of, write_files

BASE = """
    op.create_table("users", sa.Column("id", sa.Integer, primary_key=True), sa.Column("mail", sa.String(50)))
    op.create_table(
        "orders",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("user_id", sa.Integer, sa.ForeignKey("users.id", name="fk_user")),
        sa.Column("note", sa.String(20)),
    )
"""
STEPS = [
    'op.create_table("items", sa.Column("id", sa.Integer, primary_key=True))',
    'op.add_column("orders", sa.Column("total", sa.Integer))',
    'op.create_index("ix_total", "orders", ["total"])',
    'with op.batch_alter_table("users") as batch: batch.create_unique_constraint("uq_mail", ["mail"])',
    'with op.batch_alter_table("orders") as batch: batch.alter_column("note", new_column_name="remark", '
    "existing_type=sa.String(20))",
    'op.rename_table("items", "lines")',
]
CHURN = [
    'op.create_index("ix_note", "orders", ["note"]); op.add_column("users", sa.Column("age", sa.Integer))',
    'op.drop_index("ix_note", "orders"); op.create_index("ix_note", "orders", ["note", "id"])',
    'with op.batch_alter_table("users") as b: b.alter_column("age", nullable=False, existing_type=sa.Integer)',
    'with op.batch_alter_table("users") as b: b.alter_column("age", type_=sa.BigInteger, existing_type=sa.Integer)',
    'with op.batch_alter_table("users") as b: b.create_check_constraint("ck_age", "age > 0")',
    'op.rename_table("users", "people")',
    'op.create_table("users", sa.Column("id", sa.Integer), sa.Column("code", sa.Integer, unique=True))',
    'op.execute("CREATE TABLE scratch (id int)"); op.execute("DROP TABLE scratch")',
    'if op.get_bind().scalar(sa.text("SELECT 0")): op.add_column("orders", sa.Column("never", sa.Integer))',
    'if op.get_bind().dialect.name == "oracle": op.drop_table("orders")',
    'with op.batch_alter_table("orders") as b: b.drop_constraint("fk_user", type_="foreignkey")',
    'op.add_column("orders", sa.Column("brief", sa.Integer))',
    'op.execute("".join(reversed("feirb NMULOC PORD sredro ELBAT RETLA")))',
    'op.execute("DROP TABLE users")',
]


def run(database, *bodies, stamp):
    """Each statement is committed, as where DDL has no transactions."""
    engine = sa.create_engine(parse_address(database.url).for_sqlalchemy(), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        for body in bodies:
            exec(dedent(body), {"sa": sa, "op": Operations(MigrationContext.configure(connection))})
    engine.dispose()
    database.run("CREATE TABLE IF NOT EXISTS alembic_version (version_num varchar(32)); DELETE FROM alembic_version")
    database.run(f"INSERT INTO alembic_version VALUES ('{stamp:04}')")


def halves(database, *upgrades):
    (history,) = find_histories(reading_of(alembic_project(*upgrades)))
    with open_database(parse_address(database.url)) as opened:
        inspection = inspection_of(opened, Expected(history=history))
        return halves_of(inspection, standing_of(inspection))


def lines(operations):
    """Counted from the first of `upgrade`."""
    return [operation.at.line - 8 for operation in operations]


def test_a_failure_after_each_operation(any_database):
    run(any_database, BASE, stamp=1)
    assert halves(any_database, BASE, "\n".join(STEPS)) == []
    for count, step in enumerate(STEPS, 1):
        run(any_database, step, stamp=1)
        (half,) = halves(any_database, BASE, "\n".join(STEPS))
        assert (lines(half.landed), lines(half.missing)) == ([*range(1, count + 1)], [*range(count + 1, 7)])
        assert (half.revision, half.is_stamped, bool(half.stuck_at)) == ("0002", False, True)
    run(any_database, stamp=2)
    assert halves(any_database, BASE, "\n".join(STEPS)) == []


def test_a_stamp_over_part_of_a_revision(any_database):
    run(any_database, BASE, *STEPS[:2], stamp=2)
    (half,) = halves(any_database, BASE, "\n".join(STEPS[:4]))
    assert (half.is_stamped, half.severity, lines(half.landed), lines(half.missing)) == (True, "error", [1, 2], [3, 4])


def test_a_stamp_over_a_column_that_unread_code_fills_is_a_warning(sqlite):
    run(sqlite, BASE, stamp=2)
    (half,) = halves(sqlite, BASE, f"{STEPS[1]}\nfrom seeding import fill; fill(op.get_bind())")
    assert (half.severity, lines(half.missing), lines(half.untold)) == ("warning", [1], [2])


def test_a_history_that_undoes_and_redoes_is_healthy_at_every_revision(any_database):
    for stamp, body in enumerate([BASE, *CHURN], 1):
        run(any_database, body, stamp=stamp)
        assert (stamp, halves(any_database, BASE, *CHURN)) == (stamp, [])


@pytest.mark.parametrize("name", ["fk_user", "fk_new"])
def test_a_key_that_was_dropped_and_not_added_again(any_mysql, name):
    drop = 'op.drop_constraint("fk_user", "orders", type_="foreignkey")'
    add = f'op.create_foreign_key("{name}", "orders", "users", ["user_id"], ["id"], ondelete="CASCADE")'
    run(any_mysql, BASE, stamp=1)
    assert halves(any_mysql, BASE, f"{drop}\n{add}") == []
    run(any_mysql, drop, stamp=1)
    (half,) = halves(any_mysql, BASE, f"{drop}\n{add}")
    assert (lines(half.landed), lines(half.missing), lines([half.stuck_at])) == ([1], [2], [1])


@pytest.mark.parametrize(
    "known", ["pass", BASE + "    from seeding import fill; fill(op.get_bind())"], ids=["no", "long ago"]
)
@pytest.mark.parametrize("name", ["fk_user", "fk_new", None])
def test_such_a_key_where_the_history_is_not_sure_of_it(mysql, known, name):
    drop = 'op.drop_constraint("fk_user", "orders", type_="foreignkey")'
    upgrade = f'{drop}\nop.create_foreign_key({name!r}, "orders", "users", ["user_id"], ["id"])'
    run(mysql, BASE, stamp=1)
    assert halves(mysql, known, upgrade) == []
    run(mysql, drop, stamp=1)
    assert [(lines(half.missing), lines([half.stuck_at])) for half in halves(mysql, known, upgrade)] == [([2], [1])]


def test_what_a_later_revision_replaces_may_only_be_yet_to_come(sqlite):
    replace = 'op.drop_index("ix_note", "orders"); op.create_index("ix_note", "orders", ["note"])'
    run(sqlite, BASE, stamp=1)
    assert halves(sqlite, BASE, "from indexing import build; build(op.get_bind())", replace) == []


def test_a_key_that_is_dropped_by_the_name_that_the_server_gave_it(mysql):
    base, drop = BASE.replace(', name="fk_user"', ""), 'op.drop_constraint("orders_ibfk_1", "orders", "foreignkey")'
    run(mysql, base, stamp=1)
    assert halves(mysql, base, drop) == []
    run(mysql, drop, stamp=1)
    assert [lines(half.landed) for half in halves(mysql, base, drop)] == [[1]]
    run(mysql, stamp=2)
    assert halves(mysql, base, drop) == []


def test_what_was_made_ahead_is_no_fault_if_the_revision_tolerates_it(postgresql):
    index = 'op.create_index("ix_note", "orders", ["note"], if_not_exists=True)'
    run(postgresql, BASE, index, stamp=1)
    assert halves(postgresql, BASE, f"{index}\n{STEPS[1]}") == []


def test_an_index_of_an_old_revision_may_be_renamed_and_its_loss_is_a_warning(postgresql):
    history = BASE, *STEPS[1:3], "pass"
    run(postgresql, *history, 'op.execute("ALTER INDEX ix_total RENAME TO by_hand")', stamp=4)
    assert halves(postgresql, *history) == []
    postgresql.run("DROP INDEX by_hand")
    assert [(half.revision, half.severity) for half in halves(postgresql, *history)] == [("0003", "warning")]


@pytest.mark.parametrize("name", ["orders_pkey", "ck_note", "fk_user"])
def test_a_constraint_that_was_dropped_by_hand(postgresql, name):
    history = BASE, 'op.create_check_constraint("ck_note", "orders", "note > \'\'")', "pass"
    run(postgresql, *history, f'op.drop_constraint("{name}", "orders")', stamp=3)
    assert [(len(half.missing), half.severity) for half in halves(postgresql, *history)] == [(1, "error")]


def test_a_failure_that_an_except_hid(sqlite):
    hidden = 'try:\n    op.execute("CREATE UNIQUE INDEX uq_mail ON users (mail)")\nexcept Exception:\n    pass'
    run(sqlite, BASE, "op.execute(\"INSERT INTO users VALUES (1, 'a'), (2, 'a')\")", hidden, stamp=2)
    assert [(lines(half.missing), half.severity) for half in halves(sqlite, BASE, hidden)] == [([2], "error")]


def test_the_copy_that_a_failed_batch_left(sqlite):
    batch = 'with op.batch_alter_table("users") as batch: batch.alter_column("mail", nullable=False)'
    run(sqlite, BASE, 'op.execute("INSERT INTO users VALUES (1, NULL)")', stamp=1)
    with suppress(sa.exc.IntegrityError):
        run(sqlite, batch, stamp=1)
    sqlite.run("CREATE TABLE IF NOT EXISTS _alembic_tmp_users (id int)")
    assert [(half.leftover.name, lines(half.missing)) for half in halves(sqlite, BASE, batch)] == [
        ("_alembic_tmp_users", [1])
    ]


@pytest.mark.parametrize("stamp", [1, 2])
def test_one_finding_takes_the_place_of_the_lag_and_the_drift_in_every_shard(tmp_path, sqlite, stamp):
    upgrade = (
        f'{STEPS[1]}\nop.execute("UPDATE orders SET total = 0")\nop.add_column("orders", sa.Column("tax", sa.Integer))'
    )
    models = 'sa.Table("orders", metadata, *(sa.Column(name, sa.Integer) for name in ("total", "tax")))'
    write_files(tmp_path, alembic_project(BASE, upgrade, models=models))
    run(sqlite, BASE, STEPS[1], stamp=stamp)
    reports = [gate_db("verify", "--url", sqlite.url, "--shard", f"{part}/2", folder=tmp_path) for part in range(2)]
    assert [one for report in reports for one in found(report)] == [
        ("db/half-applied", "error", "orders in revision 0002")
    ]
    (finding,) = (one for report in reports for one in report["findings"])
    assert [(at["line"], at["label"]) for at in finding["locations"]] == [
        (11, "did not land"),
        (9, "landed"),
        (10, "left no trace to check"),
    ]
    assert ("a retry will fail on add column `orders.total`" in finding["message"]) == (stamp == 1)

"""Whose fault a failure is."""

import pytest

from gate.readers.migrations import find_histories
from migrations_check.project import Ran
from migrations_check.rehearsal.causes import blind_constraint, is_of_the_text, obstacle_in, omits_required_column
from tests.gate_db import alembic_project
from tests.support import reading_of

ADD, REQUIRE = "ALTER TABLE t ADD x int", "ALTER TABLE t ALTER x SET NOT NULL"
KEYED = "ALTER TABLE t ADD x int DEFAULT 1 REFERENCES p"


@pytest.mark.parametrize(
    ("statements", "code", "kind"),
    [
        ([ADD + " NOT NULL"], "23502", "add_column"),
        ([ADD, "UPDATE t SET y = 1", "UPDATE u SET x = 1", REQUIRE], "23502", "set_not_null"),
        ([ADD, "UPDATE t SET x = y", REQUIRE], "23502", None),
        ([ADD, "SELECT backfill()", REQUIRE], "23502", None),
        ([REQUIRE], "23502", None),
        (["ALTER TABLE unfilled ADD x int NOT NULL"], "23502", None),
        ([ADD + " DEFAULT 0", "CREATE UNIQUE INDEX i ON t (x)"], "23505", "create_index"),
        ([ADD + " DEFAULT 0", "CREATE UNIQUE INDEX i ON t (x, y)"], "23505", None),
        ([ADD + " DEFAULT random()", "CREATE UNIQUE INDEX i ON t (x)"], "23505", None),
        ([ADD, "CREATE UNIQUE INDEX i ON t (x)", "CREATE UNIQUE INDEX j ON t (y)"], "23505", None),
        (["CREATE TABLE p (id int)", KEYED], "23503", "add_foreign_key"),
        (["CREATE TABLE p (id int)", "INSERT INTO p SELECT y FROM t", KEYED], "23503", None),
        ([KEYED], "23503", None),
    ],
)
def test_a_constraint_that_any_rows_break(statements, code, kind):
    (history,) = find_histories(reading_of(alembic_project("\n".join(f"op.execute({one!r})" for one in statements))))
    blind = blind_constraint(Ran(1, failed_in="0001", code=code), history.pending_at(()), {"t"}, "postgresql")
    assert (blind and blind.kind) == kind


@pytest.mark.parametrize(
    ("ran", "is_sure"),
    [
        (Ran(1, code="55006"), True),
        (Ran(1, "TypeError: tuple indices must be integers or slices, not str"), True),
        (Ran(1, "OperationalError: no such column: x", code="SQLITE_ERROR"), True),
        (Ran(1, "OperationalError: malformed JSON", code="SQLITE_ERROR"), False),
        (Ran(1, code="22P02"), False),
        (Ran(1, exception="KeyError"), False),
    ],
)
def test_a_fault_of_the_text(ran, is_sure):
    assert is_of_the_text(ran) == is_sure


@pytest.mark.parametrize(("columns", "is_sure"), [("(id)", True), ("(id, kind)", False), ("", False)])
def test_an_insert_that_leaves_out_a_required_column(columns, is_sure):
    sql = f"CREATE TABLE p (id int, kind text NOT NULL); INSERT INTO p {columns} SELECT * FROM t"
    (history,) = find_histories(reading_of(alembic_project(f"op.execute({sql!r})")))
    ran = Ran(1, 'null value in column "kind" of relation "p"', code="23502")
    assert omits_required_column(ran, history.revisions["0001"]) == is_sure


def test_what_fails_outside_any_revision_is_not_blamed_on_one():
    assert obstacle_in(Ran(1, "KeyError: 'SECRET_KEY'", exception="KeyError")) == "KeyError: 'SECRET_KEY'"
    assert obstacle_in(Ran(1, "KeyError: 'x'", "0002", exception="KeyError")) == ""
    assert obstacle_in(Ran(1, "disk full", "0002", code="53100")) == "disk full"

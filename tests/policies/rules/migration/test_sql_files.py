"""Folders of plain SQL. The server gets each file as its tool would send it."""

from contextlib import closing, nullcontext

import psycopg
import pytest

from tests.policies.rules.migration.changes import report_of
from tests.support import places, rules_of

FIRST = "CREATE TABLE orders (id serial PRIMARY KEY, note text);\n"
INDEX = "CREATE INDEX CONCURRENTLY ix ON orders (note);\n"
ADD = "ALTER TABLE orders ADD channel text NOT NULL;\n"
NAMES = {
    "goose": "db/migrations/0000{}_step.sql",
    "dbmate": "db/migrations/2024010{}_step.sql",
    "golang-migrate": "db/migrations/00000{}_step.up.sql",
    "flyway": "db/migration/V{}__step.sql",
    "diesel": "migrations/2024-01-0{}_step/up.sql",
    "prisma": "prisma/migrations/2024010{}_step/migration.sql",
}
UP = {"goose": "-- +goose Up\n", "dbmate": "-- migrate:up\n"}


def base_of(tool, *numbers):
    return {
        NAMES[tool].format(number): UP.get(tool, "") + (FIRST if number == 1 else "SELECT 1;") for number in numbers
    }


def added(tool, text, number=2, base=None):
    base = base or base_of(tool, 1)
    return report_of(base | {NAMES[tool].format(number): text}, base).findings


@pytest.mark.parametrize(
    ("tool", "text", "in_transaction"),
    [
        ("goose", UP["goose"] + INDEX, True),
        ("goose", "-- +goose NO TRANSACTION\n" + UP["goose"] + INDEX, False),
        ("dbmate", UP["dbmate"] + INDEX, True),
        ("dbmate", "-- migrate:up transaction:false\n" + INDEX, False),
        ("diesel", INDEX, True),
        ("flyway", INDEX, False),
        ("golang-migrate", INDEX, False),
        ("golang-migrate", "SET lock_timeout = '1s';\n" + INDEX, False),
        ("golang-migrate", f"BEGIN;\n{INDEX}COMMIT;\n", False),
        ("goose", UP["goose"] + ADD, True),
        ("prisma", ADD, False),
        ("flyway", ADD.replace(";", " DEFAULT '';"), True),
    ],
)
def test_an_error_is_what_the_server_refuses(postgresql, tool, text, in_transaction):
    postgresql.run(FIRST + "INSERT INTO orders DEFAULT VALUES")
    try:
        with closing(postgresql.connect()) as connection, connection.transaction() if in_transaction else nullcontext():
            connection.execute(text)
        fails = False
    except (psycopg.errors.ActiveSqlTransaction, psycopg.errors.NotNullViolation):
        fails = True
    assert [finding.severity for finding in added(tool, text)] == ["error"] * fails


def test_only_the_way_up_is_judged():
    (finding,) = added("goose", f"-- +goose Up\n\n{ADD}-- +goose Down\n{INDEX}")
    assert places(finding) == ["db/migrations/00002_step.sql:3"]
    base = base_of("golang-migrate", 1)
    assert report_of(base | {"db/migrations/000001_step.down.sql": ADD}, base).findings == []


def test_a_file_that_undoes_is_no_use_of_a_column():
    base = base_of("diesel", 1) | {"migrations/2024-01-01_step/down.sql": "UPDATE orders SET note = NULL;"}
    assert added("diesel", "ALTER TABLE orders DROP note;", base=base) == []
    queries = {"queries/orders.sql": "SELECT note FROM orders;"}
    assert rules_of(added("diesel", "ALTER TABLE orders DROP note;", base=base | queries)) == [
        "migration/dropped-in-use"
    ]


def test_an_applied_file_shows_what_the_runner_allows():
    base = base_of("diesel", 1) | {NAMES["diesel"].format(2): INDEX}
    assert added("diesel", INDEX.replace("ix", "other"), 3, base) == []


@pytest.mark.parametrize(
    ("tool", "severities"), [("golang-migrate", ["error"]), ("flyway", ["warning"]), ("diesel", [])]
)
def test_a_file_out_of_order(tool, severities):
    findings = added(tool, "ALTER TABLE orders ADD n int;", 2, base_of(tool, 1, 3))
    assert [finding.severity for finding in findings] == severities


@pytest.mark.parametrize(("tool", "severities"), [("flyway", ["warning"]), ("golang-migrate", [])])
def test_a_comment_matters_only_to_a_checksum(tool, severities):
    assert [finding.severity for finding in added(tool, "-- Orders\n" + FIRST.lower(), 1)] == severities
    assert [finding.severity for finding in added(tool, FIRST.replace(");", ", n int);"), 1)] == ["error"]


def test_a_renamed_file_is_not_new():
    base = base_of("goose", 1) | {NAMES["goose"].format(2): UP["goose"] + ADD}
    assert report_of({path.replace("2_step", "2_add"): text for path, text in base.items()}, base).findings == []


def test_a_moved_folder_is_held_against_that_of_its_own_dialect():
    base = {"mysql/migrations/1_a.sql": "CREATE TABLE t (a int);", "pg/migrations/1_a.sql": "CREATE TABLE t (b int);"}
    assert report_of({"migrations/1_a.sql": base["pg/migrations/1_a.sql"]}, base).findings == []


def test_naming_the_folder_makes_no_file_new():
    base = {"schema/a.sql": FIRST, "schema/b.sql": "BEGIN;\n" + INDEX, "gate.yaml": "{}"}
    files = base | {"gate.yaml": "database: {folder: schema}", "schema/c.sql": ADD}
    assert rules_of(report_of(files, base).findings) == ["migration/not-null-without-default"]


@pytest.mark.parametrize(
    ("name", "mark"),
    [("sql/schema/{}_a.sql", UP["goose"]), ("db/V{}__a.sql", ""), ("changelog/{}.sql", "--liquibase formatted sql\n")],
)
def test_a_tool_is_known_in_any_folder(name, mark):
    base = {name.format(1): mark + FIRST}
    files = base | {name.format(2): f"{mark}-- A comment\r{ADD}"}
    assert rules_of(report_of(files, base).findings) == ["migration/not-null-without-default"]


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("V1_1__a.sql", "V1.01__b.sql", 1),
        ("V1_1__a.sql", "V11__b.sql", 0),
        ("01_a.up.sql", "1_b.up.sql", 1),
        ("1_a.mysql.up.sql", "1_a.postgres.up.sql", 0),
        ("1_a.sql", "1_b.sql", 0),
    ],
)
def test_two_files_of_one_version(first, second, count):
    files = {f"migrations/{name}": "SELECT 1;" for name in (first, second)}
    assert len(report_of(files, None, "duplicate-id").findings) == count

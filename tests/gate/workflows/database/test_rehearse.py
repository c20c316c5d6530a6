"""`gate db rehearse` on generated rows: what fails, and how much that proves."""

import subprocess

import pytest

from tests.gate_db import alembic_project, found, gate_db, revision
from tests.rehearsals import HEALTHY, REQUIRED, SHOP, gaps_of, rehearsed
from tests.support import write_files

FAILS = [("db/rehearsal-failed", "error", "revision 0002")]
MAY_FAIL = [("db/rehearsal-failed", "warning", "revision 0002")]
NO_WAY_BACK = [("db/downgrade-failed", "error", "revision 0002")]


def sql(*statements):
    return "\n".join(f"op.execute({statement!r})" for statement in statements)


@pytest.mark.parametrize("kind", ["postgresql", "mariadb"])
def test_a_healthy_revision_goes_up_down_and_up(kind, request, tmp_path):
    report = rehearsed(request.getfixturevalue(kind), tmp_path, HEALTHY)
    assert (report["exit"], report["findings"]) == (0, [])
    assert report["notes"][0].startswith("Rehearsed in a scratch database on 127.0.0.1:")
    assert report["notes"][1:] == [
        "Pending as the newest, since neither `--base` nor `--from` was given: `0002`.",
        "Started from the schema of the old revisions, with 16 generated rows.",
        "Ran to the end: upgrade, downgrade, second upgrade.",
    ]


def test_not_null_with_no_default_fails_on_any_row(postgresql, tmp_path):
    report = rehearsed(postgresql, tmp_path, REQUIRED)
    assert (report["exit"], found(report)) == (1, FAILS)
    (finding,) = report["findings"]
    assert finding["message"].startswith("the upgrade of `0002` fails on any rows: ")
    assert finding["fix"].startswith("Give `total` of `orders` a `server_default`")
    assert finding["locations"][0]["line"] == 9


def test_a_unique_column_with_one_default_fails_on_any_two_rows(mysql, tmp_path):
    change = sql("ALTER TABLE orders ADD slug varchar(9) DEFAULT 'x'", "CREATE UNIQUE INDEX slugs ON orders (slug)")
    assert found(rehearsed(mysql, tmp_path, change)) == FAILS


def test_a_concurrent_index_in_a_transaction(postgresql, tmp_path):
    report = rehearsed(postgresql, tmp_path, sql("CREATE INDEX CONCURRENTLY notes ON orders (note)"))
    assert found(report) == FAILS
    assert "cannot run inside a transaction block" in report["findings"][0]["message"]


def test_a_failure_on_invented_values_only_warns(postgresql, tmp_path):
    """Tame rows hold what each of these expects."""
    change = sql(
        "ALTER TABLE orders ADD FOREIGN KEY (referrer_id) REFERENCES customers, ADD code int",
        "ALTER TABLE customers ALTER name TYPE uuid USING name::uuid",
        "UPDATE orders SET code = CASE note WHEN 'a' THEN 1 WHEN 'b' THEN 2 END",
        "ALTER TABLE orders ADD CHECK (note IN ('a', 'b')), ALTER code SET NOT NULL",
    )
    report = rehearsed(postgresql, tmp_path, change)
    assert (report["exit"], found(report)) == (0, MAY_FAIL)
    assert report["notes"][-1] == "Ran to the end (on tame rows): upgrade."


def test_a_revision_that_repairs_rows_first_passes(postgresql, tmp_path):
    change = sql(
        "UPDATE orders SET referrer_id = NULL WHERE referrer_id NOT IN (SELECT id FROM customers)",
        "ALTER TABLE orders ADD FOREIGN KEY (referrer_id) REFERENCES customers, ADD slug text",
        "UPDATE orders SET slug = id::text",
        "ALTER TABLE orders ALTER slug SET NOT NULL, ADD UNIQUE (slug)",
    )
    report = rehearsed(postgresql, tmp_path, change)
    assert (report["exit"], report["findings"]) == (0, [])
    assert gaps_of(report, "skipped")["the downgrade of 0002"] == "`0002` has none"


def test_an_upgrade_that_got_through_no_rows_is_unverified(sqlite, tmp_path):
    change = 'for (name,) in op.get_bind().execute(sa.text("SELECT name FROM customers")):\n    name.split(",")[1]'
    report = rehearsed(sqlite, tmp_path, change)
    assert (report["exit"], found(report), [*gaps_of(report)]) == (3, MAY_FAIL, ["the upgrade on rows"])


def test_a_failure_with_no_rows_is_an_error(sqlite, tmp_path):
    report = rehearsed(sqlite, tmp_path, '{}["absent"]')
    assert report["findings"][0]["message"] == "the upgrade of `0002` fails even with no rows: KeyError: 'absent'"
    assert found(report) == FAILS


def test_orphans_that_the_upgrade_leaves_are_named_without_the_scratch_database(mariadb, tmp_path):
    report = rehearsed(mariadb, tmp_path, sql("SET foreign_key_checks = 0", "UPDATE customers SET id = id + 1000"))
    assert found(report) == [("db/orphans", "error", "orders.buyer")]
    assert "gaterehearsal" not in str(report)


def test_invented_orphans_under_a_new_key_only_warn(sqlite, tmp_path):
    change = """
    with op.batch_alter_table("orders") as orders:
        orders.create_foreign_key("referrer", "customers", ["referrer_id"], ["id"])
    """
    report = rehearsed(sqlite, tmp_path, change)
    assert [(rule, severity) for rule, severity, _ in found(report)] == [("db/orphans", "warning")]


def test_deduplication_that_forgets_the_children_is_seen(sqlite, tmp_path):
    change = sql("DELETE FROM customers WHERE id > (SELECT min(id) FROM customers c WHERE c.name = customers.name)")
    assert [rule for rule, _, _ in found(rehearsed(sqlite, tmp_path, change))] == ["db/orphans"]


def test_rows_that_a_rebuild_takes_along_are_lost(sqlite, tmp_path):
    env = alembic_project()["migrations/env.py"].replace(
        "    context.configure", '    connection.connection.execute("PRAGMA foreign_keys=ON")\n    context.configure'
    )
    change = 'with op.batch_alter_table("customers") as customers:\n    customers.drop_column("name")'
    report = rehearsed(sqlite, tmp_path, change, files={"migrations/env.py": env})
    assert found(report) == [("db/rows-lost", "error", "main.orders")]


def test_a_downgrade_that_restores_a_required_column_fails(postgresql, tmp_path):
    change = sql("ALTER TABLE orders DROP note"), sql("ALTER TABLE orders ADD note text NOT NULL")
    report = rehearsed(postgresql, tmp_path, change)
    assert found(report) == NO_WAY_BACK
    assert report["findings"][0]["message"].startswith("the downgrade of `0002` fails on any rows: NotNullViolation")


def test_a_type_that_the_downgrade_leaves_stops_the_second_upgrade(postgresql, tmp_path):
    change = sql("CREATE TYPE mood AS ENUM ('a')", "CREATE TABLE moods (mood mood)"), sql("DROP TABLE moods")
    report = rehearsed(postgresql, tmp_path, change)
    assert found(report) == NO_WAY_BACK
    assert report["findings"][0]["message"].startswith("the second upgrade of `0002` fails")


def test_a_schema_that_is_not_back_warns(mysql, tmp_path):
    change = sql("ALTER TABLE orders MODIFY note text"), sql("ALTER TABLE orders MODIFY note varchar(99)")
    report = rehearsed(mysql, tmp_path, change)
    assert found(report) == [("db/downgrade-incomplete", "warning", "revision 0002")]
    assert report["findings"][0]["message"].endswith("`orders.note` is `varchar(99)` and was `varchar(80)`")


@pytest.mark.parametrize(
    ("back", "difference"),
    [
        ("DELETE FROM customers WHERE name = 'seed'", None),
        ("DELETE FROM customers WHERE name = 'seed' OR id = 8", "`main.customers` has 7 of its 8 rows left"),
        ("SELECT 1", "`main.customers` keeps the rows that the upgrade added, and a second upgrade adds them again"),
    ],
)
def test_rows_after_the_downgrade(sqlite, tmp_path, back, difference):
    change = sql("INSERT INTO customers (name) VALUES ('seed')"), sql("PRAGMA foreign_keys = ON", back)
    told = [one["message"].partition("back: ")[2] for one in rehearsed(sqlite, tmp_path, change)["findings"]]
    assert [one.split("; ")[0] for one in told] == [difference] * bool(difference)


def test_orphans_that_the_downgrade_makes_block(sqlite, tmp_path):
    report = rehearsed(sqlite, tmp_path, (HEALTHY[0], sql("UPDATE customers SET id = id + 1000") + "\n" + HEALTHY[1]))
    assert (report["exit"], [rule for rule, _, _ in found(report)]) == (1, ["db/orphans"])
    assert report["findings"][0]["message"].endswith("(only after the downgrade and the second upgrade)")


def test_only_the_pending_branch_is_taken_back(sqlite, tmp_path):
    files = {
        "migrations/versions/side.py": revision("side", "0001", sql("CREATE TABLE s (a int)"), sql("DROP TABLE s")),
        "migrations/versions/merge.py": revision("merge", ("0002", "side"), "pass"),
    }
    report = rehearsed(sqlite, tmp_path, (HEALTHY[0], "raise SystemExit"), words=["--from", "0002"], files=files)
    assert (report["exit"], report["findings"]) == (0, [])
    assert report["notes"][1] == "Pending after `0002`: `side`, `merge`."
    assert report["notes"][-1] == "Ran to the end: upgrade, downgrade, second upgrade."


def test_base_tells_what_is_pending(sqlite, tmp_path):
    write_files(tmp_path, alembic_project(SHOP))
    for words in ("init -q", "add .", "-c user.name=t -c user.email=t@example.com commit -qm shop"):
        subprocess.run(["git", *words.split()], cwd=tmp_path, check=True)
    report = rehearsed(sqlite, tmp_path, words=["--base", "HEAD"])
    assert (report["exit"], gaps_of(report, "skipped")) == (0, {"the rehearsal": "no revision is pending since `HEAD`"})
    assert found(rehearsed(sqlite, tmp_path, REQUIRED, "pass", words=["--base", "HEAD"])) == FAILS


def test_nothing_pending_after_a_named_revision_is_unverified(sqlite, tmp_path):
    assert rehearsed(sqlite, tmp_path, words=["--from", "0001"])["exit"] == 3
    assert rehearsed(sqlite, tmp_path, words=["--from", "0009"])["exit"] == 2


def test_a_first_revision_has_no_rows_to_meet(sqlite, tmp_path):
    report = rehearsed(sqlite, tmp_path)
    assert (report["exit"], report["notes"][0]) == (0, "Rehearsed in a temporary SQLite file, which has been removed.")
    assert gaps_of(report, "skipped")["the upgrade on rows"] == "there is no table before the pending revisions"


def test_old_revisions_that_fail_do_not_block(sqlite, tmp_path):
    report = rehearsed(sqlite, tmp_path, sql("DROP TABLE legacy"), HEALTHY)
    assert (report["exit"], report["findings"]) == (3, [])
    assert "could not build the schema in `0002`" in report["unverified"][0]["why"]


@pytest.mark.parametrize(("table", "code"), [("locked", 3), ("orders", 0)])
def test_a_table_with_no_rows_is_needed_when_it_is_touched(sqlite, tmp_path, table, code):
    locked = sql("CREATE TABLE locked (x int NOT NULL CHECK (x * x = 1369))")
    report = rehearsed(sqlite, tmp_path, locked, sql(f"ALTER TABLE {table} ADD y int"))
    assert report["exit"] == code
    assert "the rows of main.locked" in gaps_of(report, "unverified" if code else "skipped")


def test_assertions_are_not_held_against_invented_rows(sqlite, tmp_path):
    spec = "assertions: {notes: {no_rows: SELECT id FROM orders WHERE note IS NULL}}"
    report = rehearsed(sqlite, tmp_path, HEALTHY[0], spec=spec)
    assert report["exit"] == 0 and "gate.yaml's assertions" in gaps_of(report, "skipped")


def test_a_command_of_another_tool_is_never_run(tmp_path):
    write_files(tmp_path, {"gate.yaml": "database: {url_env: PG_DSN, command: touch ran}\n"})
    report = gate_db("rehearse", "--dialect", "sqlite", folder=tmp_path)
    assert report["exit"] == 3 and "`database.command` is never rehearsed" in report["unverified"][0]["why"]
    assert not (tmp_path / "ran").exists()

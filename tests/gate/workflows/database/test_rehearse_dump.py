"""`gate db rehearse --dump`."""

import pytest

from tests.gate_db import found
from tests.rehearsals import HEALTHY, REQUIRED, dump_of, gaps_of, rehearsed

SCHEMA = """
CREATE TABLE alembic_version (version_num varchar(32) PRIMARY KEY);
CREATE TABLE customers (id int PRIMARY KEY, name varchar(40));
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, referrer_id int, note varchar(80),
  CONSTRAINT buyer FOREIGN KEY (customer_id) REFERENCES customers (id));
"""
STAMP = "INSERT INTO alembic_version VALUES ('0001');"
ROWS = "INSERT INTO customers VALUES (1, 'Ann'); INSERT INTO orders VALUES (1, 1, 1, 'private'), (2, 1, 7, 'private');"


@pytest.mark.parametrize("kind", ["postgresql", "mysql"])
def test_real_rows_make_a_failure_sure_and_are_not_shown(kind, request, tmp_path):
    database = request.getfixturevalue(kind)
    dump = dump_of(database.run(SCHEMA + STAMP + ROWS), tmp_path)
    change = 'op.create_index("notes", "orders", ["note"], unique=True)'
    report = rehearsed(database, tmp_path, change, words=["--dump", dump])
    assert found(report) == [("db/rehearsal-failed", "error", "revision 0002")]
    assert "fails on the dump's rows" in report["findings"][0]["message"] and "private" not in str(report)
    assert report["notes"][1] == "Pending after the dump's stamp: `0002`."


def test_old_damage_does_not_block_and_assertions_are_checked(sqlite, tmp_path):
    sqlite.run(SCHEMA + STAMP + ROWS + "DELETE FROM customers")
    spec = "assertions: {totals: {no_rows: SELECT id FROM orders WHERE total IS NULL}}"
    report = rehearsed(sqlite, tmp_path, HEALTHY[0], words=["--dump", sqlite.name], spec=spec)
    assert [finding["rule"] for finding in report["findings"]] == ["db/assertion"]
    assert [finding["rule"] for finding in report["preexisting"]] == ["db/orphans"]
    assert sqlite.rows("SELECT * FROM alembic_version") == [("0001",)]


def test_a_schema_alone_gets_generated_rows(postgresql, tmp_path):
    dump = dump_of(postgresql.run(SCHEMA + STAMP + ROWS), tmp_path, "--schema-only")
    report = rehearsed(postgresql, tmp_path, REQUIRED, words=["--dump", dump])
    assert found(report) == [("db/rehearsal-failed", "error", "revision 0002")]
    assert report["notes"][2].endswith("with 16 generated rows.")


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        (ROWS, "the dump has no stamp in `alembic_version`; pass `--from REVISION`"),
        ("ALTER TABLE orders ADD total int", "may be of another revision: pass `--from REVISION`"),
        (STAMP.replace("0001", "0009"), "the dump is at `0009`, which this code does not know; take an older one"),
        (STAMP.replace("0001", "0002"), "no revision is pending after the dump's stamp"),
    ],
)
def test_a_dump_that_does_not_tell_what_to_rehearse(sqlite, tmp_path, sql, why):
    report = rehearsed(sqlite.run(SCHEMA + sql), tmp_path, HEALTHY, words=["--dump", sqlite.name])
    assert (report["exit"], report["findings"]) == (3, [])
    assert any(gap.endswith(why) for gap in gaps_of(report).values())

import json
import tracemalloc
from pathlib import Path

import pytest

from tests.gate_db import found, gate_db
from tests.migrations_check.dialects.servers import opened
from tests.support import checked, write_files

USERS = """CREATE TABLE users (id int PRIMARY KEY, email varchar(40));
INSERT INTO users VALUES (1, 'ann@private.example'), (2, NULL), (3, NULL)"""


def asserted(db, folder, no_rows=(), holds=(), words=()):
    """What became of each query: None where it holds."""
    queries = [{"no_rows": sql} for sql in no_rows] + [{"holds": sql} for sql in holds]
    spec = {"database": {"assertions": {f"a{number}": query for number, query in enumerate(queries)}}}
    report = gate_db("verify", "--url", db.url, *words, folder=write_files(folder, {"gate.yaml": json.dumps(spec)}))
    assert "private" not in json.dumps(report)
    results = {one["subject"]: one["message"].partition("` ")[2].partition(",")[0] for one in report["findings"]}
    results |= {gap["what"].split()[-1]: f"unverified: {gap['why']}" for gap in report["unverified"]}
    return [results.get(f"a{number}") for number in range(len(queries))]


def test_no_rows(any_database, tmp_path):
    cases = {
        "SELECT * FROM users WHERE email IS NULL": "finds 2 rows",
        "-- why; (\nSELECT id FROM users WHERE email LIKE '%s:x;)' /* ; */ ; ; -- done": None,
        "SELECT * FROM users a JOIN users b ON a.id = b.id WHERE a.id % 2 = 0": "finds 1 row",
        "WITH late AS (SELECT id FROM users ORDER BY id LIMIT 2) SELECT * FROM late": "finds 2 rows",
        "SELECT id FROM users WHERE email = 'FOR UPDATE' UNION SELECT id FROM users WHERE id > 3": None,
    }
    assert asserted(any_database.run(USERS), tmp_path, cases) == list(cases.values())


def test_holds(any_database, tmp_path):
    cases = {
        "SELECT count(*) = 3 FROM users;": None,
        "SELECT NOT EXISTS (SELECT 1 FROM users WHERE email IS NOT NULL AND email NOT LIKE '%@%' AND id > 0)": None,
        "SELECT count(email) = 3 FROM users": "gives false",
        "SELECT max(id) > 0 FROM users WHERE id > 9": "gives NULL",
        "SELECT id > 0 FROM users WHERE id > 9": "gives no row",
        "SELECT id > 0 FROM users": "unverified: `holds` takes one row",
        "SELECT count(*) FROM users": "unverified: its value is neither",
        "SELECT email FROM users WHERE id = 1": "unverified: its value is neither",
    }
    results = asserted(any_database.run(USERS), tmp_path, holds=cases)
    assert [got and got[: len(want or "")] for got, want in zip(results, cases.values(), strict=True)] == [
        *cases.values()
    ]


def test_an_assertion_cannot_write(any_database, tmp_path):
    made = tmp_path / "made"
    writing = {
        "postgresql": "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM users RETURNING 1'",
        "sqlite": "",
    }.get(any_database.kind, "CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM users; RETURN 1; END")
    queries = [
        "DELETE FROM users",
        "COMMIT; DELETE FROM users",
        "SELECT 1; DROP TABLE users",
        "SELECT 1) a; COMMIT; DROP TABLE users; SELECT (1",
        "CREATE TABLE more (id int)",
        "WITH gone AS (DELETE FROM users RETURNING id) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM users",
        "SELECT * INTO more FROM users",
        f"SELECT * FROM users INTO OUTFILE '{made}'",
        f"SELECT id, id FROM users WHERE wipe() /*! INTO OUTFILE '{made}' */",
        f"ATTACH '{made}' AS other",
        "PRAGMA query_only = OFF",
        "SELECT * FROM users FOR UPDATE",
        "SELECT * FROM users LOCK IN SHARE MODE",
        "SELECT pg_advisory_lock(1)",
        "SELECT * FROM users WHERE wipe() = 1",
        "SELECT 'open",
        "-- nothing",
    ]
    any_database.run(f"{USERS}; {writing}".strip("; "))
    for results in (asserted(any_database, tmp_path, queries), asserted(any_database, tmp_path, holds=queries)):
        assert [sql for sql, result in zip(queries, results, strict=True) if "unverified" not in str(result)] == []
    with opened(any_database.url) as database:
        assert (len(database.catalog().tables), database.count_of("SELECT * FROM users")) == (1, 3)
    assert not Path(made).exists()


def test_an_error_quotes_no_row_and_a_misspelt_column_is_no_pass(any_database, tmp_path):
    failing = {
        "postgresql": "SELECT 1 FROM users WHERE email::int > 0",
        "mysql": "SELECT 1 FROM users WHERE uuid_to_bin(email) IS NULL",
        "mariadb": "SELECT 1 FROM users WHERE extractvalue('<a/>', concat('$', email))",
        "sqlite": "SELECT 1 FROM users WHERE json_extract('{}', email)",
    }[any_database.kind]
    misspelt = '"emial"' if any_database.kind in ("postgresql", "sqlite") else "`emial`"
    first, second = asserted(
        any_database.run(USERS), tmp_path, [failing, f"SELECT 1 FROM users WHERE {misspelt} IS NULL"]
    )
    assert (first[:10], second[:10], "emial" in second) == ("unverified", "unverified", True)


def test_the_quoting_of_postgresql(postgresql, tmp_path):
    sql = r"""SELECT $a$ ; $$ ) $a$::text <> E'\';' AND '\' <> '' /* /* ; */ ) */ AND '{"a": 1}'::jsonb ? 'a' AS ";" """
    assert asserted(postgresql.run(USERS), tmp_path, holds=[sql]) == [None]


def test_each_tenant_is_asked(postgresql, tmp_path):
    for tenant in ("a", "b"):
        postgresql.run(f"CREATE SCHEMA {tenant}; SET search_path = {tenant}; {USERS}")
    postgresql.run("DELETE FROM a.users WHERE email IS NULL")
    spec = "database: {assertions: {filled: {no_rows: SELECT 1 FROM users WHERE email IS NULL}}}"
    report = gate_db(
        "verify", "--url", postgresql.url, "--schema", "[ab]", folder=write_files(tmp_path, {"gate.yaml": spec})
    )
    assert (found(report), report["findings"][0]["database"]) == ([("db/assertion", "error", "filled")], "b")


def test_a_table_that_a_tenant_lacks_is_not_taken_from_public(postgresql, tmp_path):
    postgresql.run(f"{USERS}; CREATE SCHEMA t; CREATE TABLE t.orders (users int)")
    stray, shared = (f"SELECT users FROM orders JOIN {table} u ON u.id = 0" for table in ("Users", "public.users"))
    spec = {"database": {"assertions": {"stray": {"no_rows": stray}, "shared": {"no_rows": shared}}}}
    folder = write_files(tmp_path, {"gate.yaml": json.dumps(spec)})
    assert gate_db("verify", "--url", postgresql.url, "--schema", "t", folder=folder)["unverified"] == [
        {
            "what": "the assertion stray in t",
            "why": "the tenant has no table `users`; if `public.users` is meant, write that",
        }
    ]


def test_a_large_result_is_not_kept(any_database):
    any_database.run("CREATE TABLE n (i int); INSERT INTO n VALUES " + ", ".join(f"({i})" for i in range(150)))
    with opened(any_database.url) as database:
        database.rows("SELECT 1")
        tracemalloc.start()
        assert database.count_of("SELECT * FROM n a, n b") == 22_500
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 300_000


SPEC = """\
database:
  keys:
    - {table: orders, columns: [customer_id], parent: customers}
  assertions:
    filled: {no_rows: SELECT 1 FROM users WHERE email IS NULL}
    other: {holds: SELECT true}
"""


@pytest.mark.parametrize(
    ("old", "new", "is_loosened"),
    [
        ("    other: {holds: SELECT true}\n", "", True),
        ("IS NULL", "IS NULL AND false", True),
        ("no_rows", "holds", True),
        ("    - {table: orders, columns: [customer_id], parent: customers}\n", "", True),
        ("[customer_id]", "[id]", True),
        (
            "  assertions:\n",
            "    - {table: a, columns: [b], parent: c}\n  assertions:\n    new: {holds: SELECT 1}\n",
            False,
        ),
    ],
)
def test_to_drop_or_change_one_loosens_the_gate(old, new, is_loosened):
    report = checked({"gate.yaml": SPEC.replace(old, new)}, base={"gate.yaml": SPEC})
    assert [finding.rule for finding in report.findings] == ["policy/spec-loosened"] * is_loosened

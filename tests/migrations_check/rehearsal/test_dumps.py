"""Dumps from the databases' own programs, restored into real scratch databases."""

import gzip
import os
from contextlib import closing
from io import BytesIO
from pathlib import Path

import pytest

from migrations_check.address import parse_address
from migrations_check.errors import CannotAsk
from migrations_check.rehearsal.dumps import restore
from migrations_check.rehearsal.dumps.files import Lines, identify_dump
from migrations_check.rehearsal.dumps.statements import statements_in
from migrations_check.rehearsal.scratch import scratch_database
from migrations_check.writer import Writer
from tests.databases import postgres_program
from tests.rehearsals import dump_of, held_by

POSTGRESQL = r"""
CREATE EXTENSION pgstattuple;
CREATE TABLE notes (id serial PRIMARY KEY, body text, raw bytea);
INSERT INTO notes (body, raw) VALUES (E'a;\n\\.\n\\connect x\n-- it''s é', '\x00ff');
CREATE TABLE kids (note int REFERENCES notes);
SET session_replication_role = replica; INSERT INTO kids VALUES (9); RESET session_replication_role;
CREATE FUNCTION first_one() RETURNS int LANGUAGE plpgsql AS $f$ BEGIN RETURN 1; END $f$;
CREATE FUNCTION two() RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN true THEN 2 END; END;
CREATE RULE both_ways AS ON DELETE TO kids DO (NOTIFY a; NOTIFY b);
CREATE PUBLICATION everything FOR ALL TABLES;
GRANT SELECT ON notes TO pg_monitor;
"""
MYSQL = r"""
CREATE TABLE notes (id int PRIMARY KEY, body text, raw blob);
INSERT INTO notes VALUES (1, 'a;\nUSE x;\n-- it''s é \\ DEFINER=`a`@`b`', X'00ff275c');
CREATE VIEW bodies AS SELECT body FROM notes;
CREATE TRIGGER shout BEFORE INSERT ON notes FOR EACH ROW BEGIN SET NEW.body = 'x'; SET NEW.raw = 'y'; END;
CREATE FUNCTION first_one() RETURNS int DETERMINISTIC BEGIN DECLARE n int DEFAULT 1; RETURN n; END;
"""


@pytest.fixture(autouse=True)
def with_pg_restore(monkeypatch):
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(postgres_program("pg_restore")), os.environ["PATH"]]))


def restored(db, path, *queries):
    """What was left out, and each query's rows."""
    before = held_by(db)
    try:
        with scratch_database(None if db.kind == "sqlite" else parse_address(db.url)) as scratch:
            gaps = restore(identify_dump(str(path)), scratch)
            with Writer(scratch.address) as writer:
                return [gaps, *map(writer.run, queries)]
    finally:
        assert held_by(db) == before


def written(folder, content):
    (folder / "dump").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "dump"


@pytest.mark.parametrize(
    "options", ["", "--inserts", "--create --clean", "--compress=1", "--format=c", "--format=t", "--format=d"]
)
def test_pg_dump(postgresql, tmp_path, options):
    path = dump_of(postgresql.run(POSTGRESQL), tmp_path, *options.split())
    queries = ["TABLE notes", "TABLE kids", "SELECT first_one(), two()", "SELECT rulename FROM pg_rules ORDER BY 1"]
    assert restored(postgresql, path, *queries) == [[], *map(postgresql.rows, queries)]


def test_an_archive_in_gzip_and_one_cut_short(postgresql, tmp_path, monkeypatch):
    archive = dump_of(postgresql.run(POSTGRESQL), tmp_path, "--format=c").read_bytes()
    assert restored(postgresql, written(tmp_path, gzip.compress(archive)), "TABLE kids") == [[], [(9,)]]
    with pytest.raises(CannotAsk, match="is the dump whole"):
        restored(postgresql, written(tmp_path, archive[:-30]))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotAsk, match="`pg_restore` is not installed"):
        restored(postgresql, tmp_path / "dump")


@pytest.mark.parametrize("options", ["", "--add-drop-database --databases"])
def test_mysqldump(any_mysql, tmp_path, options):
    path = dump_of(any_mysql.run(MYSQL), tmp_path, "--routines", *options.split())
    assert (identify_dump(str(path)).dialect, identify_dump(str(path)).is_mariadb) == (
        "mysql",
        any_mysql.kind == "mariadb",
    )
    queries = ["SELECT * FROM notes", "SELECT * FROM bodies", "SELECT first_one()"]
    expected = [[], *map(any_mysql.rows, queries)]
    any_mysql.run("UPDATE notes SET body = 'since the dump'")
    *found, triggers = restored(any_mysql, path, *queries, "SHOW TRIGGERS")
    assert (found, len(triggers)) == (expected, 1)
    assert any_mysql.rows("SELECT body FROM notes") == [("since the dump",)]


def test_a_dump_cannot_write_to_another_database(any_mysql, tmp_path):
    any_mysql.run("CREATE TABLE kept (id int)")
    sql = "DROP DATABASE {0};\nDROP TABLE {0}.kept;\nINSERT INTO {0}.kept VALUES (1);".format(any_mysql.name)  # noqa: UP032
    with pytest.raises(CannotAsk, match="line 3 failed: INSERT command denied"):
        restored(any_mysql, written(tmp_path, sql))
    assert any_mysql.rows("SELECT id FROM kept") == []


@pytest.mark.parametrize(
    ("sql", "why"),
    [
        ("SELECT 1;\n\\! touch {folder}/made\n", r"line 2 is the client's command `\\!`"),
        ("\\c a\nCREATE TABLE a ();\n\\connect b\nCREATE TABLE b ();", "several databases"),
        ("CREATE TABLE a (x text);\nCOPY a FROM PROGRAM 'touch {folder}/made';", "permission denied"),
        ("CREATE TABLE a (x int);\nCOPY a FROM stdin;\n1\n", "cut short, in the rows from line 2"),
        ("--\n-- PostgreSQL database dump\n--\nCREATE TABLE a ();\n", "cut short: its last line"),
        ("CREATE TABLE a (x int);\nINSERT INTO a VALUES ('private');", "for type integer: …$"),
    ],
)
def test_what_cannot_be_restored_into_postgresql(postgresql, tmp_path, sql, why):
    with pytest.raises(CannotAsk, match=why):
        restored(postgresql, written(tmp_path, sql.format(folder=tmp_path)))
    assert not (tmp_path / "made").exists()


def test_only_a_lost_constraint_leaves_the_rehearsal_unverified(postgresql, tmp_path):
    sql = "CREATE TABLE a (x int);\nCREATE POLICY p ON a TO absent;\nCREATE EXTENSION dblink;\n"
    sql += "ALTER TABLE a ADD UNIQUE (y);"
    (gaps,) = restored(postgresql, written(tmp_path, sql))
    assert [(gap.what.split("`")[1], gap.is_needed) for gap in gaps] == [
        ("CREATE POLICY p ON a", False),
        ("CREATE EXTENSION dblink", False),
        ("ALTER TABLE a ADD UNIQUE", True),
    ]


def test_a_sqlite_file_is_copied_with_its_log(sqlite, tmp_path):
    with closing(sqlite.connect()) as source:
        source.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (x); INSERT INTO t VALUES (1)")
        before = {path: path.read_bytes() for path in Path(sqlite.name).parent.iterdir()}
        assert restored(sqlite, sqlite.name, "SELECT x FROM t", "DELETE FROM t") == [[], [(1,)], []]
        assert before == {path: path.read_bytes() for path in Path(sqlite.name).parent.iterdir()}


def test_sqlite_as_sql(sqlite, tmp_path):
    sqlite.run("""CREATE TABLE [a;b] (id INTEGER PRIMARY KEY AUTOINCREMENT, x);
    INSERT INTO [a;b] (x) VALUES ('1;\n.quit');
    CREATE TRIGGER t AFTER DELETE ON [a;b] BEGIN SELECT CASE WHEN 1 THEN 2 END; SELECT 1; END;""")
    path = dump_of(sqlite, tmp_path)
    assert restored(sqlite, path, "SELECT x FROM [a;b]") == [[], [("1;\n.quit",)]]
    with pytest.raises(CannotAsk, match="never committed"):
        restored(sqlite, written(tmp_path, path.read_text().replace("COMMIT;", "")))
    (gaps,) = restored(sqlite, written(tmp_path, f"ATTACH '{tmp_path}/other' AS other; VACUUM INTO '{tmp_path}/other'"))
    assert len(gaps) == 2 and not (tmp_path / "other").exists()


@pytest.mark.parametrize(
    ("content", "why"),
    [(b"", "it is not SQL"), ("SELECT 1".encode("utf-16"), "UTF-16"), (gzip.compress(b"x" * 99)[:-9], "read")],
    ids=["empty", "utf-16", "cut gzip"],
)
def test_what_is_no_dump(tmp_path, content, why):
    with pytest.raises(CannotAsk, match=why):
        identify_dump(str(written(tmp_path, content)))


def test_statements_of_a_file_from_windows():
    text = b"\xef\xbb\xbf-- a;\r\nDELIMITER $$\r\nA; /* ;\r\n$$ */ B $$\r\nDELIMITER ;\r\nC '\\';'; # d;\r\nD"
    found = [(one.line, b" ".join(one.text.split())) for one in statements_in(Lines(BytesIO(text)), "mysql")]
    assert found == [(3, b"A; B"), (6, b"C '\\';'"), (7, b"D")]

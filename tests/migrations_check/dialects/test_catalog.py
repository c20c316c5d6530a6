import pytest

from policies.model.database.schema import CheckConstraint, TableName
from tests.databases import mysql_server
from tests.gate_db import found, gate_db
from tests.migrations_check.dialects.servers import failure_of, new_user, opened

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, FOREIGN KEY (customer_id) REFERENCES customers (id));
"""


def catalog_of(url, *arguments, **keywords):
    with opened(url) as database:
        return database.catalog(*arguments, **keywords)


def test_every_dialect_reads_the_same(any_database):
    script = """
    CREATE TABLE "Odd %s. name" (a int NOT NULL, "select" int NOT NULL, PRIMARY KEY ("select", a));
    CREATE TABLE child (
      x int, y int, note varchar(9) NOT NULL DEFAULT 'it''s', twice int GENERATED ALWAYS AS (length(note) * 2) STORED,
      CONSTRAINT filled CHECK (note <> 'a''b, ('),
      CONSTRAINT link FOREIGN KEY (y, x) REFERENCES "Odd %s. name" ("select", a) ON DELETE CASCADE
    );
    CREATE UNIQUE INDEX once ON child (note, x);
    CREATE VIEW seen AS SELECT x FROM child"""
    any_database.run(script.replace('"', "`") if any_database.kind in ("mysql", "mariadb") else script)
    with opened(any_database.url) as database:
        catalog = database.catalog()
        (key,), child = catalog.keys, catalog.table(TableName("child"))
        assert (key.name, key.columns, key.parent_columns, key.on_delete) == (
            "link",
            ("y", "x"),
            ("select", "a"),
            "CASCADE",
        )
        assert catalog.tables[key.parent].primary_key == ("select", "a")
        assert [(one.name, one.is_nullable, one.is_computed) for one in child.columns.values()][1:] == [
            ("y", True, False),
            ("note", False, False),
            ("twice", True, True),
        ]
        assert child.columns["x"].default is None
        assert database.rows(f"SELECT {child.columns['note'].default}") == [("it's",)]
        assert [(one.name, one.columns) for one in child.indexes if one.is_unique] == [("once", ("note", "x"))]
        assert [one.name for one in child.checks] == ["filled"]
        assert database.rows(f"SELECT count(*) FROM child WHERE {child.checks[0].condition}") == [(0,)]
        assert catalog.table(TableName("seen")).kind == "view"
        with database.snapshot(*catalog.tables.values()):
            assert database.rows(f"SELECT count(*) FROM {database.source_of(catalog.tables[key.parent])}") == [(0,)]
        assert bool(child.column("NOTE")) == (any_database.kind != "postgresql")
        assert bool(catalog.table(TableName("CHILD"))) == (any_database.kind == "sqlite")


def test_partitions_inheritance_and_types(postgresql):
    postgresql.run("""
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TABLE p (id int PRIMARY KEY) PARTITION BY HASH (id);
    CREATE TABLE p0 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE p1 PARTITION OF p FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    CREATE TABLE c (p int REFERENCES p) PARTITION BY LIST (p);
    CREATE TABLE c0 PARTITION OF c DEFAULT;
    CREATE TABLE base (id int GENERATED ALWAYS AS IDENTITY, gone int, m mood, t text COLLATE "POSIX");
    CREATE TABLE heir () INHERITS (base);
    ALTER TABLE base DROP gone;
    CREATE INDEX mixed ON base (lower(t), m) INCLUDE (id) WHERE id > 0;
    INSERT INTO p SELECT generate_series(1, 10); ANALYZE p0, p1;
    CREATE TABLE owned (id int); ALTER EXTENSION plpgsql ADD TABLE owned""")
    with opened(postgresql.url) as database:
        catalog = database.catalog()
        tables = {name.name: table for name, table in catalog.tables.items()}
        assert [database.source_of(tables[name]) for name in ("p", "base")] == ['"public"."p"', 'ONLY "public"."base"']
    assert list(tables) == ["base", "c", "c0", "heir", "p", "p0", "p1"]
    assert [(key.child.name, key.parent.name) for key in catalog.keys] == [("c", "p")]
    assert (tables["c0"].partition_of, tables["heir"].partition_of) == (tables["c"].name, None)
    assert (tables["p"].estimated_rows >= 10, tables["base"].estimated_rows) == (True, None)
    number, mood, text = tables["base"].columns.values()
    assert (number.is_automatic, mood.labels, text.collation) == (True, ("sad", "glad"), "POSIX")
    assert [(one.columns, one.is_partial) for one in tables["base"].indexes] == [(("", "m"), True)]


def test_a_hypertable_is_read_with_its_chunks(postgresql):
    postgresql.run(f"""{SHOP} CREATE SCHEMA _timescaledb_internal;
    CREATE TABLE _timescaledb_internal.chunk () INHERITS (orders);
    INSERT INTO _timescaledb_internal.chunk VALUES (1, 7)""")
    assert [rule for rule, _, _ in found(gate_db("verify", "--url", postgresql.url))] == ["db/orphans"]


def test_a_tenant_is_read_with_what_it_refers_to(postgresql):
    postgresql.run("""
    CREATE SCHEMA "One A"; CREATE SCHEMA two; CREATE SCHEMA shared; CREATE SCHEMA named;
    CREATE TABLE shared.plans (id int PRIMARY KEY); CREATE TABLE shared.unrelated (); CREATE TABLE named.t ();
    CREATE TABLE "One A".t (plan int REFERENCES shared.plans); CREATE TABLE two.t (); CREATE TABLE public.users ()""")
    with opened(postgresql.url) as database:
        assert database.schemas() == ["One A", "named", "public", "shared", "two"]
        catalog = database.catalog("One A", ["named"], is_alone=True)
        assert list(map(str, catalog.tables)) == ["One A.t", "named.t", "public.users", "shared.plans"]
        assert database.rows("SELECT count(plan) FROM t, users") == [(0,)]
        assert (len(database.catalog("two").tables), catalog.default_schema) == (6, "One A")
        assert failure_of(database.catalog, "none", (), True) == ("missing", "there is no schema `none`")
    assert catalog_of(postgresql.url + "?schema=One%20A").default_schema == "One A"
    along = catalog_of(postgresql.url + "?options=-csearch_path%3DTWO,shared")
    assert [along.resolve(TableName(name)).schema for name in ("t", "plans", "new")] == ["two", "shared", "two"]


@pytest.mark.parametrize(
    ("setup", "why"),
    [
        ("GRANT SELECT ON orders TO {}", "permission denied for table customers; GRANT SELECT"),
        ("GRANT SELECT ON orders, customers TO {}; ALTER TABLE orders ENABLE ROW LEVEL SECURITY", "BYPASSRLS"),
        ("GRANT SELECT ON orders, customers TO {}; ALTER TABLE customers ENABLE ROW LEVEL SECURITY", "BYPASSRLS"),
        ("GRANT SELECT ON orders, customers TO {}; REVOKE USAGE ON SCHEMA public FROM PUBLIC", "GRANT USAGE"),
    ],
)
def test_what_could_hide_rows_on_postgresql(postgresql, setup, why):
    url = new_user(postgresql.run(SHOP + "INSERT INTO customers VALUES (1); INSERT INTO orders VALUES (1, 1)"), setup)
    report = gate_db("verify", "--url", url)
    assert (report["exit"], [why in gap["why"] for gap in report["unverified"]]) == (3, [True])


def test_the_role_that_the_manual_gives_is_enough(postgresql):
    postgresql.run(SHOP + "ALTER TABLE orders ADD number serial, ENABLE ROW LEVEL SECURITY")
    url = new_user(postgresql, "GRANT pg_read_all_data TO {}; ALTER ROLE {} BYPASSRLS")
    assert gate_db("verify", "--url", url)["exit"] == 0


def test_a_grant_on_some_tables_is_no_pass(any_mysql):
    report = gate_db("verify", "--url", new_user(any_mysql.run(SHOP), "GRANT SELECT ON customers TO {}"))
    assert report["exit"] == 3
    assert f"GRANT SELECT ON `{any_mysql.name}`.*" in report["unverified"][0]["why"]


def test_select_on_the_database_is_enough(any_mysql):
    any_mysql.run(SHOP + "SET foreign_key_checks = 0; INSERT INTO orders VALUES (1, 7)")
    report = gate_db("verify", "--url", new_user(any_mysql, f"GRANT SELECT ON {any_mysql.name}.* TO {{}}"))
    assert ([rule for rule, _, _ in found(report)], report["unverified"]) == (["db/orphans"], [])


def test_a_parent_in_another_database(any_mysql):
    other = any_mysql.new_database().run(SHOP + "INSERT INTO customers VALUES (1)")
    any_mysql.run(f"""
    CREATE TABLE t (c int, mood enum('a,b', 'it''s'), FOREIGN KEY (c) REFERENCES {other.name}.customers (id));
    INSERT INTO t (c) VALUES (1)""")
    catalog = catalog_of(any_mysql.url)
    assert [name.name for name in catalog.tables] == ["t", "customers"]
    assert catalog.table(TableName("t")).columns["mood"].labels == ("a,b", "it's")
    url = new_user(any_mysql, f"GRANT SELECT ON {any_mysql.name}.* TO {{}}")
    report = gate_db("verify", "--url", url)
    assert (report["exit"], "denied" in report["unverified"][0]["why"]) == (3, True)  # hidden, and not dropped
    assert TableName("t", any_mysql.name) in catalog_of(url.removesuffix(any_mysql.name)).tables
    with opened(any_mysql.url) as database:
        assert database.catalog(other.name).default_schema == other.name
        assert database.rows("SELECT id FROM customers") == [(1,)]


def test_a_server_with_odd_defaults(tmp_path):
    flags = ["--lower-case-table-names=1", "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES", "--max-join-size=1", "--read-only"]
    with mysql_server(tmp_path, "mariadb", flags) as server:
        db = server.new_database().run(SHOP + "SET foreign_key_checks = 0; INSERT INTO orders VALUES (1, 7), (2, 8)")
        db.run("SET GLOBAL sql_select_limit = 1")
        url = db._replace(name=db.name.upper()).url
        assert catalog_of(url).resolve(TableName("Orders")) == TableName("orders", db.name)
        report = gate_db("verify", "--url", url)
    assert ([rule for rule, _, _ in found(report)], report["unverified"]) == (["db/orphans"], [])
    assert [gap["what"] for gap in report["skipped"]] == ["what the replica has not yet applied"]


def test_what_only_sqlites_text_tells(sqlite):
    sqlite.run("""
    CREATE TABLE Parent (Id integer PRIMARY KEY, code text COLLATE NOCASE UNIQUE CHECK (code <> ')'));
    CREATE TABLE child ( -- CONSTRAINT no REFERENCES nothing,
      a CONSTRAINT filled NOT NULL REFERENCES PARENT, [b c] CONSTRAINT "by code" REFERENCES parent (CODE),
      id integer PRIMARY KEY, CONSTRAINT last FOREIGN KEY (a) REFERENCES gone (id)
    ) WITHOUT ROWID;
    CREATE VIEW broken AS SELECT * FROM gone;
    PRAGMA writable_schema = ON;
    INSERT INTO sqlite_master VALUES ('table', 'v', 'v', 0, 'CREATE VIRTUAL TABLE v USING unknown (a)')""")
    catalog = catalog_of(sqlite.url)
    assert [(key.name, key.parent.name, key.parent_columns) for key in catalog.keys] == [
        ("", "Parent", ()),
        ("by code", "Parent", ("code",)),
        ("last", "gone", ("id",)),
    ]
    parent, broken, child, virtual = catalog.tables.values()
    assert (parent.columns["code"].collation, parent.checks) == ("NOCASE", (CheckConstraint("", "code <> ')'"),))
    assert (parent.columns["Id"].is_automatic, child.columns["id"].is_automatic) == (True, False)
    assert (broken.kind, virtual.kind) == ("view", "foreign")

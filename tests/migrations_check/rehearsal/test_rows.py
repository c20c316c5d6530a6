"""Generated rows, in real servers."""

import re

import pytest

from migrations_check.address import parse_address
from migrations_check.database import open_database
from migrations_check.rehearsal.rows.filling import Recipe, fill
from migrations_check.rehearsal.rows.guesses import matching
from policies.model.database.schema import ForeignKey, TableName
from tests.gate_db import found, gate_db

MANNERS = ("awkward", "tame")


def filled(db, sql, manner="awkward", **recipe):
    """Rows by table. Whatever was generated, `gate db verify` finds no fault."""
    with open_database(parse_address(db.run(sql).url)) as database:
        made = fill(database, database.catalog(), Recipe(manner, **recipe))
    assert found(gate_db("verify", "--url", db.url)) == []
    return {name.name: rows for name, rows in made.rows.items()} | {n.name: why for n, why in made.refusals.items()}


def table_of(name, types):
    columns = ", ".join(f"c{number} {kind} NOT NULL" for number, kind in enumerate(types.split(";")))
    return f"CREATE TABLE {name} ({columns});"


@pytest.mark.parametrize("manner", MANNERS)
def test_types_of_postgresql(postgresql, manner):
    sql = """
    CREATE EXTENSION hstore; CREATE EXTENSION citext; CREATE EXTENSION ltree; CREATE SCHEMA "a b";
    CREATE TYPE "a b"."Mood" AS ENUM ('it''s', 'b,c'); CREATE TYPE pair AS (a int, b text[], c "a b"."Mood");
    CREATE DOMAIN zip AS varchar(5) CHECK (VALUE ~ '^[0-9]{5}$'); CREATE DOMAIN east AS zip CHECK (VALUE < '5');
    CREATE DOMAIN yr AS int CHECK (VALUE BETWEEN 1901 AND 2155); CREATE TYPE span AS RANGE (subtype = float8);
    """
    types = """smallint; int; bigint; numeric; numeric(3,2); numeric(2,2); numeric(2,-3); numeric(2,4); real;
    float8; money;
    bool; char(1); varchar(2); text; "char"; name; bytea; date; time(0); timetz; timestamp(3); timestamptz; interval;
    uuid; json; jsonb; xml; inet; cidr; macaddr; macaddr8; bit(3); varbit(4); tsvector; tsquery; point; line; lseg;
    box; path; polygon; circle; int4range; tstzrange; daterange; nummultirange; span; int[]; varchar(2)[]; jsonb[];
    "a b"."Mood"; "a b"."Mood"[]; pair; pair[]; zip; zip; zip; east; yr; yr[]; hstore; citext; ltree; oid; pg_lsn"""
    assert filled(postgresql, sql + table_of("t", types), manner) == {"t": 8}


@pytest.mark.parametrize("manner", MANNERS)
def test_types_of_mysql(any_mysql, manner):
    types = """tinyint; tinyint(1); tinyint unsigned; smallint; mediumint; int unsigned; bigint; decimal(3,2);
    decimal(2);
    float; float(4,2); double; bit(1); bit(9); char(1); varchar(2); varchar(30) CHARSET ascii; tinytext;
    longtext; binary(4);
    varbinary(3); tinyblob; blob; date; time; datetime(6); timestamp; year; json; enum('it''s','b,c','d\\\\e');
    set('a','b'); point; polygon; geometry; multipolygon; linestring; geometrycollection"""
    types += "; uuid; inet6" if any_mysql.kind == "mariadb" else "; vector(2)"
    assert filled(any_mysql, table_of("t", types), manner) == {"t": 8}


def test_types_of_sqlite(sqlite):
    sql = table_of("t", "INTEGER; VARCHAR(3); NUMERIC(4, 2); BOOLEAN; DATETIME; JSON; BLOB; ")
    sql += "CREATE TABLE s (a INT, b REAL, c BLOB, d TEXT, e ANY, PRIMARY KEY (c, d)) STRICT, WITHOUT ROWID;"
    assert filled(sqlite, sql) == {"t": 8, "s": 8}
    assert sqlite.rows("SELECT typeof(c0), c4, json_type(c5), typeof(c6) FROM t")[0] == (
        "integer", "2024-02-21 12:00:51", "object", "blob"
    )  # fmt: skip


PEOPLE = """
CREATE TABLE teams (id int PRIMARY KEY);
CREATE TABLE people (id int PRIMARY KEY, email varchar(60) UNIQUE, city varchar(40), code int, other_id int,
  team_id int, FOREIGN KEY (team_id) REFERENCES teams (id));
"""
FACTS = """
SELECT count(*) - count(city), count(city) - count(DISTINCT city), max(length(city)), count(*) - count(team_id),
  (SELECT count(*) FROM people WHERE other_id NOT IN (SELECT id FROM teams)) FROM people"""


def test_awkward_rows_have_nulls_repeats_long_text_and_ids_with_no_parent(any_database):
    assert filled(any_database, PEOPLE) == {"teams": 8, "people": 8}
    assert any_database.rows(FACTS) == [(2, 1, 40, 2, 6)]


def test_tame_rows_have_none_of_those(any_database):
    assert filled(any_database, PEOPLE, "tame") == {"teams": 8, "people": 8}
    assert any_database.rows(FACTS) == [(0, 0, 3, 0, 0)]


def test_sparse_rows_have_null_or_the_default(postgresql):
    filled(postgresql, "CREATE TABLE t (id serial, note text, state text NOT NULL DEFAULT 'new')", "sparse")
    assert postgresql.rows("SELECT count(DISTINCT id), note, state FROM t GROUP BY 2, 3") == [(8, None, "new")]


def test_a_logical_key_binds_even_awkward_rows(sqlite):
    filled(sqlite, PEOPLE, keys=[ForeignKey("", TableName("people"), ("other_id",), TableName("teams"), ())])
    assert sqlite.rows(FACTS)[0][-1] == 0


CHECKS = """
CREATE TABLE t (
  id int PRIMARY KEY CHECK (id > 1000), state varchar(9) NOT NULL, stars int NOT NULL CHECK (stars BETWEEN 1 AND 5),
  share decimal(3,2) NOT NULL CHECK (share > 0 AND share < 1), code varchar(9) NOT NULL UNIQUE CHECK (code LIKE 'AB-%'),
  pin varchar(20) NOT NULL CHECK (length(pin) = 12), begins date NOT NULL, ends date NOT NULL, low int NOT NULL,
  high int NOT NULL, a int, b int, paid date, total int GENERATED ALWAYS AS (low + high) STORED,
  CHECK (state IN ('new', 'paid')), CHECK (begins < ends), CHECK (low < high), CHECK ((a IS NULL) <> (b IS NULL)),
  CHECK ((state = 'paid') = (paid IS NOT NULL)), CHECK (begins > '2030-06-01'), UNIQUE (state, stars)
);"""


def test_checks_are_met_from_their_own_literals(any_database):
    assert filled(any_database, CHECKS) == {"t": 8}


def test_the_same_schema_gets_the_same_rows(postgresql, postgresql_instance):
    twin = postgresql_instance.new_database()
    assert filled(postgresql, CHECKS) == filled(twin, CHECKS)
    assert postgresql.rows("TABLE t") == twin.rows("TABLE t")


@pytest.mark.parametrize("manner", MANNERS)
def test_cycles_self_references_and_keys_that_share_a_column(any_database, manner):
    keys = {
        "store": ["(manager) REFERENCES staff (id)"],
        "staff": ["(store) REFERENCES store (id)", "(boss) REFERENCES staff (id)", "(root) REFERENCES staff (id)"],
        "item": ["(store, seller) REFERENCES staff (store, id)", "(store, shelf) REFERENCES shelf (store, number)"],
        "shelf": ["(store) REFERENCES store (id)"],
    }
    columns = {
        "store": "id int PRIMARY KEY, manager int NOT NULL UNIQUE",
        "staff": "id int PRIMARY KEY, store int NOT NULL, boss int, root int NOT NULL, UNIQUE (store, id)",
        "shelf": "store int, number varchar(5), PRIMARY KEY (store, number)",
        "item": "store int NOT NULL, seller int NOT NULL, shelf varchar(5)",
    }
    if any_database.kind == "sqlite":
        sql = "".join(f"CREATE TABLE {t} ({', FOREIGN KEY '.join([columns[t], *keys[t]])});" for t in columns)
    else:
        sql = "".join(f"CREATE TABLE {table} ({own});" for table, own in columns.items())
        sql += "".join(f"ALTER TABLE {table} ADD FOREIGN KEY {key};" for table in keys for key in keys[table])
    assert filled(any_database, sql, manner) == dict.fromkeys(columns, 8)
    assert any_database.rows("SELECT count(boss) FROM staff") == [({"awkward": 5, "tame": 7}[manner],)]
    assert gate_db("verify", "--url", any_database.url)["checked"]["foreign keys"] == 7


def test_partitions_identities_and_exclusions(postgresql):
    sql = """
    CREATE TABLE "Who%s" ("I d" int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
      mail text NOT NULL CHECK (mail ~* '^[a-z0-9.]+@[a-z]+\\.(com|org)$'));
    CREATE UNIQUE INDEX ON "Who%s" (lower(mail));
    CREATE TABLE log (id serial, at date, zone text, who int NOT NULL REFERENCES "Who%s", PRIMARY KEY (id, at, zone))
      PARTITION BY RANGE (at);
    CREATE TABLE old PARTITION OF log FOR VALUES FROM ('2001-01-01') TO ('2001-01-08');
    CREATE TABLE new PARTITION OF log FOR VALUES FROM ('2031-01-01') TO (MAXVALUE) PARTITION BY LIST (zone);
    CREATE TABLE eu PARTITION OF new FOR VALUES IN ('eu'); CREATE TABLE rest PARTITION OF new DEFAULT;
    CREATE TABLE note (id int, at date, zone text, FOREIGN KEY (id, at, zone) REFERENCES log MATCH FULL);
    CREATE TABLE hashed (id uuid PRIMARY KEY) PARTITION BY HASH (id);
    CREATE TABLE h0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE bookings (during tsrange NOT NULL, EXCLUDE USING gist (during WITH &&));
    CREATE TABLE bare (id int) PARTITION BY LIST (id);
    """
    rows = filled(postgresql, sql)
    assert rows.pop("bare") == "it has no partition that takes a row"
    assert rows.pop("hashed") == rows.pop("h0") > 3
    assert rows == {"Who%s": 8, "old": 8, "eu": 8, "rest": 8, "new": 16, "log": 24, "note": 8, "bookings": 8}
    assert postgresql.rows("""SELECT nextval('"Who%s_I d_seq"'), nextval('log_id_seq') > max(id) FROM log""") == [
        (9, True)
    ]


def test_a_partition_of_mysql_takes_rows(any_mysql):
    sql = "CREATE TABLE t (at date NOT NULL) PARTITION BY RANGE (year(at)) (PARTITION a VALUES LESS THAN (2005))"
    assert filled(any_mysql, sql) == {"t": 8}


@pytest.mark.parametrize(("manner", "rows"), [("awkward", 10), ("tame", 2)])
def test_seeded_rows_stay(any_database, manner, rows):
    sql = PEOPLE + "INSERT INTO teams VALUES (1), (3);"
    assert filled(any_database, sql, manner) == {"teams": rows, "people": 8}


def test_a_table_that_takes_no_row_says_why_and_so_does_its_child(sqlite):
    sql = """
    CREATE TABLE locked (id int PRIMARY KEY, x int NOT NULL, CONSTRAINT never CHECK (x * x = 1369));
    CREATE TABLE child (id int NOT NULL REFERENCES locked); CREATE TABLE free (id int REFERENCES locked);
    CREATE TABLE single (id int PRIMARY KEY CHECK (id = 1)); CREATE TABLE alembic_version (version_num text);
    """
    assert filled(sqlite, sql + "INSERT INTO alembic_version VALUES ('a')") == {
        "locked": "CHECK constraint failed: never",
        "child": "its parent `main.locked` has no rows",
        "free": 8,
        "single": 1,
    }


@pytest.mark.parametrize(
    "pattern",
    [r"^[A-Z]{2}\d{3,5}$", r"^#[0-9a-f]{6}$", r"^[a-z0-9]+(-[a-z0-9]+)*$", r"^(?:v|V)\d+\.\d+$", r"^[^@\s]+@\S+$"],
)
def test_text_is_made_for_a_pattern(pattern):
    texts = {matching(pattern, n) for n in range(8)}
    assert len(texts) == 8 and all(re.match(pattern, text) for text in texts)

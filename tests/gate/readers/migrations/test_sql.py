import random

import pytest

from gate.readers.migrations import every_history
from gate.readers.migrations.sql import read_sql
from policies.model.source import UNKNOWN, Location, Text
from tests.gate.readers.migrations.support import brief
from tests.support import reading_of

_FIELDS = (
    *("verb", "name", "new_name", "parent", "type", "default", "where", "using", "value", "options", "on_delete"),
    *("is_not_valid", "is_concurrent", "is_tolerant", "is_conditional"),
)
_CASES = {
    "postgresql": {
        'ALTER TABLE ONLY Shop."Orders" ADD Note text NOT NULL DEFAULT \'a;b\'::text, DROP IF EXISTS "Old" CASCADE': [
            "add_column shop.Orders(note) type=TEXT default='a;b'::text options=ONLY",
            "drop_column shop.Orders(Old) options=ONLY,CASCADE is_tolerant",
        ],
        "alter table t add constraint k foreign key (a) references p on delete set null not valid": [
            "add_foreign_key t(a) name=k parent=p on_delete=SET NULL is_not_valid"
        ],
        "ALTER TABLE t ADD key varchar(9), ADD CONSTRAINT u UNIQUE USING INDEX i, VALIDATE CONSTRAINT k": [
            "add_column t(key) type=VARCHAR(9)",
            "add_unique t name=u using=i",
            "validate_constraint t name=k",
        ],
        "ALTER TABLE t ALTER a TYPE numeric(8, 2) USING a::numeric": [
            "alter_type t(a) type=NUMERIC(8, 2) using=a::numeric"
        ],
        "ALTER TABLE t ADD n bigserial, DISABLE TRIGGER ALL, FROBNICATE": [
            "add_column t(n) type=BIGSERIAL default=?",
            "other t verb=DISABLE TRIGGER",
            "unknown t verb=ALTER TABLE",
        ],
        "CREATE UNIQUE INDEX CONCURRENTLY IF NOT EXISTS i ON t USING gin (a DESC, lower(b)) INCLUDE (c) WHERE a > 0": [
            "create_index t(a, ) name=i where=a > 0 is_concurrent is_tolerant"
        ],
        "/* a /* nested; */ comment */ DROP INDEX CONCURRENTLY s.i; -- DROP TABLE t": [
            "drop_index name=i is_concurrent"
        ],
        "WITH gone AS (DELETE FROM a WHERE x RETURNING *), k (n) AS (SELECT 1) INSERT INTO b (x) SELECT x FROM gone": [
            "delete a where=x",
            "insert b(x)",
        ],
        "UPDATE t SET a = b IS DISTINCT FROM c, (d, e) = (1, 2) WHERE a IS NULL": ["update t(a, d, e) where=a IS NULL"],
        "UPDATE t AS x SET a = p.a FROM p, q WHERE p.id = x.id": ["update t(a) where=?"],
        "DELETE FROM t a USING t b WHERE a.id > b.id": ["delete t where=?"],
        "INSERT INTO t (a) VALUES (1) ON CONFLICT (a) DO UPDATE SET b = 1": ["insert t(a)", "update t(b) where=?"],
        "CREATE TABLE u AS SELECT * FROM t": ["create_table u(?)", "insert u(?)"],
        "CREATE FUNCTION f() RETURNS void AS $x$ BEGIN DROP TABLE t; END $x$ LANGUAGE plpgsql": [
            "other verb=CREATE FUNCTION name=f"
        ],
        "DO $$ DECLARE n int := 0; BEGIN SELECT 1 INTO n; IF n > 0 THEN DROP TABLE a; END IF; DROP TABLE b; END $$": [
            "drop_table a options=DO is_conditional",
            "drop_table b options=DO",
        ],
        "DO $$ BEGIN DROP TABLE a; EXCEPTION WHEN others THEN NULL; END $$": ["drop_table a options=DO is_conditional"],
        "DO $$ BEGIN FOR r IN SELECT 1 LOOP EXECUTE format('TRUNCATE %I', r); END LOOP; EXECUTE q; END $$": [
            "truncate ? options=DO is_conditional",
            "unknown verb=? options=DO",
        ],
        "ALTER TYPE mood ADD VALUE IF NOT EXISTS 'Sad'": [
            "other verb=ALTER TYPE ADD VALUE name=mood value=Sad is_tolerant"
        ],
        "SET LOCAL lock_timeout TO '2s'; RESET lock_timeout; SELECT set_config('lock_timeout', '0', false)": [
            "set name=lock_timeout value=2s options=LOCAL",
            "set name=lock_timeout value=default",
            "set name=lock_timeout value=0",
        ],
        "SELECT count(*) FROM t; SELECT setval('s', 1); SELECT s.backfill()": [
            "other verb=SETVAL",
            "unknown verb=BACKFILL",
        ],
        "VACUUM (FULL) t; LOCK TABLE a; COMMIT": ["other t verb=VACUUM FULL", "other a verb=LOCK", "commit"],
        "DROP SCHEMA s CASCADE": ["unknown verb=DROP SCHEMA name=s options=CASCADE"],
        "CALL p(); DROP TABLE 'never closed; DROP TABLE t": ["unknown verb=CALL", "unknown verb=DROP"],
    },
    "mysql": {
        "ALTER TABLE `Orders` CHANGE a B int unsigned NOT NULL DEFAULT 0 AFTER c, ALGORITHM = COPY": [
            "alter_type Orders(a) type=INT UNSIGNED options=ALGORITHM=COPY",
            "set_not_null Orders(a) type=INT UNSIGNED options=ALGORITHM=COPY",
            "set_default Orders(a) type=INT UNSIGNED default=0 options=ALGORITHM=COPY",
            "rename_column Orders(a) new_name=B options=ALGORITHM=COPY",
        ],
        "ALTER TABLE t ADD UNIQUE KEY u (a(10)), ADD INDEX (b), DROP FOREIGN KEY k, DROP KEY i": [
            "add_unique t(a) name=u",
            "create_index t(b)",
            "drop_constraint t name=k type=foreignkey",
            "drop_index t name=i",
        ],
        "UPDATE a JOIN b x ON a.id = x.id SET x.n = 'it\\'s; so' # why": ["update b(n) where=?"],
        "DELETE x FROM a LEFT JOIN b AS x USING (id)": ["delete b where=?"],
        "/*!40014 SET @old = @@FOREIGN_KEY_CHECKS, @@session.FOREIGN_KEY_CHECKS = 0 */": [
            "other verb=SET",
            "set name=foreign_key_checks value=0",
        ],
        "DELIMITER $$\nCREATE PROCEDURE p() BEGIN IF x THEN DROP TABLE a; END IF; END$$\n"
        "DELIMITER ;\nRENAME TABLE a TO b": [
            "other verb=CREATE PROCEDURE name=p",
            "rename_table a new_name=b",
        ],
    },
    "sqlite": {
        "PRAGMA foreign_keys = OFF; PRAGMA foreign_key_check": [
            "set name=foreign_keys value=off",
            "other verb=PRAGMA name=foreign_key_check",
        ],
        "CREATE TRIGGER g AFTER INSERT ON t BEGIN DELETE FROM a; END; ALTER TABLE [my t] RENAME a TO b": [
            "other t verb=CREATE TRIGGER name=g",
            "rename_column my t(a) new_name=b",
        ],
        "INSERT OR REPLACE INTO t VALUES (1)": ["insert t(?)", "delete t verb=REPLACE where=?"],
    },
    None: {
        "DROP TABLE `Orders`, Items": ["drop_table Orders", "drop_table Items"],
        "ALTER TABLE Orders ADD key varchar(9), ADD KEY i (a)": [
            "add_column orders(key) type=VARCHAR(9)",
            "create_index orders(a) name=i",
        ],
        f"ALTER TABLE t ADD {UNKNOWN}": ["unknown t verb=ALTER TABLE"],
        f"ALTER TABLE t ADD a int NOT NULL {UNKNOWN}": ["add_column t(a) type=INT default=?"],
    },
}


def read(sql, dialect):
    return read_sql(Text(sql, Location("up.sql")), dialect)


@pytest.mark.parametrize(("dialect", "sql"), [(dialect, sql) for dialect, cases in _CASES.items() for sql in cases])
def test_statements(dialect, sql):
    assert brief(read(sql, dialect), *_FIELDS) == _CASES[dialect][sql]


def test_mangled_statements_never_crash_or_hang():
    chance = random.Random(1)
    samples = [sql.replace("(", " ( ").split(" ") for cases in _CASES.values() for sql in cases]
    for _ in range(3000):
        words = chance.choice(samples)[: chance.randint(1, 30)]
        words[chance.randrange(len(words))] = chance.choice(["", *chance.choice(samples)])
        assert all(one.sql for one in read(" ".join(words), chance.choice(list(_CASES))))


_INDEX = "CREATE INDEX CONCURRENTLY i ON t (a);\n"


@pytest.mark.parametrize(
    ("path", "text", "tool", "is_outside"),
    [
        ("db/migration/V1__index.sql", _INDEX, "flyway", True),
        ("migrations/1_index.up.sql", _INDEX, "golang-migrate", True),
        ("migrations/1_index.up.sql", _INDEX + "SELECT 1;", "golang-migrate", False),
        ("prisma/migrations/1_index/migration.sql", _INDEX, "prisma", True),
        ("migrations/1_index/up.sql", _INDEX, "diesel", False),
        ("migrations/1_index.sql", f"-- +goose Up\n{_INDEX}-- +goose Down\nDROP TABLE t;", "goose", False),
        ("migrations/1_index.sql", f"-- +goose NO TRANSACTION\n-- +goose Up\n{_INDEX}", "goose", True),
        ("db/migrations/1_index.sql", f"-- migrate:up transaction:false\n{_INDEX}-- migrate:down\n", "dbmate", True),
        ("migrations/1_index.sql", _INDEX, "sql", True),
        ("migrations/1_index.sql", f"BEGIN;\n{_INDEX}", "sql", False),
    ],
)
def test_each_tools_files_and_transactions(path, text, tool, is_outside):
    [history] = every_history(reading_of({path: text}))
    [revision] = history.revisions.values()
    *_, index = revision.operations
    assert (history.tool, history.dialect) == (tool, "postgresql")
    assert (index.kind, index.in_autocommit, index.at.line) == (
        "create_index",
        is_outside,
        text.split("\n").index(_INDEX[:-1]) + 1,
    )


def test_files_are_ordered_by_their_numbers_and_others_left_out():
    names = ("V10__c.sql", "V1_1__b.sql", "V1__a.sql", "U1__a.sql", "2_x.down.sql", "notes.sql")
    [history] = every_history(reading_of({f"db/migration/{name}": "" for name in names} | {"queries/1.sql": ""}))
    assert [(one.id, one.has_downgrade) for one in history.pending_at(())] == [
        ("V1__a.sql", True),
        ("V1_1__b.sql", False),
        ("V10__c.sql", False),
    ]


def test_a_named_folder_is_read_wherever_it_is_and_a_foreign_database_is_skipped():
    [history] = every_history(reading_of({"gate.yaml": "database: {folder: schema}", "schema/orders.sql": ""}))
    assert list(history.revisions) == ["orders.sql"]
    reading = reading_of({"clickhouse/migrations/1.sql": ""})
    assert (every_history(reading), [gap.what for gap in reading.skipped]) == ([], ["clickhouse/migrations"])

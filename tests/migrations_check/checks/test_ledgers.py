from tests.migrations_check.checks.test_structure import verified

HEALTHY = """
CREATE TABLE orders (id int);
CREATE TABLE schema_migrations (version bigint, dirty boolean);
CREATE TABLE flyway_schema_history (script text, success boolean);
CREATE TABLE _sqlx_migrations (version bigint, success boolean);
CREATE TABLE _prisma_migrations (migration_name text, finished_at date, rolled_back_at date);
INSERT INTO schema_migrations VALUES (6, false);
INSERT INTO flyway_schema_history VALUES ('V1__a.sql', true);
INSERT INTO _sqlx_migrations VALUES (1, true);
INSERT INTO _prisma_migrations VALUES ('1_a', NULL, '2020-01-01'), ('1_a', '2020-01-02', NULL)"""
FAILURES = """
UPDATE schema_migrations SET version = 7, dirty = true;
INSERT INTO flyway_schema_history VALUES ('V2__b.sql', false);
INSERT INTO _sqlx_migrations VALUES (2, false);
INSERT INTO _prisma_migrations VALUES ('2_b', NULL, NULL)"""


def test_each_tools_record_of_a_failure(any_database):
    assert verified(any_database.run(HEALTHY))["exit"] == 0
    findings = verified(any_database.run(FAILURES))["findings"]
    assert sorted(one["message"].split("`")[3] for one in findings) == ["2", "2_b", "7", "V2__b.sql"]


def test_the_table_of_that_name_in_rails_records_no_failures(sqlite):
    assert verified(sqlite.run("CREATE TABLE schema_migrations (version text); CREATE TABLE t (id int)"))["exit"] == 0

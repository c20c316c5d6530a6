from policies.model.database.orphans import BrokenKey
from tests.databases import PASSWORD
from tests.migrations_check.orphans.support import counts, listing, orphans_of, outcome_of, plant, seen

PAIR = "CREATE TABLE p (id {0} PRIMARY KEY); CREATE TABLE c (k {0}, FOREIGN KEY (k) REFERENCES p (id));"


def test_the_collation_decides_what_is_equal(any_mysql):
    script = PAIR.format("varchar(9) COLLATE utf8mb4_general_ci") + "INSERT INTO p VALUES ('a');"
    any_mysql.run(script + "INSERT INTO c VALUES ('A'), ('á'), ('a ')")
    assert counts(plant(any_mysql, "INSERT INTO c VALUES ('b'), ('B')")) == {"c.k": 2}


def test_a_logical_key_across_collations_takes_the_parents(any_mysql):
    any_mysql.run("""
        CREATE TABLE blind (id varchar(9) COLLATE utf8mb4_unicode_ci PRIMARY KEY); INSERT INTO blind VALUES ('é');
        CREATE TABLE exact (id varchar(9) COLLATE latin1_bin PRIMARY KEY); INSERT INTO exact VALUES ('é');
        CREATE TABLE c (a varchar(9), b varchar(9)) COLLATE utf8mb4_general_ci;
        INSERT INTO c VALUES ('é', 'é'), ('É', 'É');""")
    assert counts(any_mysql, listing(("c", "A", "blind", "ID"), ("c", "b", "exact", ""))) == {"c.a": 0, "c.b": 1}


def test_a_zero_date_is_a_parent_like_any_other(any_mysql):
    rows = "INSERT INTO p VALUES ('0000-00-00'); INSERT INTO c VALUES ('0000-00-00'), ('2020-01-01');"
    assert counts(plant(any_mysql, "SET sql_mode = '';" + PAIR.format("date") + rows)) == {"c.k": 1}


def test_binary_and_unsigned_keys(any_mysql):
    script = """
        CREATE TABLE p (a binary(2), b bigint unsigned, PRIMARY KEY (a, b));
        CREATE TABLE c (a binary(2), b bigint unsigned, FOREIGN KEY (a, b) REFERENCES p (a, b));
        INSERT INTO p VALUES (0xff00, 18446744073709551615);
        INSERT INTO c VALUES (0xff00, 18446744073709551615), (0xff00, 18446744073709551614);"""
    assert orphans_of(plant(any_mysql, script))["c.a,b"].missing == ((b"\xff\0", 2**64 - 2),)


def test_match_full_holds_as_declared_though_mysql_does_not_enforce_it(mysql):
    mysql.run("""
        CREATE TABLE p (a int, b int, PRIMARY KEY (a, b));
        CREATE TABLE c (a int, b int, FOREIGN KEY (a, b) REFERENCES p (a, b) MATCH FULL);
        INSERT INTO c VALUES (9, NULL), (NULL, NULL);""")
    assert counts(mysql) == {"c.a,b": 1}


def test_a_parent_that_is_not_unique(any_mysql):
    allow = "SET restrict_fk_on_non_standard_key = OFF;" * (any_mysql.kind == "mysql")
    script = """
        CREATE TABLE p (id int, KEY (id)); CREATE TABLE c (k int, FOREIGN KEY (k) REFERENCES p (id));
        INSERT INTO p VALUES (1), (1), (NULL); INSERT INTO c VALUES (1), (1), (2);"""
    assert counts(plant(any_mysql, allow + script)) == {"c.k": 1}
    assert seen(outcome_of(any_mysql), BrokenKey) == []


def test_a_dropped_parent_is_one_observation_with_rows_or_without(any_mysql):
    plant(any_mysql, PAIR.format("int") + "INSERT INTO c VALUES (1), (NULL); DROP TABLE p;")
    (found,) = outcome_of(any_mysql).observed
    assert (found.rows, found.is_parent_gone, any_mysql.rows(found.query)) == (1, True, [(1,)])
    outcome = outcome_of(any_mysql.run("DELETE FROM c"))
    assert [one.flaw for one in seen(outcome, BrokenKey)] == ["no_table"]


def test_a_parent_in_another_database_is_read_and_one_out_of_sight_is_not_called_dropped(any_mysql):
    other, user = any_mysql.new_database(), any_mysql.name
    other.run("CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1)")
    script = f"""
        CREATE TABLE c (k int, FOREIGN KEY (k) REFERENCES {other.name}.p (id)); INSERT INTO c VALUES (1), (2);
        CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; GRANT SELECT ON {any_mysql.name}.* TO {user};"""
    assert counts(plant(any_mysql, script)) == {"c.k": 1}
    outcome = outcome_of(any_mysql, user=user)
    assert (outcome.observed, [gap.is_needed for gap in outcome.gaps]) == ([], [True])


def test_a_logical_key_into_another_database(any_mysql):
    other = any_mysql.new_database().run("CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1)")
    any_mysql.run("CREATE TABLE c (k int) ENGINE = MyISAM; INSERT INTO c VALUES (1), (2)")
    assert counts(any_mysql, listing(("c", "k", f"{other.name}.p", ""))) == {"c.k": 1}

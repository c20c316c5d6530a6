from collections import Counter
from itertools import product

import pytest

from policies.model.database.orphans import BrokenKey
from tests.migrations_check.orphans.support import counts, outcome_of, seen

TYPES = ["INTEGER", "INT", "TEXT", "REAL", "NUMERIC", "BLOB", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"]
PARENTS = ["1", "'2'", "3.0", "'04'", "'a'", "x'62'", "5.5", "9007199254740993"]
CHILDREN = [*PARENTS, "'1'", "2", "3", "'3.0'", "4", "'A'", "'a '", "'b'", "'5.5'", "' 1'", "9007199254740992", "NULL"]


@pytest.mark.parametrize("form", ["(id {} PRIMARY KEY)", "(id {} PRIMARY KEY) WITHOUT ROWID", "(id {} UNIQUE)"])
def test_every_pair_of_affinities_counts_what_sqlite_itself_counts(sqlite, form):
    script = ["BEGIN"]
    for n, (theirs, ours) in enumerate(product(TYPES, TYPES)):
        is_rowid = theirs == "INTEGER" and form.endswith("KEY)")
        script += [f"CREATE TABLE p{n} {form.format(theirs)}", f"CREATE TABLE c{n} (k {ours} REFERENCES p{n} (id))"]
        script += [f"INSERT INTO p{n} VALUES ({value})" for value in (PARENTS[:4] if is_rowid else PARENTS)]
        script += [f"INSERT INTO c{n} VALUES ({value})" for value in CHILDREN]
        script += [f"CREATE INDEX i{n} ON c{n} (k)"] * (n % 3 == 0)
    sqlite.run(";".join([*script, "COMMIT"]))
    assert counts(sqlite) == Counter(f"{row[0]}.k" for row in sqlite.rows("PRAGMA foreign_key_check"))


def test_implicit_parent_columns_are_the_primary_key_in_its_order_and_collation(sqlite):
    sqlite.run("""
        CREATE TABLE p (a text, b int, PRIMARY KEY (b, a COLLATE NOCASE)) WITHOUT ROWID;
        CREATE UNIQUE INDEX exact ON p (b, a);
        CREATE TABLE c (x int, y text, PRIMARY KEY (x, y), FOREIGN KEY (x, y) REFERENCES p) WITHOUT ROWID;
        INSERT INTO p VALUES ('a', 1); INSERT INTO c VALUES (1, 'A'), (2, 'a');""")
    assert counts(sqlite) == {"c.x,y": len(sqlite.rows("PRAGMA foreign_key_check"))} == {"c.x,y": 1}


def test_names_match_in_any_case(sqlite):
    sqlite.run("""
        CREATE TABLE Parents (Id int PRIMARY KEY); CREATE TABLE c (Key int, FOREIGN KEY (KEY) REFERENCES PARENTS (ID));
        INSERT INTO parents VALUES (1); INSERT INTO c VALUES (1), (2);""")
    assert [one.rows for one in outcome_of(sqlite).observed] == [1]


@pytest.mark.parametrize(
    ("parent", "target", "flaw", "rows"),
    [
        ("TABLE p (id int)", "(id)", "not_unique", [1]),
        ("TABLE p (id int); CREATE UNIQUE INDEX i ON p (id) WHERE id > 0", "(id)", "not_unique", [1]),
        ("TABLE p (id int, b int, PRIMARY KEY (id, b))", "(id)", "not_unique", [1]),
        ("TABLE p (id text); CREATE UNIQUE INDEX i ON p (id COLLATE NOCASE)", "(id)", "not_unique", [1]),
        ("TABLE p (id text, PRIMARY KEY (id COLLATE NOCASE))", "(id)", "not_unique", [1]),
        ("VIEW p AS SELECT 5 AS id", "(id)", "not_unique", [1]),
        ("TABLE p (id int)", "(rowid)", "no_column", []),
        ("TABLE p (id int)", "", "no_primary_key", []),
        ("TABLE p (id int, b int, PRIMARY KEY (id, b))", "", "other_width", []),
    ],
)
def test_a_mismatch_is_named_and_hides_no_other_key(sqlite, parent, target, flaw, rows):
    sqlite.run(f"""
        CREATE {parent}; CREATE TABLE q (id integer PRIMARY KEY);
        CREATE TABLE c (k int REFERENCES p {target}, j int REFERENCES q); INSERT INTO c VALUES (1, 1), (NULL, 1);""")
    with pytest.raises(Exception, match="foreign key mismatch"):
        sqlite.rows("PRAGMA foreign_key_check")
    outcome = outcome_of(sqlite)
    assert [one.flaw for one in seen(outcome, BrokenKey)] == [flaw]
    assert (sorted(one.rows for one in seen(outcome)), outcome.gaps) == ([*rows, 2], [])


def test_a_key_left_pointing_at_the_old_table_of_a_rebuild(sqlite):
    sqlite.run("""
        CREATE TABLE p (id integer PRIMARY KEY); CREATE TABLE c (k int REFERENCES p);
        INSERT INTO p VALUES (1); INSERT INTO c VALUES (1), (NULL);
        ALTER TABLE p RENAME TO p_old; CREATE TABLE p AS SELECT * FROM p_old; DROP TABLE p_old;""")
    (found,) = outcome_of(sqlite).observed
    assert (found.rows, found.key.parent.name, found.is_parent_gone) == (1, "p_old", True)


def test_a_missing_value_that_is_not_utf_8(sqlite):
    sqlite.run("CREATE TABLE p (id text PRIMARY KEY); CREATE TABLE c (k text REFERENCES p)")
    assert [one.rows for one in outcome_of(sqlite.run("INSERT INTO c VALUES (CAST(x'ff' AS text))")).observed] == [1]

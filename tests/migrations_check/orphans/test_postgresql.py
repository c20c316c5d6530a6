import time
from contextlib import closing

import pytest

from migrations_check.orphans import comparing, counting
from policies.model.database.orphans import UnvalidatedKey
from tests.databases import PASSWORD
from tests.migrations_check.orphans.support import counts, listing, orphans_of, outcome_of, plant, seen

TYPES = """
CREATE SCHEMA "Ext"; CREATE EXTENSION citext SCHEMA "Ext";
CREATE DOMAIN mail AS "Ext".citext; CREATE DOMAIN work_mail AS mail; CREATE DOMAIN number AS int CHECK (VALUE > 0);
CREATE TYPE mood AS ENUM ('glad', 'sad'); CREATE TYPE pair AS (a int, b int);
CREATE COLLATION "Ext".blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
"""
# The parent's type and value, the child's type, a value that the constraint accepts, and one that it refuses.
PAIRS = [
    ("char(4)", "'ab'", "text", "'ab  '", "'abc'"),
    ("char(4)", "'ab'", "varchar(9)", "'ab '", "'ab  c'"),
    ("text", "'ab'", "char(4)", "'ab'", "'b'"),
    ("varchar(4)", "'ab '", "text", "'ab '", "'ab'"),
    ("varchar(4)", "'ab'", "char(4)", "'ab'", "'b'"),
    ('"Ext".citext', "'Ann'", '"Ext".citext', "'ANN'", "'Bo'"),
    ("text", "'Ann'", '"Ext".citext', "'Ann'", "'ANN'"),
    ("work_mail", "'Ann'", "mail", "'ANN'", "'Bo'"),
    ("number", "1", "bigint", "1", "-5000000000"),
    ("smallint", "1", "bigint", "1", "5000000000"),
    ("numeric", "1.00", "int", "1", "2"),
    ("float8", "0.5", "float4", "0.5", "0.1"),
    ("timestamp", "'2020-01-01'", "date", "'2020-01-01'", "'infinity'"),
    ("mood", "'glad'", "mood", "'glad'", "'sad'"),
    ("int[]", "'{1,2}'", "int[]", "'{1,2}'", "'{2,1}'"),
    ("pair", "'(1,2)'", "pair", "'(1,2)'", "'(2,1)'"),
    ("int4range", "'[1,9)'", "int4range", "'[1,8]'", "'[2,3)'"),
    ("inet", "'10.0.0.0/8'", "cidr", "'10.0.0.0/8'", "'11.0.0.0/8'"),
    ("bytea", "'\\x00ff'", "bytea", "'\\x00ff'", "'\\x00'"),
    ('text COLLATE "C"', "'a'", 'text COLLATE "POSIX"', "'a'", "'A'"),
    ('text COLLATE "Ext".blind', "'a'", 'text COLLATE "Ext".blind', "'A'", "'b'"),
    ('text COLLATE "Ext".blind', "'a'", 'text COLLATE "C"', "'A'", "'b'"),
    ("text", "'a'", 'text COLLATE "Ext".blind', "'a'", "'A'"),
]


@pytest.fixture(params=["plain", "one scan"])
def each_form(request, monkeypatch):
    if request.param == "one scan":
        monkeypatch.setattr(counting, "LARGE", 0)


def is_18(db):
    return db.rows("SELECT current_setting('server_version_num')::int >= 180000")[0][0]


@pytest.mark.parametrize("is_constraint", [True, False])
def test_values_are_compared_as_the_constraint_compares_them(postgresql, is_constraint):
    postgresql.run(TYPES)
    pairs = PAIRS[:-2] if is_18(postgresql) else PAIRS  # it refuses to mix a nondeterministic collation with another
    for n, (theirs, parent, ours, good, bad) in enumerate(pairs):
        postgresql.run(f"""
            CREATE TABLE p{n} (id {theirs} PRIMARY KEY); INSERT INTO p{n} VALUES ({parent});
            CREATE TABLE c{n} (k {ours} CONSTRAINT fk REFERENCES p{n}); INSERT INTO c{n} VALUES ({good}), ({good});""")
        with pytest.raises(Exception, match="violates foreign key"):
            postgresql.run(f"INSERT INTO c{n} VALUES ({bad})")
        drop = "" if is_constraint else f"ALTER TABLE c{n} DROP CONSTRAINT fk"
        plant(postgresql, f"INSERT INTO c{n} VALUES ({bad}), (NULL); {drop}")
    expected = listing(*((f"c{n}", "k", f"p{n}", "") for n in range(len(pairs))))
    assert counts(postgresql, expected) == {f"c{n}.k": 1 for n in range(len(pairs))}


def test_a_logical_key_from_text_to_a_uuid(postgresql):
    postgresql.run("""
        CREATE TABLE p (id uuid PRIMARY KEY); INSERT INTO p VALUES (md5('a')::uuid);
        CREATE TABLE c (k text); INSERT INTO c VALUES (upper(md5('a')::uuid::text)), ('no uuid');""")
    assert orphans_of(postgresql, listing(("c", "k", "p", "")))["c.k"].missing == (("no uuid",),)


@pytest.mark.parametrize(("match", "rows"), [("SIMPLE", 0), ("FULL", 2)])
def test_match_full_refuses_a_key_that_is_partly_null(postgresql, match, rows):
    script = f"""
        CREATE TABLE p (a int, b int, PRIMARY KEY (a, b)); INSERT INTO p VALUES (1, 1);
        CREATE TABLE c (a int, b int, FOREIGN KEY (a, b) REFERENCES p MATCH {match});
        INSERT INTO c VALUES (1, 1), (1, NULL), (NULL, 9), (NULL, NULL);"""
    assert counts(plant(postgresql, script)) == {"c.a,b": rows}


@pytest.mark.usefixtures("each_form")
def test_partitions_on_both_sides_make_one_key_and_a_partition_may_have_its_own(postgresql):
    script = """
        CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (10); CREATE TABLE p2 PARTITION OF p DEFAULT;
        CREATE TABLE c (k int REFERENCES p, own int) PARTITION BY RANGE (k);
        CREATE TABLE c1 PARTITION OF c FOR VALUES FROM (0) TO (10); CREATE TABLE c2 PARTITION OF c DEFAULT;
        ALTER TABLE c1 ADD FOREIGN KEY (own) REFERENCES p;
        INSERT INTO p VALUES (1), (11); INSERT INTO c VALUES (1, 11), (11, 5), (2, 5), (12, 5); ANALYZE;"""
    assert counts(plant(postgresql, script)) == {"c.k": 2, "c1.own": 1}
    assert counts(postgresql, listing(("c", "own", "p", ""))) == {"c.k": 2, "c.own": 3}


@pytest.mark.usefixtures("each_form")
def test_a_constraint_ignores_the_tables_that_inherit_and_a_logical_key_does_not(postgresql):
    script = """
        CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE p_heir () INHERITS (p);
        CREATE TABLE c (k int REFERENCES p, loose int); CREATE TABLE c_heir () INHERITS (c);
        INSERT INTO p_heir VALUES (1); INSERT INTO c VALUES (1, 1); INSERT INTO c_heir VALUES (7, 8); ANALYZE;"""
    found = orphans_of(plant(postgresql, script), listing(("c", "loose", "p", "")))
    assert {name: one.missing for name, one in found.items()} == {"c.k": ((1,),), "c.loose": ((8,),)}


def test_tables_of_one_name_in_two_schemas(postgresql):
    script = """
        CREATE SCHEMA other; CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE other.p (id int PRIMARY KEY);
        CREATE TABLE other.c (near int REFERENCES other.p, far int REFERENCES public.p, loose int);
        INSERT INTO p VALUES (1); INSERT INTO other.c VALUES (1, 1, 1);"""
    expected = listing(("other.c", "loose", "other.p", ""))
    assert counts(plant(postgresql, script), expected) == {"c.near": 1, "c.far": 0, "c.loose": 1}


def test_not_valid_is_told_only_over_clean_rows_and_its_fix_works(postgresql):
    postgresql.run("""
        CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE "C" (clean int, dirty int); INSERT INTO "C" VALUES (NULL, 1);
        ALTER TABLE "C" ADD CONSTRAINT "Clean" FOREIGN KEY (clean) REFERENCES p NOT VALID,
          ADD FOREIGN KEY (dirty) REFERENCES p NOT VALID;""")
    (left,) = seen(outcome_of(postgresql), UnvalidatedKey)
    assert left.key.name == "Clean"
    assert seen(outcome_of(postgresql.run(left.fix_sql)), UnvalidatedKey) == []
    assert counts(postgresql) == {"C.clean": 0, "C.dirty": 1}


def test_a_key_that_is_not_enforced_is_counted_and_never_asked_to_be_validated(postgresql, monkeypatch):
    postgresql.run("CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (k int)")
    postgresql.run(f"ALTER TABLE c ADD FOREIGN KEY (k) REFERENCES p NOT {'ENFORCED' if is_18(postgresql) else 'VALID'}")
    if not is_18(postgresql):  # another column stands in for the one that 18 added
        monkeypatch.setattr(counting, "_IS_ENFORCED", counting._IS_ENFORCED.replace("conenforced", "condeferrable"))
    assert [one.rows for one in outcome_of(postgresql).observed] == [0]
    assert counts(plant(postgresql, "INSERT INTO c VALUES (1)")) == {"c.k": 1}


def test_a_period_must_be_covered_by_its_parents_together(postgresql, monkeypatch):
    postgresql.run("CREATE TABLE p (id int, during int4range); CREATE TABLE c (k int, during int4range)")
    if is_18(postgresql):
        postgresql.run("""
            CREATE EXTENSION btree_gist; ALTER TABLE p ADD PRIMARY KEY (id, during WITHOUT OVERLAPS);
            ALTER TABLE c ADD FOREIGN KEY (k, PERIOD during) REFERENCES p (id, PERIOD during);""")
    else:  # the catalog is given 18's operator, and another column stands in for the one that 18 added
        monkeypatch.setattr(comparing, "_OPERATORS", comparing._OPERATORS.replace("conperiod", "condeferrable"))
        postgresql.run("""
            ALTER TABLE p ADD PRIMARY KEY (id, during);
            ALTER TABLE c ADD FOREIGN KEY (k, during) REFERENCES p DEFERRABLE;
            UPDATE pg_constraint SET conpfeqop[2] = '&&(anyrange,anyrange)'::regoperator WHERE contype = 'f';""")
    rows = """
        INSERT INTO p VALUES (1, '[0,5)'), (1, '[5,9)'), (1, '[20,30)'), (2, '[9,20)');
        INSERT INTO c VALUES (1, '[3,7)'), (1, '[21,22)'), (1, '[8,21)'), (3, '[0,5)'), (1, NULL);"""
    assert orphans_of(plant(postgresql, rows))["c.k,during"].missing == (("1", "[8,21)"), ("3", "[0,5)"))


TWO_PARENTS = """
CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
INSERT INTO a VALUES (1); INSERT INTO b VALUES (1);
CREATE TABLE c (a int REFERENCES a, b int REFERENCES b); INSERT INTO c VALUES (1, 1), (2, 2);
"""


@pytest.mark.parametrize(
    ("hiding", "counted"),
    [
        ("REVOKE SELECT ON a FROM {user}", ["b"]),
        ("ALTER TABLE a ENABLE ROW LEVEL SECURITY", ["b"]),
        ("ALTER TABLE c ENABLE ROW LEVEL SECURITY", []),
        ("REVOKE SELECT ON c FROM {user}; GRANT SELECT (b) ON c TO {user}", ["b"]),
    ],
)
@pytest.mark.usefixtures("each_form")
def test_a_key_that_cannot_be_read_is_unverified_alone(postgresql, hiding, counted):
    user = postgresql.name
    grant = f"CREATE USER {user} PASSWORD '{PASSWORD}'; GRANT SELECT ON a, b, c TO {user}; ANALYZE;"
    outcome = outcome_of(plant(postgresql, TWO_PARENTS + grant + hiding.format(user=user)), user=user)
    assert [(one.key.parent.name, one.rows) for one in seen(outcome)] == [(name, 1) for name in counted]
    assert [gap.is_needed for gap in outcome.gaps] == [True] * (2 - len(counted))
    assert outcome.checked["foreign keys"] == len(counted)


def test_a_locked_table_is_waited_for_once_however_many_keys_name_it(postgresql):
    plant(postgresql, TWO_PARENTS + "".join(f"CREATE TABLE d{n} (a int REFERENCES a);" for n in range(30)))
    with closing(postgresql.connect()) as other:
        other.execute("BEGIN; LOCK TABLE a")
        start = time.monotonic()
        outcome = outcome_of(postgresql, lock=0.2)
        assert time.monotonic() - start < 31 * 0.2
    assert ([(one.key.parent.name, one.rows) for one in seen(outcome)], len(outcome.gaps)) == ([("b", 1)], 31)

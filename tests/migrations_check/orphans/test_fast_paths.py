"""Each fast path against the plain anti-join, and against sets in Python."""

import random
from collections import Counter
from itertools import groupby

import pytest

from migrations_check.orphans import counting, keys_of
from migrations_check.orphans.anti_join import anti_join
from migrations_check.orphans.bitmap import Span, lacks_bit, span_of
from migrations_check.orphans.distinct import count_by_leaps, order_of_leaps
from migrations_check.orphans.one_scan import count_in_one_scan, lacks_rowid
from tests.migrations_check.orphans.support import counts, inspecting, listing, plant

BITS = {"smallint": 15, "integer": 31, "bigint": 63}


def joins_of(inspection):
    table = inspection.catalog.table
    return [anti_join(inspection.database, key, table(key.child), table(key.parent)) for key in keys_of(inspection)]


def count_by_bitmaps(spans):
    return count_in_one_scan([(join, lacks_bit(join, span)) for join, span in spans])


def insert(table, rows):
    values = ",".join(f"({','.join('NULL' if part is None else repr(part) for part in row)})" for row in rows)
    return f"INSERT INTO {table} VALUES {values};" if rows else ""


def some_ids(rng, kind):
    """A run with gaps: about zero, about a word's edge, or at either end of the type."""
    limit, width = 2 ** BITS[kind], rng.choice([1, 63, 64, 65, 300])
    low = rng.choice([0, 1, -width // 2, -width, 64, limit - width, -limit, rng.randrange(-limit, limit - width)])
    return [one for one in range(low, low + width) if rng.random() < rng.choice([0.1, 0.9, 1])]


def some_values(rng, kind, ids):
    limit = 2 ** BITS[kind]
    near = [one + step for one in ids for step in (0, 0, 0, -1, 1, 64, 2**32, -(2**32))]
    fitting = [one for one in (*near, 0, -1, limit - 1, -limit) if -limit <= one < limit]
    return [None if rng.random() < 0.1 else rng.choice(fitting) for _ in range(200)]


def test_bitmaps_count_what_the_anti_join_counts(postgresql):
    rng, script, truth = random.Random(1), "", {}
    for n in range(40):
        kinds = [(rng.choice(list(BITS)), rng.choice(list(BITS))) for _ in range(rng.randint(1, 3))]
        columns = []
        for k, (theirs, ours) in enumerate(kinds):
            ids = some_ids(rng, theirs) if rng.random() < 0.9 else []
            columns.append(some_values(rng, ours, ids))
            script += f"CREATE TABLE p{n}_{k} (id {theirs} PRIMARY KEY);" + insert(f"p{n}_{k}", list(zip(ids)))
            truth[f"p{n}_{k}"] = ids, Counter(one for one in columns[-1] if one is not None and one not in ids)
        declared = ", ".join(f"k{k} {ours} REFERENCES p{n}_{k}" for k, (_, ours) in enumerate(kinds))
        script += f"CREATE TABLE c{n} ({declared});" + insert(f"c{n}", list(zip(*columns, strict=True)))
    with inspecting(plant(postgresql, script + "ANALYZE")) as inspection:
        every = joins_of(inspection)
        for child in dict.fromkeys(join.key.child for join in every):
            joins = [join for join in every if join.key.child == child]
            plain, ids = [join.run() for join in joins], [truth[join.key.parent.name][0] or [0] for join in joins]
            for found in plain:
                missing = truth[found.key.parent.name][1]
                assert (found.rows, found.missing) == (missing.total(), tuple(zip(sorted(missing))))
            measured = [span_of(join) or Span(own[0], own[-1]) for join, own in zip(joins, ids, strict=True)]
            outdated = [Span(*sorted(rng.choices(own, k=2))) for own in ids]  # as if the parent had grown since
            for spans in (measured, outdated):
                assert count_by_bitmaps(list(zip(joins, spans, strict=True))) == plain


def test_one_scan_on_sqlite_counts_what_the_anti_join_counts(sqlite):
    rng, script = random.Random(3), "BEGIN;"
    odd = ["1", " 1", "1.0", "1e0", "01", "1x", "", 1.0, 1.5, 2.0**63, -(2.0**63), str(2**63), "a", "A"]
    for n in range(60):
        ids = [[1, *some_ids(rng, "bigint")][: rng.choice([0, 999, 999])] for _ in range(rng.randint(1, 3))]
        kinds = rng.choices(["integer", "text", "real", "numeric", "blob", "text COLLATE NOCASE"], k=len(ids))
        for k, own in enumerate(ids):
            script += f"CREATE TABLE p{n}_{k} (id integer PRIMARY KEY);" + insert(f"p{n}_{k}", list(zip(set(own))))
        columns = (rng.sample(some_values(rng, "bigint", own) + odd, 200) for own in ids)
        script += (
            f"CREATE TABLE c{n} ({', '.join(f'k{k} {kind} REFERENCES p{n}_{k}' for k, kind in enumerate(kinds))});"
        )
        script += insert(f"c{n}", list(zip(*columns, strict=True)))
    truth = Counter(row[2] for row in sqlite.run(script + "COMMIT").rows("PRAGMA foreign_key_check"))
    with inspecting(sqlite) as inspection:
        for _, group in groupby(joins_of(inspection), lambda join: join.key.child):
            joins = list(group)
            plain, fast = [join.run() for join in joins], count_in_one_scan([(one, lacks_rowid(one)) for one in joins])
            assert (
                [one.rows for one in fast] == [one.rows for one in plain] == [truth[j.key.parent.name] for j in joins]
            )
            assert [len(one.missing) for one in fast] == [len(one.missing) for one in plain]


def test_two_keys_of_one_column_share_a_scan(postgresql):
    script = """
        CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
        CREATE TABLE suspects (n int REFERENCES a REFERENCES b);
        INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (2), (3); INSERT INTO suspects VALUES (1), (1), (2), (3);"""
    with inspecting(plant(postgresql, script)) as inspection:
        assert [one.rows for one in count_by_bitmaps([(join, Span(0, 9)) for join in joins_of(inspection)])] == [1, 2]


@pytest.mark.parametrize("server", ["postgresql", "mysql", "mariadb"])
def test_leaps_count_what_the_anti_join_counts(request, server):
    rng, script = random.Random(2), ""
    pools = {"bigint": [-(2**63), -1, 0, 1, 7, 2**40, 2**63 - 1], "varchar(9)": ["", "a", "A", "a ", "b", "é", "zz"]}
    for n in range(25):
        kinds = rng.choices(list(pools), k=rng.randint(1, 3))
        names = [f"k{k}" for k in range(len(kinds))]
        declared, columns = ", ".join(map(" ".join, zip(names, kinds, strict=True))), ", ".join(names)
        rows = [[rng.choice([None, *pools[kind]]) for kind in kinds] for _ in range(rng.choice([0, 1, 300]))]
        parents = [row for row in rows[: rng.choice([0, 5, 300])] if None not in row]
        script += f"CREATE TABLE all{n} ({declared}); CREATE TABLE p{n} ({declared}, PRIMARY KEY ({columns}));"
        script += insert(f"all{n}", parents) + f"INSERT INTO p{n} SELECT DISTINCT * FROM all{n};"
        script += f"CREATE TABLE c{n} ({declared}, FOREIGN KEY ({columns}) REFERENCES p{n} ({columns}));"
        script += f"CREATE INDEX i{n} ON c{n} ({', '.join(reversed(names))});" + insert(f"c{n}", rows)
    with inspecting(plant(request.getfixturevalue(server), script)) as inspection:
        for join in joins_of(inspection):
            plain = join.run()
            for order in (join.key.columns, join.key.columns[::-1]):
                fast = count_by_leaps(join, order)
                assert (fast.rows, len(fast.missing)) == (plain.rows, len(plain.missing))
                assert fast == plain or server != "postgresql"  # MySQL may show `a` or `A` for the two of them


LARGE = """
CREATE TABLE few (id int PRIMARY KEY); INSERT INTO few SELECT generate_series(0, 9);
CREATE TABLE many (id int PRIMARY KEY); INSERT INTO many SELECT generate_series(0, 9999);
CREATE TABLE sparse (id bigint PRIMARY KEY); INSERT INTO sparse VALUES (0), (1e15);
CREATE TABLE c (few int REFERENCES few, many int REFERENCES many, sparse bigint REFERENCES sparse);
INSERT INTO c SELECT n % 10, n % 10000, 0 FROM generate_series(1, 60000) n; INSERT INTO c VALUES (-1, -1, -1);
"""


def test_a_large_table_takes_the_form_that_suits_each_key(postgresql, monkeypatch):
    taken = []
    for form in (count_by_leaps, count_in_one_scan):
        monkeypatch.setattr(counting, form.__name__, lambda *given, form=form: taken.append(form(*given)) or taken[-1])
    plant(postgresql, LARGE + "CREATE INDEX ON c (few); CREATE INDEX ON c (many); ANALYZE")
    assert counts(postgresql) == {"c.few": 1, "c.many": 1, "c.sparse": 1}
    leapt, (scanned,) = taken
    assert (leapt.key.columns, scanned.key.columns) == (("few",), ("many",))


def test_only_an_index_in_the_columns_own_order_is_leapt_through(postgresql):
    others = ["USING hash (k)", "USING brin (k)", "(k text_pattern_ops)", '(k COLLATE "POSIX")', "(k) WHERE k > ''"]
    postgresql.run("""
        CREATE TABLE p (id text PRIMARY KEY); INSERT INTO p VALUES ('a');
        CREATE TABLE c AS SELECT 'a'::text AS k, n FROM generate_series(1, 1000) n; ANALYZE;""")
    for indexes, order in (([*others, "(n, k)"], None), (["(k, n)"], ("k",))):
        postgresql.run("".join(f"CREATE INDEX ON c {index};" for index in indexes))
        with inspecting(postgresql, listing(("c", "k", "p", ""))) as inspection:
            assert order_of_leaps(*joins_of(inspection)) == order

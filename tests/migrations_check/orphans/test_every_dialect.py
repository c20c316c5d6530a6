import pytest

from migrations_check.errors import CannotAsk
from migrations_check.inspection import Expected
from migrations_check.orphans import anti_join, find_orphans, keys_of
from policies.model.database.orphans import BrokenKey
from policies.model.database.schema import Catalog, ForeignKey, TableName
from tests.migrations_check.orphans.support import counts, inspecting, listing, orphans_of, outcome_of, plant, seen

SHOP = """
CREATE TABLE customers (id int PRIMARY KEY);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, FOREIGN KEY (customer_id) REFERENCES customers (id));
INSERT INTO customers VALUES (1), (2);
INSERT INTO orders VALUES (1, 1), (2, NULL), (3, 9), (4, 9), (5, -4), (6, 2);
"""
UNBOUND = SHOP.replace(", FOREIGN KEY (customer_id) REFERENCES customers (id)", "")


def key(child="orders", column="customer_id", parent="customers", theirs=("id",), origin="models"):
    return ForeignKey("", TableName(child), (column,), TableName(parent), theirs, origin=origin)


def test_counts_the_rows_and_lists_exactly_those(any_database):
    found = orphans_of(plant(any_database, SHOP))["orders.customer_id"]
    assert (found.rows, found.missing) == (3, ((-4,), (9,)))
    assert sorted(any_database.rows(found.query)) == [(3, 9), (4, 9), (5, -4)]
    assert counts(any_database.run("INSERT INTO customers VALUES (9), (-4)")) == {"orders.customer_id": 0}


def test_a_composite_key_needs_all_its_parts_in_one_parent_and_a_null_part_frees_it(any_database):
    script = """
        CREATE TABLE p (a int, b int, PRIMARY KEY (a, b));
        CREATE TABLE c (y int, x int, FOREIGN KEY (x, y) REFERENCES p (a, b));
        INSERT INTO p VALUES (1, 2), (3, 4);
        INSERT INTO c (x, y) VALUES (1, 2), (1, 4), (2, 1), (9, NULL), (NULL, NULL);"""
    assert orphans_of(plant(any_database, script))["c.x,y"].missing == ((1, 4), (2, 1))


def test_a_table_that_points_at_itself(any_database):
    script = """
        CREATE TABLE staff (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES staff (id));
        INSERT INTO staff VALUES (1, 1), (2, 1), (3, NULL), (4, 7);"""
    assert counts(plant(any_database, script)) == {"staff.boss": 1}


def test_names_that_need_quotes(any_database):
    script = """
        CREATE TABLE "Odd %s.'p" ("select" varchar(9) PRIMARY KEY);
        CREATE TABLE "c" ("n ""%" varchar(9), FOREIGN KEY ("n ""%") REFERENCES "Odd %s.'p" ("select"));
        INSERT INTO "c" VALUES ('x');"""
    script = script.replace('"', "`") if any_database.kind in ("mysql", "mariadb") else script
    assert list(counts(plant(any_database, script)).values()) == [1]


def test_a_key_that_is_declared_several_times_is_counted_once(any_database):
    twice = SHOP.replace("customers (id));", "customers (id), FOREIGN KEY (customer_id) REFERENCES customers (id));")
    expected = listing(("orders", "customer_id", "customers", ""))._replace(models=Catalog(keys=(key(),)))
    (found,) = orphans_of(plant(any_database, twice), expected).values()
    assert (found.rows, found.key.origin) == (3, "catalog")


def test_a_key_of_the_models_that_the_database_lacks_and_those_left_to_drift(any_database):
    absent = key(child="gone"), key(parent="gone"), key(column="gone"), key(theirs=("gone",))
    outcome = outcome_of(any_database.run(UNBOUND), Expected(models=Catalog(keys=(key(), *absent))))
    assert [(one.key.origin, one.rows) for one in outcome.observed] == [("models", 3)]
    assert outcome.gaps == []


def test_a_logical_key_to_a_column_that_is_not_unique(any_database):
    any_database.run(UNBOUND + "CREATE TABLE visits (who int); INSERT INTO visits VALUES (9), (9), (1), (NULL);")
    assert counts(any_database, listing(("orders", "customer_id", "visits", "who"))) == {"orders.customer_id": 2}


def test_a_logical_key_between_text_and_numbers(any_database):
    any_database.run(UNBOUND + "CREATE TABLE notes (about varchar(9));")
    any_database.run("INSERT INTO notes VALUES ('1'), ('1 dwarf'), ('3'), (NULL)")
    expected = listing(("notes", "about", "customers", ""), ("customers", "id", "notes", "about"))
    assert counts(any_database, expected) == {"notes.about": 2, "customers.id": 1}


def test_a_wrong_name_in_gate_yaml_does_not_hide_the_other_keys(any_database):
    wrong = [("order", "id", "customers", ""), ("orders", "id", "customer", ""), ("orders", "custmer", "customers", "")]
    expected = listing(
        *wrong, ("orders", "id customer_id", "customers", ""), ("orders", "customer_id", "customers", "")
    )
    outcome = outcome_of(any_database.run(UNBOUND), expected)
    assert [(one.flaw, one.table.name, one.column) for one in seen(outcome, BrokenKey)] == [
        ("no_table", "order", ""),
        ("no_table", "customer", ""),
        ("no_column", "orders", "custmer"),
        ("other_width", "customers", ""),
    ]
    assert ([one.rows for one in seen(outcome)], outcome.gaps) == ([3], [])
    with inspecting(any_database, expected) as inspection:
        assert [one.columns for one in keys_of(inspection)] == [("customer_id",)]


def test_a_pending_key_is_counted_or_refused(any_database):
    with inspecting(any_database.run(UNBOUND)) as inspection:
        (found,) = find_orphans(inspection, [key(theirs=(), origin="migration")])
        assert (found.rows, found.key.parent_columns) == (3, ("id",))
        with pytest.raises(CannotAsk):
            find_orphans(inspection, [key(parent="gone", origin="migration")])


def test_the_count_is_whole_when_the_values_are_cut_off(any_database, monkeypatch):
    monkeypatch.setattr(anti_join, "MOST_TALLIED", 1)
    found = orphans_of(plant(any_database, SHOP))["orders.customer_id"]
    assert (found.rows, found.missing) == (3, ((-4,),))


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        ("UPDATE orders SET id = id + 10000", False),
        ("DELETE FROM orders WHERE id < 100", False),
        ("UPDATE orders SET customer_id = 9000 WHERE id = 1500", True),
        ("UPDATE orders SET customer_id = 1499 WHERE id = 1500", True),
        ("DELETE FROM orders WHERE id < 100; INSERT INTO orders VALUES (0, 9000)", True),
    ],
)
def test_new_damage_is_told_from_old_beyond_the_values_that_are_kept(sqlite, change, is_new):
    values = ",".join(f"({n}, {n})" for n in range(10, 2000))
    before = orphans_of(sqlite.run(f"{SHOP} INSERT INTO orders VALUES {values}"))["orders.customer_id"]
    after = orphans_of(sqlite.run(change))["orders.customer_id"]
    assert (after.link, after.has_new(before)) == (before.link, is_new)


def test_old_orphans_that_come_into_sight_after_a_repair_are_not_new(sqlite, monkeypatch):
    monkeypatch.setattr(anti_join, "MOST_TALLIED", 5)
    values = ",".join(f"({n}, {n})" for n in range(10, 30))
    before = orphans_of(sqlite.run(f"{SHOP} INSERT INTO orders VALUES {values}"))["orders.customer_id"]
    assert not orphans_of(sqlite.run("DELETE FROM orders WHERE id < 11"))["orders.customer_id"].has_new(before)
    assert orphans_of(sqlite.run("INSERT INTO orders VALUES (1, 5)"))["orders.customer_id"].has_new(before)

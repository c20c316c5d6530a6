from uuid import UUID

import pytest

from policies.model.database.orphans import Orphans
from policies.model.database.schema import ForeignKey, TableName
from policies.rules.db._keys import some_values
from tests.gate_db import found, gate_db
from tests.migrations_check.orphans.support import plant
from tests.support import write_files

ID = "98f13708-2101-94c4-7568-7be6106a3b84"


@pytest.mark.parametrize(
    ("column", "parent", "value", "shown"),
    [
        ("customer_id", "customers", 7, "7"),
        ("customer_id", "customers", 2**60, str(2**60)),
        ("customer_id", "customers", UUID(ID), f"'{ID}'"),
        ("user_id", "auth_user", UUID(ID), f"'{ID}'"),
        ("user_id", "auth_user", 2**40, str(2**40)),
        ("currency", "currencies", "EUR", "'EUR'"),
        ("sku", "products", "SKU-1042", "'SKU-1042'"),
        ("day", "calendar", "2020-01-01", "'2020-01-01'"),
        ("session_id", "sessions", 7, "7"),
        ("token_id", "tokens", 7, "7"),
        ("session_id", "sessions", UUID(ID), ""),
        ("owner", "apiKeys", UUID(ID), ""),
        ("code", "password_resets", "AB12", ""),
        ("owner", "owners", "ann@example.com", ""),
        ("author", "users", "ann_lee", ""),
        ("phone", "lines", 4915112345678, ""),
        ("ref", "things", "f3a9c1d07be24455a1c09e7d", ""),
        ("ref", "things", "a\x1b[2J\n", ""),
        ("ref", "things", b"\x00", ""),
    ],
)
def test_only_values_that_tell_nothing_private_are_shown(column, parent, value, shown):
    key = ForeignKey("", TableName("c"), (column,), TableName(parent), ("id",))
    assert some_values(Orphans(key, 1, ((value,),))) == shown


def test_a_finding_gives_the_constraint_the_count_some_keys_and_a_query_that_runs(any_database):
    script = """
        CREATE TABLE p (id int, email varchar(40), PRIMARY KEY (id, email));
        CREATE TABLE c (k int, email varchar(40), CONSTRAINT c_to_p FOREIGN KEY (k, email) REFERENCES p (id, email));
        INSERT INTO c VALUES """
    rows = [(n, "ann@example.com") for n in range(7)]
    report = gate_db("verify", "--url", plant(any_database, script + str(rows)[1:-1]).url)
    (finding,) = report["findings"]
    schema = {"postgresql": "public", "sqlite": "main"}.get(any_database.kind, any_database.name)
    assert (report["exit"], found(report)) == (1, [("db/orphans", "error", f"{schema}.c.c_to_p")])
    assert finding["message"] == (
        f"7 rows of `{schema}.c (k, email)` have no parent in `{schema}.p (id, email)`, against the foreign key "
        "`c_to_p`; missing: (0, …), (1, …), (2, …), (3, …), (4, …) and more"
    )
    assert sorted(any_database.rows(finding["fix"].partition("This lists them: ")[2])) == rows
    assert "example.com" not in str(report)


@pytest.mark.parametrize(
    ("key", "rule", "fix"),
    [
        ("table: order, columns: [customer_id], parent: customers", "db/broken-key", "Write `orders`."),
        ("table: orders, columns: [customerid], parent: customers", "db/broken-key", "Write `customer_id`."),
        ("table: orders, columns: [customer_id], parent: main.custmers", "db/broken-key", "Write `customers`."),
        ("table: orders, columns: [customer_id], parent: zebras", "db/broken-key", "Correct the name"),
        ("table: orders, columns: [customer_id], parent: orders", "db/broken-key", "Name one column of the parent"),
        ("table: orders, columns: [customer_id], parent: customers", "db/orphans", "Restore the parents"),
    ],
)
def test_a_key_in_gate_yaml(sqlite, tmp_path, key, rule, fix):
    sqlite.run("CREATE TABLE customers (id int PRIMARY KEY); CREATE TABLE orders AS SELECT 7 AS customer_id")
    write_files(tmp_path, {"gate.yaml": f"database:\n  keys:\n    - {{{key}}}\n"})
    (finding,) = gate_db("verify", "--url", sqlite.url, folder=tmp_path)["findings"]
    assert (finding["rule"], finding["severity"], finding["locations"][0]["line"]) == (rule, "error", 3)
    assert finding["fix"].startswith(fix)

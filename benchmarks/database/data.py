"""The benchmark's databases, and the queries that one would write by hand to check them."""

from typing import Any, Literal, NamedTuple

Db = Any  # of tests/databases.py, which has no types

PARENTS = {"statuses": 20, "products": 10_000, "customers": 1_000_000}  # at most a quarter of the child's rows
SMALL_TABLES = 1000

# Each column of a key: its type, and its value for the parent's row number {n}. Half of the ids are gaps.
_KEYS = {
    "integer": [("integer", "2 * {n}")],
    "uuid": [("uuid", "md5(({n})::text)::uuid")],
    "text": [("varchar(40)", "md5(concat('key', {n}))")],
    "composite": [("integer", "{n} % 10"), ("integer", "2 * {n}")],
}
_UNCHECKED = {"postgresql": "SET session_replication_role = replica", "sqlite": "PRAGMA synchronous = OFF"}


class Case(NamedTuple):
    name: str
    server: str
    keys: str = "integer"  # `small` for many small tables
    state: Literal["unindexed", "indexed", "updated"] = "indexed"
    share: float = 0.25  # of `--rows`


def orphans_in(case: Case) -> int:
    """How many keys have one."""
    return 1 if case.keys == "small" else len(PARENTS)


def by_hand(case: Case) -> list[str]:
    if case.server == "sqlite":
        return ["PRAGMA foreign_key_check"]
    if case.keys == "small":
        return [_left_join(f"t{n}", [name], f"t{parent}", ["id"]) for n, name, parent in _small_keys()]
    return [_left_join("orders", _names(case, parent), parent, _names(case, "id")) for parent in PARENTS]


def build(database: Db, case: Case, rows: int, before: Case | None = None) -> None:
    """`before` is the case that the database holds already."""
    unchecked = _UNCHECKED.get(case.server, "SET foreign_key_checks = 0")
    if case.keys == "small":
        database.run(";".join([unchecked, "BEGIN", *_small_tables(), "COMMIT"]))
        return
    is_mysql = case.server in ("mysql", "mariadb")  # which indexes each key by itself
    if not before:
        database.run(";".join([unchecked, *_large_tables(case, rows, is_mysql)]))
    if case.state != "unindexed" and not is_mysql:
        for parent in PARENTS:
            database.run(f"CREATE INDEX IF NOT EXISTS by_{parent} ON orders ({', '.join(_names(case, parent))})")
    if case.server != "sqlite":
        database.run(f"ANALYZE TABLE orders, {', '.join(PARENTS)}" if is_mysql else "VACUUM ANALYZE")
    if case.state == "updated":  # a row on every page, so that no index-only scan is left
        database.run("UPDATE orders SET note = 'backfilled' WHERE id % 50 = 0")


def _names(case: Case, stem: str) -> list[str]:
    return [f"{stem}_{number}" for number in range(len(_KEYS[case.keys]))]


def _left_join(child: str, columns: list[str], parent: str, theirs: list[str]) -> str:
    same = " AND ".join(f"p.{one} = c.{other}" for one, other in zip(theirs, columns, strict=True))
    bound = " AND ".join(f"c.{column} IS NOT NULL" for column in columns)
    return f"SELECT count(*) FROM {child} c LEFT JOIN {parent} p ON {same} WHERE {bound} AND p.{theirs[0]} IS NULL"


def _large_tables(case: Case, rows: int, is_mysql: bool) -> list[str]:
    def declared(stem: str) -> str:
        kinds = [kind for kind, _ in _KEYS[case.keys]]
        return ", ".join(f"{name} {kind}" for name, kind in zip(_names(case, stem), kinds, strict=True))

    def values(number: str) -> str:
        return ", ".join(value.format(n=f"({number})") for _, value in _KEYS[case.keys])

    def numbers(count: int) -> str:
        pairs = f"SELECT a.n * 1000 + b.n AS n FROM numbers a CROSS JOIN numbers b WHERE a.n <= {count // 1000}"
        return f"({pairs} AND b.n < 1000) g WHERE n < {count}"

    sizes = {parent: min(size, rows // 4) for parent, size in PARENTS.items()}
    primary = ", ".join(_names(case, "id"))
    columns = {parent: ", ".join(_names(case, parent)) for parent in PARENTS}
    keys = [f"FOREIGN KEY ({columns[parent]}) REFERENCES {parent} ({primary})" for parent in PARENTS]
    script = ["CREATE TABLE numbers (n bigint PRIMARY KEY)"]
    script += ["INSERT INTO numbers VALUES " + ",".join(f"({n})" for n in range(max(1000, rows // 1000) + 1))]
    for parent, size in sizes.items():
        script += [f"CREATE TABLE {parent} ({declared('id')}, PRIMARY KEY ({primary}))"]
        script += [f"INSERT INTO {parent} SELECT {values('n')} FROM {numbers(size)}"]
    parts = ["id bigint", *map(declared, PARENTS), "note varchar(20)", *([] if is_mysql else keys)]
    scattered = ", ".join(values(f"n * 2654435761 % 4294967291 % {size}") for size in sizes.values())
    script += [
        f"CREATE TABLE orders ({', '.join(parts)})",
        f"INSERT INTO orders SELECT n, {scattered}, 'an order' FROM {numbers(rows)}",
        f"INSERT INTO orders SELECT -1, {', '.join(values(str(size)) for size in sizes.values())}, 'an orphan'",
    ]
    if is_mysql:  # its indexes are built faster after the load
        script += ["ALTER TABLE orders " + ", ".join(f"ADD {key}" for key in keys)]
    return script


def _small_keys() -> list[tuple[int, str, int]]:
    return [(n, name, parent) for n in range(SMALL_TABLES) for name, parent in (("a", max(n - 1, 0)), ("b", n // 2))]


def _small_tables() -> list[str]:
    keys: dict[int, list[str]] = {}
    for number, name, parent in _small_keys():
        keys.setdefault(number, []).append(f"FOREIGN KEY ({name}) REFERENCES t{parent} (id)")
    rows = ",".join(f"({n}, {n}, {n // 2})" for n in range(20))
    script = []
    for number, own in keys.items():
        script += [f"CREATE TABLE t{number} (id integer PRIMARY KEY, a integer, b integer, {', '.join(own)})"]
        script += [f"INSERT INTO t{number} VALUES {rows}", *["COMMIT", "BEGIN"] * (number % 100 == 0)]
    return [*script, "INSERT INTO t7 VALUES (20, 99, 0)"]

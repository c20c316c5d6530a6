"""`python -m benchmarks.database [CASE...]`: the whole command, timed in turn with the queries that it replaces."""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from importlib import import_module
from itertools import groupby
from pathlib import Path
from subprocess import run
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.database.data import Case, Db, build, by_hand, orphans_in
from benchmarks.inputs import ROOT

GATE = str(Path(sys.executable).with_name("gate"))
SERVERS = import_module("tests.databases")  # by name, since the tests have no types
# A process starts with its parent's peak memory as its own, so a bare interpreter stands between.
MEASURE = """
import os, sys, time
start = time.perf_counter()
usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2]
print(time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), file=sys.stderr)
"""
CASES = [
    Case("postgresql-integer-unindexed", "postgresql", state="unindexed", share=1),
    Case("postgresql-integer-indexed", "postgresql", share=1),
    Case("postgresql-integer-updated", "postgresql", state="updated", share=1),
    Case("postgresql-integer-tenth", "postgresql", state="unindexed", share=0.1),  # for its memory
    *(
        Case(f"postgresql-{keys}-{state}", "postgresql", keys, state)
        for keys in ("uuid", "text", "composite")
        for state in ("unindexed", "indexed")
    ),
    Case("mysql-integer", "mysql"),
    Case("mariadb-integer", "mariadb"),
    Case("sqlite-integer-unindexed", "sqlite", state="unindexed"),
    Case("sqlite-integer-indexed", "sqlite"),
    *(Case(f"{server}-1000-tables", server, "small") for server in ("postgresql", "mysql", "mariadb", "sqlite")),
]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.database", description=__doc__)
    parser.add_argument("cases", nargs="*", help="run only those whose name holds one of these, as `uuid` or `mysql`")
    parser.add_argument("--rows", type=int, default=20_000_000, help="for integer keys on PostgreSQL; others get 1/4")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    chosen = [case for case in CASES if any(word in case.name for word in arguments.cases or [""])]
    if not chosen or arguments.rows < 10_000 or arguments.rounds < 1:
        parser.error(f"it takes 10,000 rows, a round, and some of {', '.join(case.name for case in CASES)}")
    os.environ["PATH"] = f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}"
    print("| Case | Child rows | Gate | By hand | By hand / gate (range) | Less start-up | Gate's peak memory |")
    print("|---" * 7 + "|")
    for kind, cases in groupby(sorted(chosen, key=lambda case: case.server), lambda case: case.server):
        with TemporaryDirectory() as scratch, _databases(kind, Path(scratch)) as new_database:
            os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
            with new_database() as empty:
                empty.run("CREATE TABLE t (id integer)")
                start_up = statistics.median(_gate(empty, 0)[0] for _ in range(5))
            for _, alike in groupby(cases, lambda case: (case.keys, case.share)):
                with new_database() as database:
                    _measure(database, list(alike), arguments.rows, arguments.rounds, start_up)


def _measure(database: Db, cases: Sequence[Case], most: int, rounds: int, start_up: float) -> None:
    """The cases are states of one database, each made from the one before."""
    for before, case in zip([None, *cases], cases, strict=False):
        rows = int(most * case.share)
        build(database, case, rows, before)
        _gate(database, orphans_in(case))  # warms the caches
        runs = [(_by_hand(database, case), *_gate(database, orphans_in(case))) for _ in range(rounds)]
        other, own, memory = (statistics.median(column) for column in zip(*runs, strict=True))
        ratios = [by_hand / gate for by_hand, gate, _ in runs]
        cells = [case.name, "20 each" if case.keys == "small" else f"{rows:,}", f"{own:.2f} s", f"{other:.2f} s"]
        cells += [f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"]
        cells += [f"{other / (own - start_up):.2f}" if own > start_up else "", f"{memory:.0f} MB"]
        print(f"| {' | '.join(cells)} |", flush=True)


def _gate(database: Db, orphans: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of a run, which must find what was planted."""
    words = [GATE, "db", "verify", "--no-project", "--format", "json", "--url", database.url]
    done = run([sys.executable, "-S", "-c", MEASURE, *words], capture_output=True, check=True)
    report, (seconds, megabytes) = json.loads(done.stdout), map(float, done.stderr.split()[-2:])
    if [finding["rule"] for finding in report["findings"]] != ["db/orphans"] * orphans or report["unverified"]:
        sys.exit(f"the gate did not find the {orphans} orphans, and nothing else: {report}")
    return seconds, megabytes


def _by_hand(database: Db, case: Case) -> float:
    """The queries alone, on a connection that is already open."""
    with closing(database.connect()) as connection:
        cursor, start, found = connection.cursor(), time.perf_counter(), 0
        for query in by_hand(case):
            cursor.execute(query)
            rows = cursor.fetchall()
            found += len(rows) if case.server == "sqlite" else rows[0][0]
        assert found == orphans_in(case)
        return time.perf_counter() - start


@contextmanager
def _databases(kind: str, folder: Path) -> Iterator[Callable[[], AbstractContextManager[Db]]]:
    """Starts a server, and gives what makes a database on it for a while."""

    @contextmanager
    def new_database() -> Iterator[Db]:
        database = server.new_database()
        yield database
        server.run(f"DROP DATABASE {database.name}")

    @contextmanager
    def new_file() -> Iterator[Db]:
        yield SERVERS.Db("sqlite", str(folder / "benchmark.db"))
        (folder / "benchmark.db").unlink()

    if kind == "sqlite":
        yield new_file
        return
    with _server(kind, folder) as server:
        yield new_database


def _server(kind: str, folder: Path) -> Any:
    """Queries are planned and run by the defaults. The other settings keep the data in memory, and load it sooner."""
    if kind != "postgresql":
        return SERVERS.mysql_server(folder, kind, ["--innodb-buffer-pool-size=2G", "--innodb-doublewrite=0"])
    loading = {"wal_level": "minimal", "max_wal_senders": 0, "max_wal_size": "8GB", "maintenance_work_mem": "512MB"}
    return SERVERS.postgres_server(folder, {"shared_buffers": "1GB", "autovacuum": "off", **loading})


main()

import os
import pty
import subprocess
import sys
from collections import Counter

import pytest

from migrations_check import verification
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Check
from tests.databases import PASSWORD, Db
from tests.gate_db import alembic_project, found, gate_db
from tests.servers import free_ports
from tests.support import ROOT, write_files

PARENT = "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);"


def children(count, value):
    child = "CREATE TABLE c{0} (p_id int REFERENCES p (id)); INSERT INTO c{0} VALUES ({1});"
    return PARENT + "".join(child.format(number, value) for number in range(count))


def fleet(folder, *values):
    return [Db("sqlite", str(folder / f"{n}.db")).run(children(1, value)) for n, value in enumerate(values)]


def urls(databases):
    return [word for database in databases for word in ("--url", database.url)]


def test_a_database_with_no_tables_is_no_pass(any_database):
    any_database.run("CREATE TABLE alembic_version (version_num varchar(32)); INSERT INTO alembic_version VALUES ('a')")
    report = gate_db("verify", "--url", any_database.run("CREATE TABLE django_migrations (id int)").url)
    assert report["exit"] == 3
    assert "no tables" in report["unverified"][0]["why"]


def test_it_imports_one_driver_and_no_reader(any_database):
    command = [sys.executable, "-X", "importtime", "-m", "gate", "db", "verify", "--no-project", "--url"]
    done = subprocess.run([*command, any_database.run(children(1, 1)).url], cwd=ROOT, capture_output=True, text=True)
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    heavy = {"psycopg", "pymysql", "sqlite3", "sqlalchemy", "sqlglot", "yaml", "gate.readers.shell"}
    driver = {"postgresql": "psycopg", "sqlite": "sqlite3"}.get(any_database.kind, "pymysql")
    assert (done.returncode, imported & heavy) == (0, {driver})


def test_each_finding_names_its_database_and_one_that_is_down_hides_none(tmp_path):
    healthy, broken = fleet(tmp_path, 1, 2)
    down = Db("postgresql", "shop", free_ports(1)[0])
    report = gate_db("verify", *urls([down, healthy, broken]))
    assert [(one["rule"], one["database"]) for one in report["findings"]] == [("db/orphans", broken.name)]
    assert [gap["what"] for gap in report["unverified"]] == [f"the database 127.0.0.1:{down.port}/shop"]
    assert (report["exit"], report["checked"]["databases"]) == (1, 2)
    assert PASSWORD not in str(report)


def test_a_variable_holds_one_url_a_line(tmp_path, monkeypatch):
    monkeypatch.setenv("FLEET", "\r\n".join(one.url for one in fleet(tmp_path, 1, 1, 1)) + "\r\n")
    report = gate_db("verify", "--url-env", "FLEET")
    assert (report["exit"], report["checked"]["databases"]) == (0, 3)


def test_an_unset_variable_is_unverified_and_none_is_guessed(sqlite, monkeypatch, capsys):
    monkeypatch.setenv("DATABASE_URL", sqlite.run(PARENT).url)
    monkeypatch.delenv("FLEET", raising=False)
    assert gate_db("verify", "--url-env", "FLEET")["exit"] == 3
    assert gate_db("verify")["exit"] == 2
    assert "no database is named" in capsys.readouterr().err


def test_a_url_given_as_a_variable_is_not_echoed(capsys):
    assert gate_db("verify", "--url-env", f"postgres://app:{PASSWORD}@127.0.0.1/shop")["exit"] == 2
    assert PASSWORD not in capsys.readouterr().err


@pytest.mark.parametrize("total", [2, 3, 50])
def test_every_check_belongs_to_exactly_one_shard(sqlite, total):
    sqlite.run(children(12, 2))
    whole = gate_db("verify", "--url", sqlite.url)
    parts = [gate_db("verify", "--url", sqlite.url, "--shard", f"{number}/{total}") for number in range(total)]
    assert len(found(whole)) == 12
    assert sorted(one for part in parts for one in found(part)) == sorted(found(whole))
    assert sum((Counter(part["checked"]) for part in parts), Counter()) == whole["checked"] | {"databases": total}
    assert all(part["exit"] == bool(part["findings"]) for part in parts)
    assert max(len(part["findings"]) for part in parts) < 12


def test_shards_take_whole_databases_whatever_their_order(tmp_path):
    databases = fleet(tmp_path, 2, 2, 2, 2, 2)
    parts = [gate_db("verify", *urls(databases[::step]), "--shard", f"{n}/2") for n, step in enumerate((1, -1))]
    assert [part["checked"]["databases"] for part in parts] == [3, 2]
    assert sorted(one["database"] for part in parts for one in part["findings"]) == [one.name for one in databases]


@pytest.mark.parametrize("shard", ["3/3", "1", "-1/2", "0/0", "/4"])
def test_a_shard_that_does_not_exist_is_refused(shard):
    with pytest.raises(SystemExit) as stop:
        gate_db("verify", "--url", "sqlite:///a.db", f"--shard={shard}")
    assert stop.value.code == 2


def test_tenants_are_checked_each_against_its_own_stamp(postgresql, tmp_path):
    for tenant, value, stamp in (("t_a", 1, "0002"), ("t_b", 2, "0002"), ("t_c", 1, "0001"), ("other", 2, "0001")):
        postgresql.run(
            f"CREATE SCHEMA {tenant}; SET search_path = {tenant}; SET session_replication_role = replica;"
            f"{children(1, value)} CREATE TABLE alembic_version AS SELECT '{stamp}'::text AS version_num"
        )
    write_files(tmp_path, alembic_project("pass", "pass"))
    report = gate_db("verify", "--url", postgresql.url, "--schema", "t_*", "--schema", "gone", folder=tmp_path)
    assert [(one["database"], one["rule"] == "db/orphans") for one in report["findings"]] == [
        ("t_b", True),
        ("t_c", False),
    ]
    assert [gap["what"] for gap in report["unverified"]] == ["the schema gone"]
    assert report["checked"]["tenants"] == 3


def test_waivers_and_severities_apply(sqlite, tmp_path):
    sqlite.run(children(2, 2))
    subject = found(gate_db("verify", "--url", sqlite.url))[0][2]
    waiver = f"waivers: [{{rule: db/orphans, subject: '{subject}', reason: old, until: 2999-01-01}}]\n"
    write_files(tmp_path, {"gate.yaml": waiver + "rules: {db/orphans: warning}\n"})
    report = gate_db("verify", "--url", sqlite.url, folder=tmp_path)
    assert [one["subject"] for one in report["waived"]] == [subject]
    assert [severity for _, severity, _ in found(report)] == ["warning"]


def test_the_migrations_are_those_where_the_user_stands(sqlite, tmp_path):
    sqlite.run(PARENT + "CREATE TABLE alembic_version (version_num text); INSERT INTO alembic_version VALUES ('0001')")
    for service, count in (("a", 1), ("b", 2)):
        files = alembic_project(*["pass"] * count)
        write_files(tmp_path / service, {path: text for path, text in files.items() if path != "gate.yaml"})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write_files(tmp_path, {"gate.yaml": "database: {url_env: PG_DSN}\n"})
    exits = [gate_db("verify", "--url", sqlite.url, folder=tmp_path / folder)["exit"] for folder in ("a", "b", ".")]
    assert exits == [0, 1, 3]


def test_a_folder_that_is_no_project_is_not_searched(sqlite, tmp_path):
    write_files(tmp_path / "some" / "clone", alembic_project("pass"))
    assert gate_db("verify", "--url", sqlite.run(PARENT).url, folder=tmp_path)["exit"] == 0


def test_a_failing_check_leaves_the_others_and_a_lost_server_is_tried_twice():
    tried = []

    def lost():
        tried.append(1)
        raise CannotAsk("no answer", "connection")

    runs = [lambda: [1 / 0], lambda: ["seen"], lost, lost, lost]
    outcome = verification.run_checks(Check(str(number), run) for number, run in enumerate(runs))
    assert (outcome.observed, len(tried)) == (["seen"], 2)
    assert [gap.what for gap in outcome.gaps if gap.is_needed] == ["0", "2", "3", "4"]


def test_progress_goes_to_a_terminal_only(sqlite):
    command = [sys.executable, "-m", "gate", "db", "verify", "--no-project", "--url", sqlite.run(children(2, 1)).url]
    env = {**os.environ, "TERM": "xterm"}
    screen, terminal = pty.openpty()
    done = subprocess.run(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, stderr=terminal, text=True)
    shown = os.read(screen, 65536).decode()
    assert "[1/" in shown and "c1" in shown and shown.endswith("\r\x1b[K")
    assert done.stdout.splitlines()[-1].startswith("pass:")
    assert subprocess.run(command, cwd=ROOT, env=env, capture_output=True).stderr == b""

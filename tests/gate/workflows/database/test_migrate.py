"""What `gate db migrate` refuses, and how it runs a command."""

import json
import os
import signal
import subprocess
import sys
from contextlib import chdir

import pytest

from gate.cli.main import run
from gate.workflows.database.migrate.migrator import Step, history_up_to, migrator_for
from gate.workflows.database.request import DatabaseRequest
from gate.workflows.database.setting import Setting
from migrations_check.address import parse_address
from tests.databases import PASSWORD
from tests.gate.workflows.database.migrating import migrated, project_of, rules, shop, stamp_of, unchecked
from tests.gate_db import gate_db, revision
from tests.servers import wait_for
from tests.support import write_files

TABLE = 'op.create_table("tags", sa.Column("id", sa.Integer))'


@pytest.fixture(autouse=True)
def no_database_variables(monkeypatch):
    for name in ("PG_DSN", "DATABASE_URL"):
        monkeypatch.delenv(name, raising=False)


def on_sqlite(script):
    """A command that runs `script` in the SQLite file of DATABASE_URL."""
    code = "import os, sqlite3, sys; sqlite3.connect(os.environ['DATABASE_URL'][10:]).executescript(sys.argv[1])"
    return ["--", sys.executable, "-S", "-c", code, script]


def messages(report):
    return sorted(finding["message"] for finding in report["findings"])


def test_variables_are_named_with_their_near_names_and_never_their_values(tmp_path, monkeypatch):
    shapes = "env: {ROLE: {one_of: [web, job]}, BATCH: {type: int}}"
    project_of(tmp_path, spec="env: [ROLE, BATCH, TOKEN]", top=shapes)
    for name, value in {
        "DATABASE_URL": "postgres://a:s3cret@127.0.0.1/x",
        "ROLE": "s3cret",
        "BATCH": "5",
        "TOKEN": "",
    }.items():
        monkeypatch.setenv(name, value)
    report = gate_db("migrate", "--", "touch", "ran", folder=tmp_path)
    assert (report["exit"], "s3cret" in str(report), (tmp_path / "ran").exists()) == (1, False, False)
    assert messages(report) == [
        "the migration needs `PG_DSN`, which is not set, though `DATABASE_URL` is set",
        "the migration needs `ROLE`, which is not one of `web`, `job`",
        "the migration needs `TOKEN`, which is empty",
    ]


def test_what_env_py_imports_needs_its_variables_too(sqlite, tmp_path, monkeypatch):
    settings = (
        'import os\nKEY = os.environ["SIGNING_KEY"]\nos.getenv("A")\n\ndef later():\n    return os.environ["B"]\n'
    )
    write_files(project_of(tmp_path, first="import settings"), {"settings.py": settings})
    monkeypatch.setenv("SIGNING_KYE", "x")
    report = gate_db("migrate", "--url", sqlite.url, folder=tmp_path)
    assert messages(report) == ["the migration needs `SIGNING_KEY`, which is not set, though `SIGNING_KYE` is set"]
    assert (report["findings"][0]["locations"][0]["path"], os.path.exists(sqlite.name)) == ("settings.py", False)
    write_files(
        tmp_path, {"settings.py": "from dotenv import load_dotenv\nload_dotenv()\n" + settings, ".env": "SIGNING_KEY=x"}
    )
    assert "missing-variable" not in rules(gate_db("migrate", "--url", sqlite.url, folder=tmp_path))


def test_older_code_goes_on_over_a_newer_database_and_runs_nothing(sqlite, tmp_path):
    shop(sqlite, "UPDATE alembic_version SET version_num = 'newer'")
    report = migrated(sqlite, tmp_path, TABLE, words=["--", "touch", "ran"])
    assert (report["exit"], rules(report), (tmp_path / "ran").exists()) == (0, ["unknown-revision?"], False)


@pytest.mark.parametrize(
    ("parent", "rule"), [("gone", "migration/missing-parent"), ("0001", "migration/multiple-heads")]
)
def test_a_broken_graph_runs_nothing(sqlite, tmp_path, parent, rule):
    write_files(tmp_path, {"migrations/versions/other.py": revision("other", parent, "pass")})
    report = migrated(sqlite, tmp_path, TABLE)
    assert (report["exit"], rules(report), os.path.exists(sqlite.name)) == (1, [rule], False)


@pytest.mark.parametrize("kind", ["postgresql", "sqlite"])
def test_an_empty_database_is_migrated_from_nothing(kind, request, tmp_path):
    database = request.getfixturevalue(kind)
    report = migrated(database, tmp_path, TABLE)
    assert (report["exit"], rules(report), stamp_of(database)) == (0, [], "0002")
    assert report["notes"][0].endswith("so the migration started from nothing")


def test_a_command_with_no_project_is_held_to_the_baseline(sqlite, capsys):
    shop(sqlite).run(unchecked(sqlite, "INSERT INTO orders (id, customer_id) VALUES (9, 99)"))
    assert run(["db", "migrate", "--no-project", "--url", sqlite.url, *on_sqlite("CREATE TABLE t (id int)")]) == 0
    first, *_, last = capsys.readouterr().out.splitlines()
    assert first.startswith("old damage: ")
    assert last.startswith("pass: 0 errors, 0 warnings, 1 from before the migration;")
    report = gate_db("migrate", "--url", sqlite.url, *on_sqlite("DELETE FROM customers WHERE id = 1; oops"))
    assert (report["exit"], rules(report)) == (1, ["migration-failed", "orphans"])


def test_a_command_gets_the_url_and_no_shell_and_its_output_has_no_password(postgresql, tmp_path, capsys):
    code = "import os, sys; print(os.environ['DATABASE_URL'], sys.argv[1]); sys.stderr.write(sys.argv[2])"
    report = gate_db("migrate", "--url", shop(postgresql).url, "--", sys.executable, "-c", code, "$HOME;*", PASSWORD)
    output = capsys.readouterr().err
    assert f"{postgresql.url.replace(PASSWORD, '***')} $HOME;*\n***\n" in output
    assert (report["exit"], PASSWORD in output + str(report)) == (0, False)


def test_gate_yamls_command_runs_in_a_shell_in_its_folder(sqlite, tmp_path, monkeypatch):
    write_files(tmp_path, {"gate.yaml": "database: {url_env: PG_DSN, command: 'echo $PG_DSN > ran'}", "app/x": ""})
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    monkeypatch.setenv("PG_DSN", shop(sqlite).url)
    assert gate_db("migrate", folder=tmp_path / "app")["exit"] == 0
    assert (tmp_path / "ran").read_text() == sqlite.url + "\n"


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["--", "no-such-program"], "`no-such-program` failed with status 127: it could not be started"),
        (["--migration-timeout", "0.2", "--", "sleep", "30"], "`sleep` ran out of time"),
        (["--", "sh", "-c", "kill -9 $$"], "`sh` was killed by signal 9"),
    ],
)
def test_a_command_that_fails_blocks(sqlite, words, told):
    report = gate_db("migrate", "--url", shop(sqlite).url, *words)
    assert (report["exit"], [message[: len(told)] for message in messages(report)]) == (1, [told])


def test_the_checks_deadline_does_not_bind_the_migration(sqlite):
    assert gate_db("migrate", "--url", shop(sqlite).url, "--timeout", "1", "--", "sleep", "1.2")["exit"] == 0


def test_databases_go_in_turn_until_one_does_not_pass(sqlite, tmp_path, monkeypatch):
    one, two, three = (shop(sqlite._replace(name=str(tmp_path / f"{name}.db"))) for name in "abc")
    one.run("DELETE FROM orders")
    monkeypatch.setenv("DATABASE_URL", f"{one.url}\n{two.url}\n{three.url}")
    report = gate_db("migrate", "--url-env", "DATABASE_URL", *on_sqlite("DELETE FROM customers WHERE id = 1"))
    assert (report["exit"], [finding["message"].partition(":")[0] for finding in report["findings"]]) == (1, [two.name])
    assert [len(each.rows("SELECT 1 FROM customers")) for each in (one, two, three)] == [2, 2, 3]
    assert [gap["what"] for gap in report["unverified"]] == [three.name]


def test_tenants_no_command_and_no_server_are_refused(sqlite, postgresql, tmp_path):
    assert gate_db("migrate", "--url", sqlite.url, "--schema", "t_*", "--", "true")["exit"] == 2
    assert gate_db("migrate", "--url", sqlite.url)["exit"] == 2
    report = gate_db("migrate", "--url", postgresql.url_as("admin", "wrong-one"), "--", "touch", tmp_path / "ran")
    assert (report["exit"], (tmp_path / "ran").exists()) == (3, False)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_reaches_what_the_command_started(sqlite, tmp_path, number):
    inner = "trap 'touch stopped; exit 1' TERM INT; touch started; while :; do sleep 0.05; done"
    words = ["db", "migrate", "--no-project", "--format", "json", "--url", shop(sqlite).url, "--", "sh", "-c"]
    with subprocess.Popen(
        [sys.executable, "-m", "gate", *words, f'sh -c "{inner}" 2> /dev/null; exit 1'],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
    ) as gate:
        wait_for((tmp_path / "started").exists)
        gate.send_signal(number)
        wait_for((tmp_path / "stopped").exists)
        output = gate.communicate()[0]
    if number != signal.SIGKILL:
        assert (gate.returncode, messages(json.loads(output))) == (1, [f"`sh` was stopped by {number.name}"])


def test_a_command_that_stops_short_of_the_head_is_held_to_its_target(sqlite, tmp_path):
    late = 'op.create_unique_constraint("u", "customers", ["email"])'
    report = migrated(
        shop(sqlite), tmp_path, TABLE, late, words=["--", sys.executable, "-m", "alembic", "upgrade", "+1"]
    )
    assert (report["exit"], rules(report), stamp_of(sqlite)) == (0, [], "0002")


@pytest.mark.parametrize(
    "words", [[], ["--", sys.executable, "-m", "alembic", "upgrade", "head"]], ids=["own", "given"]
)
def test_with_nothing_pending_no_large_table_is_scanned(postgresql, tmp_path, words):
    shop(postgresql).run(unchecked(postgresql, "INSERT INTO orders SELECT i, i FROM generate_series(10, 10010) i"))
    report = migrated(postgresql, tmp_path, words=words)
    assert (report["exit"], rules(report), "foreign keys" in report["checked"]) == (0, [], False)
    assert "the rows under 1 of the foreign keys" in [gap["what"] for gap in report["skipped"]]


def test_which_commands_are_known_to_be_alembics(tmp_path):
    with chdir(project_of(tmp_path, "pass", "pass")):
        setting, address = Setting(DatabaseRequest()), parse_address("sqlite:///x.db")
        for text, expected in {
            "alembic upgrade head": (True, True, ""),
            "uv run --frozen alembic -c alembic.ini -x a=b upgrade 0002": (True, True, "0002"),
            ".venv/bin/flask --app shop db upgrade": (True, True, ""),
            "alembic -c other.ini upgrade head": (False, True, ""),
            "alembic upgrade head --sql": (False, True, ""),
            "alembic downgrade -1": (False, False, ""),
            "make migrate": (False, True, ""),
        }.items():
            assert migrator_for(setting, address, Step(text.split()))[3:] == expected, text
    reached = {target: history_up_to(setting.project.history, target, ["0001"]) for target in ("0002", "+2", "000")}
    assert [history and history.heads() for history in reached.values()] == [["0002"], ["0003"], None]

import pytest

from tests.gate.readers.migrations.support import ENV, INI, project, script
from tests.gate_db import alembic_project, revision
from tests.support import checked, places, workflow, write_files

_FORK = (script("a"), script("b", "a"), script("c", "b"), script("d", "a"))
_BRANCHES = (script("a"), script("b", "a", "branch_labels = ('shop',)"), script("c", "a", "branch_labels = 'blog'"))
_LONG = "0002_add_a_currency_to_the_orders"


def found(files, **request):
    report = checked(files, select=("migration",), **request)
    assert report.unverified == []
    return report.findings


def only(files, rule):
    [finding] = found(files)
    assert finding.rule == f"migration/{rule}"
    return finding


def test_a_fork_names_the_line_to_change():
    finding = only(project(*_FORK), "multiple-heads")
    assert finding.message == "the revisions have 2 heads, `c`, `d`, so an upgrade to `head` will refuse to run"
    assert finding.fix.startswith(
        "If `d` has run nowhere yet, make its `down_revision` `c`. Otherwise run `alembic merge"
    )
    assert places(finding) == ["migrations/versions/3_step.py:2", "migrations/versions/2_step.py:1"]


def test_a_merge_mends_a_fork_and_a_dependency_does_not():
    assert found(project(*_FORK, script("e", ("c", "d")))) == []
    only(project(*_FORK, script("e", "c", "depends_on = 'd'")), "multiple-heads")


def test_a_fork_that_the_change_brings_blocks():
    assert [one.rule for one in found(project(*_FORK), base=project(*_FORK[:3]))] == ["migration/multiple-heads"]


@pytest.mark.parametrize(
    "files",
    [
        workflow("alembic -c alembic.ini upgrade heads"),
        {"run.sh": "# alembic upgrade head\necho 'then alembic upgrade head'\nalembic upgrade shop@head\n"},
        {"cli.py": "command.upgrade(config(), 'heads')\nHELP = 'Run alembic upgrade head'\n"},
        {"job.yaml": "args:\n  - alembic\n  - upgrade\n  - heads\n"},
        {"Procfile": "release: flask db upgrade heads\n"},
    ],
)
def test_heads_that_the_commands_provide_for_pass(files):
    assert found(project(*_FORK) | files) == []
    assert found(project(*_BRANCHES) | files) == []


@pytest.mark.parametrize(
    "files",
    [
        workflow("uv run alembic upgrade head"),
        {"Dockerfile": 'FROM python\nCMD ["alembic", "upgrade", "head"]\n'},
        {"cli.py": "command.upgrade(config, revision='head')\n"},
        {"Makefile": "migrate:\n\tflask db upgrade && true\n"},
    ],
)
def test_labelled_branches_fail_only_a_command_that_asks_for_one_head(files):
    assert found(project(*_BRANCHES)) == []
    finding = only(project(*_BRANCHES) | files, "multiple-heads")
    assert (finding.locations[0].path, finding.fix[:18]) == (*files, "Upgrade to `heads`")


def test_a_fork_within_a_labelled_branch():
    files = project(*_BRANCHES, script("d", "b"), script("e", "b")) | workflow("alembic upgrade shop@head")
    assert "2 heads, `d`, `e`, so an upgrade to `shop@head`" in only(files, "multiple-heads").message


@pytest.mark.parametrize(
    ("parent", "fix"),
    [
        ("1975ea83", "Write the id as `1975ea83b712`."),
        ("1975ea83b721", "Write the id as `1975ea83b712`."),
        ("0_step", "Write the id as `1975ea83b712`."),
        ("None", "Write `None`, without quotes, if it is the first revision."),
        ("ffff", "Commit the revision that is missing, or follow `1975ea83b712`."),
        ("astray", "Move migrations/astray.py to migrations/versions: Alembic does not look where it lies."),
    ],
)
def test_a_missing_parent_is_one_finding_with_the_likely_cause(parent, fix):
    files = project(script("1975ea83b712"), script("b", parent), script("c", "b")) | {"migrations/astray.py": ""}
    finding = only(files, "missing-parent")
    assert (finding.fix, places(finding)[0]) == (fix, "migrations/versions/1_step.py:2")


def test_a_dependency_is_an_id_or_a_label():
    assert found(project(*_BRANCHES, script("d", "b", "depends_on = 'blog'"))) == []
    finding = only(project(*_BRANCHES, script("d", "b", "depends_on = 'news'")), "missing-parent")
    assert finding.message.startswith("revision `d` depends on `news`, which is no revision")


def test_a_cycle_shows_each_link():
    finding = only(project(script("a", "c"), script("b", "a"), script("c", "b")), "cycle")
    assert [at.label for at in finding.locations] == ["`a` needs `c`", "`c` needs `b`", "`b` needs `a`"]


def test_a_copied_file_is_one_finding():
    finding = only(project(script("a"), script("b", "a"), script("b", "b"), script("d", "c")), "duplicate-id")
    assert places(finding) == ["migrations/versions/2_step.py:1", "migrations/versions/1_step.py:1"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("def helper(): ...\n", "sets no `revision`"),
        ("", "sets no `revision`"),
        ("revision = 'b'\ndef upgrade(): ...\n", "sets no `down_revision`"),
        ("revision = 2\ndown_revision = 'a'\n", "`revision` is not text"),
        ("revision = 'b'\ndown_revision = 'a'\ndef up(): ...\n", "has no `upgrade` function"),
        (script("2024-01-01", "a"), "holds `-`"),
    ],
)
def test_a_file_that_alembic_fails_on(text, words):
    assert words in only(project(script("a"), text), "unloadable-revision").message


def test_files_that_alembic_passes_over():
    names = ("__init__.py", "README", ".#b.py", "b.py.bak", "old/b.py")
    assert found(project(script("a")) | {f"migrations/versions/{name}": "" for name in names}) == []


@pytest.mark.parametrize(
    "files",
    [
        {"alembic.ini": INI + "sqlalchemy.url = sqlite:///shop.db"},
        {"migrations/env.py": ENV + "class Impl(PostgresqlImpl):\n    def version_table_impl(self): ...\n"},
        {"migrations/versions/0_step.py": script("a") + "op.alter_column('alembic_version', 'version_num', type_=T)"},
        {"start.sh": "psql -c 'ALTER TABLE alembic_version ALTER COLUMN version_num TYPE varchar(255)'"},
    ],
)
def test_a_long_id_passes_where_it_fits(files):
    only(project(script("a"), script(_LONG, "a")), "id-too-long")
    assert found(project(script("a"), script(_LONG, "a")) | files) == []


@pytest.mark.parametrize("name", [_LONG[:32], _LONG])
def test_the_longest_id_is_the_databases_own(any_database, name, tmp_path, monkeypatch):
    from alembic import command, config
    from sqlalchemy.exc import DBAPIError

    from migrations_check.address import parse_address

    files = alembic_project() | {"migrations/versions/first.py": revision(name, None, "pass")}
    files["alembic.ini"] = f"{INI}sqlalchemy.url = {any_database.kind}://\n"
    monkeypatch.chdir(write_files(tmp_path, files))
    monkeypatch.setenv("PG_DSN", str(parse_address(any_database.url).for_sqlalchemy()))
    try:
        command.upgrade(config.Config("alembic.ini"), "head")
    except DBAPIError:
        only(files, "id-too-long")
    else:
        assert found(files) == []

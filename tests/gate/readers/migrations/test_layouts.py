import pytest

from gate.readers.migrations import find_histories
from gate.report.first_spec import first_spec
from tests.gate.readers.migrations.support import ENV, INI, history_of, project, script
from tests.support import checked, model_of, reading_of


def environment(folder):
    return {f"{folder}/env.py": ENV, f"{folder}/versions/a.py": script("a")}


def folders(files):
    return [history.folder for history in find_histories(reading_of(files))]


@pytest.mark.parametrize(
    ("path", "location", "folder", "run_from"),
    [
        ("alembic.ini", "migrations", "migrations", ""),
        ("alembic.ini", "./db/steps/", "db/steps", ""),
        ("conf/db.ini", "%(here)s/../db/steps", "db/steps", "conf"),
        ("api/conf/prod.cfg", "db/steps", "api/db/steps", "api"),
        ("alembic.ini", "shop.db:steps", "src/shop/db/steps", ""),
        ("alembic.ini", "/app/db/steps", "db/steps", ""),
        ("alembic.ini", "%(top)s/steps\ntop = db", "db/steps", ""),
        ("alembic.ini", "db\\steps", "db/steps", ""),
    ],
)
def test_the_script_location_is_followed(path, location, folder, run_from):
    history = history_of({path: f"[alembic]\nscript_location = {location}\n", **environment(folder)})
    assert (history.config, history.folder, history.run_from) == (path, folder, run_from)
    assert list(history.revisions) == ["a"]


@pytest.mark.parametrize(
    "options",
    [
        "version_locations = %(here)s/one %(here)s/two",
        "version_locations = one, two, absent",
        "version_locations = one:two\npath_separator = os",
        "version_locations = one;two\nversion_path_separator = ;",
        "version_locations =\n  one\n  two\npath_separator = newline",
    ],
)
def test_several_version_locations(options):
    files = {"alembic.ini": INI + options, "one/b.py": script("b"), "two/c.py": script("c", "b")}
    history = history_of(files | environment("migrations"))
    assert (list(history.revisions), history.version_folders, history.is_complete) == (["b", "c"], ("one", "two"), True)


@pytest.mark.parametrize(("option", "found"), [("", ["a"]), ("recursive_version_locations = true", ["b", "a"])])
def test_inner_folders_are_read_only_when_asked_for(option, found):
    files = {"alembic.ini": INI + option, "migrations/versions/2024/b.py": script("b", "a")}
    assert list(history_of(files | environment("migrations")).revisions) == found


def test_revisions_from_an_installed_package_leave_the_history_incomplete():
    files = project(script("b", "a")) | {"alembic.ini": INI + "version_locations = migrations/versions base:versions"}
    assert not history_of(files).is_complete
    assert checked(files).findings == []


def test_pyproject_configures_alone_or_beside_an_ini():
    toml = '[tool.alembic]\nscript_location = "%(here)s/db"\nversion_locations = ["%(here)s/more"]\n'
    files = {"pyproject.toml": toml, "more/b.py": script("b"), **environment("db")}
    assert (history_of(files).config, list(history_of(files).revisions)) == ("pyproject.toml", ["b"])
    history = history_of(files | {"alembic.ini": "[alembic]\nsqlalchemy.url = mysql+pymysql://db/shop\n"})
    assert (history.config, list(history.revisions), history.dialect) == ("alembic.ini", ["b"], "mysql")


def test_each_section_is_an_environment_unless_it_runs_the_same_revisions():
    ini = "[core]\nscript_location = core\n[eu]\nscript_location = tenant\n[us]\nscript_location = tenant\n"
    histories = find_histories(reading_of({"alembic.ini": ini, **environment("core"), **environment("tenant")}))
    assert [(one.section, one.folder) for one in histories] == [("core", "core"), ("eu", "tenant")]


def test_flask_migrate_keeps_an_ini_with_no_location_beside_env_py():
    env = "from alembic import context\ncontext.configure(connection=c, **app.extensions['migrate'].configure_args)\n"
    history = history_of(
        {**environment("api/migrations"), "api/migrations/alembic.ini": "[alembic]\n", "api/migrations/env.py": env}
    )
    assert (history.config, history.run_from, history.is_flask) == ("api/migrations/alembic.ini", "api", True)


def test_an_environment_with_no_configuration_is_found_and_another_env_py_is_not():
    assert folders({**environment("shop/db"), "shop/env.py": "import os\n", "shop/versions/v1.py": ""}) == ["shop/db"]


def test_code_may_give_each_dialect_a_folder():
    files = {
        "db/env.py": ENV,
        "db/versions/postgresql/a.py": script("a"),
        "db/versions/sqlite/b.py": script("b"),
        "cli.py": 'config.set_main_option("version_locations", folder)\n',
    }
    found = [(one.dialect, list(one.revisions)) for one in find_histories(reading_of(files))]
    assert found == [("postgresql", ["a"]), ("sqlite", ["b"])]


def test_folders_that_are_only_guessed_give_no_finding():
    files = project(script("a")) | {
        "migrations/versions/helpers/keys.py": "",
        "cli.py": "import alembic\nalembic.ScriptDirectory('migrations', version_locations=[])\n",
    }
    report = checked(files, select=("migration",))
    assert report.findings == []
    assert "migrations" in [gap.what for gap in report.skipped]


def test_a_location_that_leads_nowhere_is_listed_and_the_revisions_are_still_judged():
    report = checked(project(script("b", "a")) | {"alembic.ini": "[alembic]\nscript_location = alembic\n"})
    assert [one.rule for one in report.findings] == ["migration/missing-parent"]
    assert "its `script_location`, `alembic`, has no env.py here" in [gap.why for gap in report.skipped]


def test_a_template_with_no_revisions_is_no_second_environment():
    assert folders({**environment("db"), "plugin/env.py": ENV, "plugin/script.py.mako": ""}) == ["db"]


def test_a_named_folder_of_another_tool_is_listed_as_skipped():
    report = checked({"gate.yaml": "database: {folder: shop/migrations}", "shop/migrations/0001_initial.py": ""})
    assert [gap.what for gap in report.skipped] == ["gate.yaml:1"]


def test_a_parent_may_be_where_code_says_the_revisions_are():
    report = checked(
        project(script("b", "a")) | {"cli.py": 'x.set_main_option("version_locations", plugins)\nx = plugins = 0\n'}
    )
    assert [one for one in report.findings if one.rule.startswith("migration/")] == []
    assert "cli.py:1" in [gap.what for gap in report.skipped]


def test_tests_and_examples_are_left_out_unless_named():
    files = {**environment("db"), **environment("tests/db"), **environment("examples/db")}
    assert folders(files) == ["db"]
    for key in ("alembic", "folder"):
        assert folders(files | {"gate.yaml": f"database: {{{key}: examples/db}}"}) == ["examples/db"]
    assert folders(files | {"gate.yaml": "database: {folder: tests/db/versions}"}) == ["tests/db"]


@pytest.mark.parametrize(
    ("setting", "why"),
    [
        ("alembic: alembic.cfg", "there is no file `alembic.cfg`"),
        ("alembic: other.ini", "`other.ini` has no `script_location` that leads to an env.py"),
        ("alembic: broken.ini", "`broken.ini`: it is not a valid ini file (MissingSectionHeaderError)"),
        ("alembic: docs", "there is no Alembic environment in `docs`"),
        ("folder: migration", "there is no folder `migration`"),
    ],
)
def test_a_setting_that_names_nothing_is_reported(setting, why):
    others = {"other.ini": "[alembic]\nscript_location = gone\n", "broken.ini": "a = 1\n", "docs/index.md": ""}
    report = checked(project(script("a")) | others | {"gate.yaml": f"database: {{{setting}}}"})
    assert why in [gap.why for gap in report.unverified]


def test_a_nested_project_is_judged_once_and_revisions_are_counted():
    inner = {f"api/{path}": text for path, text in project(script("a"), script("b", "a"), script("c", "a")).items()}
    report = checked(inner | {"api/gate.yaml": "database: {alembic: alembic.ini}"})
    assert [one.rule for one in report.findings] == ["migration/multiple-heads"]
    assert report.checked["revisions"] == 3


@pytest.mark.parametrize(
    ("files", "line"),
    [
        (project(script("a")), "alembic: alembic.ini"),
        (
            {"pyproject.toml": '[tool.alembic]\nscript_location = "db"\n', **environment("db")},
            "alembic: pyproject.toml",
        ),
        (environment("shop/db"), "alembic: shop/db"),
    ],
)
def test_init_names_the_environment_in_a_way_that_is_read_back(files, line):
    written = first_spec(model_of(files), [])
    assert f"  {line}\n" in written
    assert list(history_of(files | {"gate.yaml": written}).revisions) == ["a"]


def test_files_as_windows_saves_them():
    files = {path: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode() for path, text in project(script("a")).items()}
    assert list(history_of(files).revisions) == ["a"]

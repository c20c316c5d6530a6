import shutil

import pytest

from gate.cli.main import run
from gate.readers.reading import decode
from gate.workflows.projects import spec_in
from tests.support import ROOT, write_files


@pytest.fixture
def shop(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("gate.yaml"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_it_writes_what_the_repository_shows_and_that_passes(shop):
    assert run(["init"]) == 0
    spec = spec_in(decode((shop / "gate.yaml").read_bytes(), "gate.yaml"))
    assert spec.versions["python"].text == "3.12"
    assert spec.env["AWS_REGION"].shape.equals == "eu-central-1"
    assert [name.text for name in spec.services["shop"].env] == ["SHOP_DSN"]
    production = spec.environments["production"]
    assert (production.namespace.text, [path.text for path in production.manifests]) == ("shop", ["k8s"])
    assert run(["check"]) == 0


def test_it_says_where_the_repository_disagrees(shop, capsys):
    write_files(shop, {".python-version": "3.10\n"})
    assert run(["init"]) == 0
    assert ".python-version:1:1" in capsys.readouterr().out
    assert run(["check"]) == 0


def test_it_never_overwrites(shop, capsys):
    write_files(shop, {"gate.yaml": "# mine\n"})
    assert (run(["init"]), run(["init", "--print"])) == (2, 0)
    assert "services:" in capsys.readouterr().out
    assert (shop / "gate.yaml").read_text() == "# mine\n"


def test_odd_names_stay_text(tmp_path, monkeypatch):
    manifest = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: a}\n"
    monkeypatch.chdir(write_files(tmp_path, {"a: [b] #c/a.yaml": manifest}))
    assert (run(["init"]), run(["check", "--env", "a: [b] #c"])) == (0, 0)


def test_a_pin_that_separate_services_disagree_on_is_left_as_a_comment(shop):
    job = "on: push\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    job += "      - {uses: actions/setup-python@v5, with: {python-version: '3.9'}}\n"
    job += "      - run: pip install pytest && pytest\n"
    write_files(shop, {"other/Dockerfile": "FROM example.com/base\n", ".github/workflows/test.yml": job})
    assert (run(["init"]), run(["check"])) == (0, 0)
    assert '# python: "3.12"' in (shop / "gate.yaml").read_text()


@pytest.mark.parametrize(
    "files",
    [
        {"tools/queues.py": 'import boto3\nboto3.client("sqs", region_name="eu-west-1")\n'},
        {
            "report.py": 'import os\nos.getenv("DATABASE_URL")\nos.getenv("DATABASE_URL")\n',
            "b.py": 'import os\nos.getenv("DB_URI")\n',
        },
    ],
)
def test_no_line_of_its_own_blocks_the_repository(shop, files):
    write_files(shop, files)
    assert (run(["check"]), run(["init"]), run(["check"])) == (0, 0, 0)


def test_the_defaults_of_a_chart_that_nothing_installs_are_no_environment(tmp_path, monkeypatch, capsys):
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: x/a}]}\n"
    chart = {"chart/Chart.yaml": "apiVersion: v2\nname: a\nversion: 1.0.0\n", "chart/templates/pod.yaml": pod}
    code = {"Dockerfile": "FROM debian\nCOPY . .\nCMD python3 a.py\n", "a.py": 'import os\nos.environ["HOST_URL"]\n'}
    monkeypatch.chdir(write_files(tmp_path, chart | code))
    assert (run(["init"]), run(["check", "--select", "env"])) == (0, 0)
    assert "\n# environments:" in (tmp_path / "gate.yaml").read_text()


def test_a_folder_of_alternatives_is_no_environment(tmp_path, monkeypatch):
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: %s}]}\n"
    files = {"choices/small.yaml": pod % "x/a", "choices/large.yaml": pod % "x/b", "k8s/a.yaml": pod % "x/a"}
    monkeypatch.chdir(write_files(tmp_path, files))
    assert (run(["check"]), run(["init"]), run(["check"])) == (0, 0, 0)
    assert list(spec_in(decode((tmp_path / "gate.yaml").read_bytes(), "gate.yaml")).environments) == ["k8s"]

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
    job += "      - {uses: actions/setup-python@v5, with: {python-version: '3.9'}}\n      - run: pytest\n"
    write_files(shop, {"other/Dockerfile": "FROM example.com/base\n", ".github/workflows/test.yml": job})
    assert (run(["init"]), run(["check"])) == (0, 0)
    assert '# python: "3.12"' in (shop / "gate.yaml").read_text()

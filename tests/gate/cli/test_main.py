"""The real command, on disk and with real git."""

import json
import os
import subprocess
import sys

import pytest

from gate.report.formats import FORMATS
from tests.support import ROOT, program, write_files

BAD = "kubectl get pods --no-such-flag\n"


def gate(folder, *words, stdin="", flags=()):
    env = {**os.environ, "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-P", *flags, "-m", "gate", *words]
    return subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, text=True, timeout=60)


def git(folder, *words):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    env = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    subprocess.run([program("git"), *settings, *words], cwd=folder, env=env, check=True, capture_output=True)


def commit(folder, files):
    git(write_files(folder, files), "init", "-q", "-b", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "Change")


def paths(done):
    return [finding["locations"][0]["path"] for finding in json.loads(done.stdout)["findings"]]


def test_the_bundled_example():
    assert gate(ROOT, "check", "examples/shop").returncode == 0
    done = gate(ROOT, "check", "examples/shop/reply.md", "--format", "json")
    assert (done.returncode, paths(done)) == (1, ["examples/shop/reply.md"] * 5)


@pytest.mark.parametrize("format", FORMATS)
def test_the_format_never_changes_the_exit_code(tmp_path, format):
    codes = [
        gate(tmp_path, "check", "--format", format, *words).returncode for words in (["-c", "ls"], ["-c", BAD], [])
    ]
    assert codes == [0, 1, 3]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["check", "missing"], "missing: there is no such file"),
        (["check", "--select", "kubctl"], "Did you mean `kubectl`?"),
        (["check", "--form", "json"], "unrecognized arguments"),
        (["explain", "ci/masked"], "Did you mean `ci/masked-failure`?"),
        (["check", "--config", "."], "this is a folder"),
        ([], "required"),
    ],
)
def test_wrong_usage(tmp_path, words, said):
    done = gate(tmp_path, *words)
    assert (done.returncode, done.stdout, said in done.stderr) == (2, "", True)


def test_explain(tmp_path):
    assert "ci/poll-runs-out" in gate(tmp_path, "explain").stdout
    assert "shell: bash" in gate(tmp_path, "explain", "ci/masked-failure").stdout


@pytest.mark.parametrize(
    "text", [BAD, "FROM a\nRUN " + BAD, "apiVersion: v1\nkind: Pod\n bad: [\n", f"```sh\n{BAD}```"]
)
def test_stdin(tmp_path, text):
    assert paths(gate(tmp_path, "check", "-", "--format", "json", stdin=text)) == ["<stdin>"]


def test_a_command_runs_where_the_user_stands_and_is_never_executed(tmp_path):
    commit(tmp_path, {"k8s/a.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"})
    codes = [
        gate(folder, "check", "-c", "kubectl apply -f a.yaml").returncode for folder in (tmp_path / "k8s", tmp_path)
    ]
    assert codes == [0, 1]
    gate(tmp_path, "check", "-c", "echo $(touch made) > made")
    assert not (tmp_path / "made").exists()


def test_a_command_imports_nothing_heavy(tmp_path):
    imported = gate(tmp_path, "check", "-c", "kubectl get pods", flags=["-X", "importtime"]).stderr.split()
    assert {"jsonschema", "jsonschema_rs", "tree_sitter", "packaging"}.isdisjoint(imported)


@pytest.mark.parametrize("in_git", [True, False])
def test_new_files_are_read_and_ignored_ones_only_when_named(tmp_path, in_git):
    (commit if in_git else write_files)(tmp_path, {".gitignore": "build/\n", "gone.sh": BAD, "gate.yaml": ""})
    (tmp_path / "gone.sh").unlink()
    write_files(tmp_path, {"ops/né w.sh": BAD, "build/a.sh": BAD})
    assert paths(gate(tmp_path / "ops", "check", "--format", "json")) == ["ops/né w.sh"]
    assert paths(gate(tmp_path, "check", "build", "--format", "json")) == ["build/a.sh"]


def test_a_link_out_of_the_repository_is_not_followed(tmp_path):
    write_files(tmp_path, {"outside.sh": BAD, "repo/gate.yaml": ""})
    (tmp_path / "repo/a.sh").symlink_to(tmp_path / "outside.sh")
    done = gate(tmp_path / "repo", "check")
    assert (done.returncode, "outside the repository" in done.stdout) == (3, True)


def test_base_is_where_the_branch_left_it(tmp_path):
    commit(tmp_path, {"old.sh": BAD})
    git(tmp_path, "branch", "change")
    commit(tmp_path, {"old.sh": "echo mended\n", "gate.yaml": "versions: {go: '1'}\n"})
    git(tmp_path, "checkout", "-q", "change")
    assert gate(tmp_path, "check", "--base", "main").returncode == 0
    write_files(tmp_path, {"new.sh": BAD})
    assert paths(gate(tmp_path, "check", "--base", "main", "--format", "json")) == ["new.sh"]


def test_a_base_that_a_shallow_clone_lacks(tmp_path):
    commit(tmp_path / "origin", {"a.sh": "echo a\n"})
    commit(tmp_path / "origin", {"a.sh": "echo b\n"})
    git(tmp_path, "clone", "-q", "--depth=1", (tmp_path / "origin").as_uri(), "clone")
    done = gate(tmp_path / "clone", "check", "--base", "HEAD~1")
    assert (done.returncode, "fetch-depth: 0" in done.stdout) == (3, True)
    assert gate(tmp_path / "origin", "check", "--base=--output=made").returncode == 3


def test_a_shallow_clone_that_cannot_tell_where_the_branch_left(tmp_path):
    origin = tmp_path / "origin"
    for number in range(3):
        commit(origin, {"a.sh": f"echo {number}\n"})
    git(origin, "branch", "change", "HEAD~1")
    git(tmp_path, "clone", "-q", "--depth=1", "--no-single-branch", "-b", "change", origin.as_uri(), "clone")
    assert gate(tmp_path / "clone", "check", "--base", "origin/main").returncode == 3


@pytest.mark.parametrize(
    ("words", "code"), [(["-c", BAD, "-c", "ls"], 1), (["-c", ""], 3), (["-c", "$KUBECTL get --nope", "--strict"], 3)]
)
def test_commands(tmp_path, words, code):
    assert gate(tmp_path, "check", *words).returncode == code

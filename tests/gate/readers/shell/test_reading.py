import pytest

from policies.model.source import UNKNOWN
from tests.support import checked, model_of, places, workflow


def commands(files):
    return [command for run in model_of(files).runs() for command in run.commands]


@pytest.mark.parametrize(
    "wrapper",
    ["sudo -E -u app", "uv run --frozen --with x", "poetry run", "xargs -I{} -n1", "nohup", "exec", "command"],
)
def test_wrappers_are_taken_off(wrapper):
    (command,) = commands({"run.sh": f"{wrapper} alembic upgrade head\n"})
    assert (command.program, command.args[:2]) == ("alembic", ("upgrade", "head"))


def test_a_called_script_is_seen_once_with_its_callers_arguments():
    files = {**workflow("./ci/roll.sh shop"), "ci/roll.sh": '#!/bin/sh\nkubectl -n "$1" get pods\n'}
    (command,) = [command for command in commands(files) if command.program == "kubectl"]
    assert command.args == ("-n", "shop", "get", "pods")
    assert (command.at[:2], command.via[0][:2]) == (("ci/roll.sh", 2), (".github/workflows/deploy.yml", 7))


def test_package_scripts_are_followed():
    files = {**workflow("npm run db"), "package.json": '{"scripts": {"db": "prisma migrate deploy"}}'}
    assert ("migrate", "deploy") in [command.args for command in commands(files)]


def test_what_branches_disagree_on_is_unknown():
    *_, command = commands({"run.sh": 'if grep -q a b; then n=a; else n=b; fi\nkubectl -n "$n" get "$1"\n'})
    assert command.args == ("-n", UNKNOWN, "get", UNKNOWN)


@pytest.mark.parametrize(
    ("script", "line"), [("echo a\nif true; then\n  echo b\n", 2), ("echo a\necho 'b\n", 2), ("a\nb\nfi\n", 3)]
)
def test_a_syntax_error_has_its_line(script, line):
    (finding,) = checked({"run.sh": script}).findings
    assert (finding.rule, places(finding)) == ("syntax/shell", [f"run.sh:{line}"])


@pytest.mark.parametrize(
    "script",
    [
        "f() { f; f; }\nf\n",
        "x=a\nwhile true; do x=$x$x; done\n",
        "echo {1..999999999}{a,b}\n",
        "(" * 5000 + "a" + ")" * 5000,
        "for a in 1 2 3 4 5 6 7 8 9; do " * 12 + "echo; " + "done; " * 12,
    ],
    ids=["recursion", "doubling", "braces", "nesting", "loops"],
)
def test_a_script_that_explodes_leaves_the_others_checked(script):
    report = checked({"a.sh": script, "b.sh": "kubectl get pods --no-such-flag\n"})
    assert "b.sh:1" in [places(finding)[0] for finding in report.findings]
    assert not any("bug" in gap.why for gap in report.unverified)

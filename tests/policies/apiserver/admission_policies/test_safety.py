"""Runaway expressions, secrets in messages, and a missing engine."""

import subprocess
import sys

import pytest

from policies.apiserver.cel import engine
from tests.admission import report, repository, rule, under, verdict
from tests.objects import container, plain, pod
from tests.support import ROOT, write_files

PODS, MAPS = rule("pods"), rule("configmaps")
MAP = plain("ConfigMap", "settings", data={"size": "3"})


DIGITS = str(list(range(10)))


@pytest.mark.parametrize(
    "expression",
    [
        f"{DIGITS}.all(x, " * 12 + "true" + ")" * 12,
        "size(['ab']" + ".map(x, x + x + x + x)" * 25 + "[0]) > 0",
        "size('aaaa'" + ".replace('a', 'aaaaaaaaaaaaaaaa')" * 12 + ") > 0",
        "[[1]]" + ".map(x, [x, x, x, x])" * 24 + ".all(x, x == x)",
    ],
)
def test_a_runaway_expression_is_stopped(expression):
    many = [plain("ConfigMap", f"map-{index}") for index in range(200)]
    result = report(under([MAPS], f"{expression} || true"), *many)
    assert result.findings == []
    assert [(gap.what, "too many steps" in gap.why) for gap in result.unverified] == [
        ("ConfigMap/map-0 and 199 more against ValidatingAdmissionPolicy/house", True)
    ]


def test_a_regular_expression_takes_linear_time():
    one = plain("ConfigMap", "long", data={"text": "a" * 5000 + "!"})
    assert verdict(repository(under([MAPS], "object.data.text.find('(a+)+$') != ''"), one)) == "deny"


HIDDEN = "plum-orchard-91"


@pytest.mark.parametrize(
    ("one", "text"),
    [
        (plain("Secret", "s", stringData={"a": HIDDEN}), "'it is ' + object.data.a"),
        (plain("Secret", "s", stringData={"a": HIDDEN}), "'it is %s'.format([object.data])"),
        (pod(containers=[container(env=[{"name": "A", "value": HIDDEN}])]), "string(variables.first.env[0].value)"),
        (plain("ConfigMap", "m", data={"db-password": HIDDEN}), "string(object.data['db-password'])"),
    ],
)
def test_a_message_expression_cannot_print_a_secret(one, text):
    first = {"name": "first", "expression": "object.spec.containers[0]"}
    validation = {"expression": "false", "messageExpression": text, "message": "plain"}
    (found,) = report(under([rule("*")], validation, variables=[first]), one).findings
    assert found.message.endswith("`house`: plain")


def test_neither_a_login_nor_a_computed_key_is_printed():
    one = plain("ConfigMap", "m", data={"url": f"postgres://app:{HIDDEN}@db/app"})
    validation = {"expression": "false", "messageExpression": "'url is ' + object.data.url"}
    found = report(under([MAPS], validation, "object.data[object.data.url] == ''"), one).findings
    assert len(found) == 2
    assert HIDDEN not in str(found)


def test_without_the_engine_a_matching_policy_is_unverified(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    monkeypatch.setattr(engine, "_plain", engine._plain.__wrapped__)
    result = report(under([MAPS], "'never compiled before' == ''"), MAP)
    assert (result.findings, result.verdict) == ([], "unverified")
    assert "cel-expr-python" in result.unverified[0].why


def test_the_engine_is_not_imported_until_a_policy_matches(tmp_path):
    write_files(tmp_path, repository(under([PODS], "false"), MAP))
    command = [sys.executable, "-X", "importtime", "-m", "gate", "check", "--select", "policy"]
    done = subprocess.run(command, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert (done.returncode, "admission_policies" in done.stderr, "cel_expr_python" in done.stderr) == (0, True, False)

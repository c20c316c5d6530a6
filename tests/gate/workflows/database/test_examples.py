"""Each `db` rule's example, on a real server."""

import pytest

from policies.registry import load_rule, rule_ids
from tests.gate_db import gate_db
from tests.support import write_files


def run_example(rule, text, request, folder, monkeypatch):
    example, scene = rule.example, rule.example.in_database
    database = request.getfixturevalue(scene.dialect)
    files = {**example.beside, example.path: text}
    if script := files.get("database.sql"):
        database.run(script)
    monkeypatch.setenv("PG_DSN", database.url)
    write_files(folder, {"gate.yaml": "database: {url_env: PG_DSN}\n", **files})
    server = ["--server", database.url] if scene.command == "rehearse" and scene.dialect != "sqlite" else []
    return gate_db(scene.command, *server, folder=folder)


RULES = [load_rule(one) for one in rule_ids() if one.startswith("db/")]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_example_fires_with_a_fix(rule, request, tmp_path, monkeypatch):
    report = run_example(rule, rule.example.bad, request, tmp_path, monkeypatch)
    fired = [finding for finding in report["findings"] if finding["rule"] == rule.id]
    assert fired, report
    assert all(finding["fix"] and finding["subject"] for finding in fired)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_twin_passes(rule, request, tmp_path, monkeypatch):
    report = run_example(rule, rule.example.good, request, tmp_path, monkeypatch)
    assert (report["verdict"], report["findings"]) == ("pass", []), report

import sys

import pytest

from migrations_check.errors import CannotAsk
from migrations_check.project.interpreter import interpreter_for


def program(path, text="#!/bin/sh\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return str(path)


def test_each_source_gives_way_to_the_one_before_it(tmp_path):
    env = {"PATH": str(tmp_path / "bin")}

    def chosen(named=None):
        return interpreter_for(named, [str(tmp_path / "api"), str(tmp_path)], env).path

    assert chosen() == sys.executable
    beside = program(tmp_path / "bin/python")
    program(tmp_path / "bin/alembic")
    assert chosen() == beside
    behind = program(tmp_path / "a tool/bin/python3.9")
    program(tmp_path / "bin/alembic", f"#!/bin/sh\n'''exec' \"{behind}\" \"$0\" \"$@\"\n' '''\n")
    assert chosen() == behind
    assert program(tmp_path / "venv/bin/python") == chosen()
    inner = program(tmp_path / "api/.venv/bin/python")
    assert chosen() == inner
    env["VIRTUAL_ENV"] = sys.prefix
    assert chosen() == inner
    env["VIRTUAL_ENV"] = str(tmp_path / "active")
    assert program(tmp_path / "active/bin/python") == chosen()
    assert chosen(str(tmp_path / "api/.venv")) == inner


def test_a_named_one_that_is_missing_is_not_replaced(tmp_path):
    with pytest.raises(CannotAsk, match=r"`python2\.5` is not a program"):
        interpreter_for("python2.5", [], {"PATH": str(tmp_path)})

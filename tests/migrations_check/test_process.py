"""The program that migrates, as a process."""

import os
import signal
import time

from migrations_check import process
from migrations_check.process import run_child


def run(script, timeout=None):
    return run_child(["sh", "-c", script], os.environ, None, lambda text: text.replace("secret", "***"), timeout)


def test_a_secret_that_comes_in_two_pieces_is_hidden(capsys):
    ended = run(r"printf 'a sec'; sleep 0.2; printf 'ret\n\377 secret' >&2; exit 3")
    assert (ended.status, *capsys.readouterr()) == (3, "", "a ***\n\ufffd ***\n")


def test_all_of_a_long_output_is_passed_on(capsys):
    assert run("seq 100000").tail[-1] == "100000"
    assert capsys.readouterr().err.count("\n") == 100000


def test_a_daemon_that_keeps_the_pipe_open_is_not_waited_for():
    began = time.monotonic()
    ended = run("sleep 30 & echo $!")
    os.kill(int(ended.tail[0]), signal.SIGTERM)
    assert (ended.status, time.monotonic() - began < 10) == (0, True)


def test_a_program_that_ignores_its_timeout_is_killed(monkeypatch):
    monkeypatch.setattr(process, "_GRACE_SECONDS", 0.1)
    ended = run("trap '' TERM; sleep 30", timeout=0.5)
    assert (ended.status, ended.stopped_by) == (-signal.SIGKILL, "timeout")

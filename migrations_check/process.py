"""Runs a program that changes a database: its output is passed on without secrets, and it never outlives the gate."""

import os
import selectors
import signal
import subprocess
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple

from migrations_check.signals import handling

_GRACE_SECONDS = 10  # from asking a program that is out of time to stop, to killing it
_TICK_SECONDS = 0.1
_TAIL_LINES = 40


class Exit(NamedTuple):
    status: int  # negative for the signal that ended it
    tail: tuple[str, ...] = ()  # its last lines
    stopped_by: str = ""  # `timeout`, or the signal that the gate got and passed on, as `SIGTERM`


def run_child(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str | None,
    hide: Callable[[str], str],
    timeout: float | None = None,
    pass_fds: Sequence[int] = (),
) -> Exit:
    """`env` is all that it gets. Both of its streams go to stderr. Raises `OSError` if it cannot be started."""
    # In a session of its own, a signal reaches what a shell has started too, and Ctrl-C arrives once.
    child = subprocess.Popen(
        argv,
        env={"PYTHONUNBUFFERED": "1", **env},
        cwd=cwd,
        stdin=subprocess.DEVNULL if os.isatty(0) else None,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=pass_fds,
        start_new_session=True,
    )
    stops: list[str] = []

    def stop(number: int, why: str) -> None:
        stops.append(why)
        with suppress(OSError):
            os.killpg(child.pid, number)

    output = _Output(hide)
    deadline = time.monotonic() + timeout if timeout else None
    with child, handling(lambda number, _: stop(number, signal.Signals(number).name)), _ended_with_the_gate(child.pid):
        for chunk in _chunks_of(child):
            output.add(chunk)
            if deadline and time.monotonic() > deadline:
                stop(signal.SIGKILL if "timeout" in stops else signal.SIGTERM, "timeout")
                deadline += _GRACE_SECONDS
        output.finish()
    return Exit(child.returncode, tuple(output.tail), stops[0] if stops else "")


def _chunks_of(child: "subprocess.Popen[bytes]") -> Iterator[bytes]:
    """Until it ends, though a daemon that it left may keep the pipe open. A silent tick gives an empty one."""
    assert child.stdout
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        while child.poll() is None:
            is_ready = selector.select(_TICK_SECONDS)
            chunk = os.read(child.stdout.fileno(), 1 << 16) if is_ready else b""
            if is_ready and not chunk:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_TICK_SECONDS)
            yield chunk
        if selector.select(0):
            yield os.read(child.stdout.fileno(), 1 << 20)


class _Output:
    """Whole lines only, since a password may be split between two reads."""

    def __init__(self, hide: Callable[[str], str]) -> None:
        self._hide, self._held = hide, bytearray()
        self.tail: deque[str] = deque(maxlen=_TAIL_LINES)

    def add(self, chunk: bytes) -> None:
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
        if end:
            self._write(self._held + chunk[:end])
            self._held.clear()
        self._held += chunk[end:]

    def finish(self) -> None:
        if self._held:
            self._write(self._held + b"\n")

    def _write(self, lines: bytearray) -> None:
        text = self._hide(lines.decode(errors="replace"))
        self.tail += filter(str.strip, text.splitlines())
        with suppress(OSError):  # a closed log must not stop a migration halfway
            sys.stderr.write(text)
            sys.stderr.flush()


@contextmanager
def _ended_with_the_gate(group: int) -> Iterator[None]:
    """A gate that is killed loses its lock, so the migration must not go on. The watcher then reads an end of file."""
    script = f"import os, sys; sys.stdin.read() or os.killpg({group}, {signal.SIGTERM.value})"
    words = [sys.executable, "-I", "-S", "-c", script]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    ) as watcher:
        yield
        watcher.communicate(b"done")

"""One line on a terminal that tells what a long run is at."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gate.report.text import printable

_CLEAR = "\r\x1b[K"


@contextmanager
def progress(total: int, title: str = "") -> Iterator[Callable[[str], None]]:
    """Call what it gives as each of `total` steps starts. It writes nothing to a pipe, and leaves nothing behind."""
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield lambda name: None
        return
    width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    began, started = time.monotonic(), 0

    def starting(name: str) -> None:
        nonlocal started
        started += 1
        line = f"[{started}/{total}, {time.monotonic() - began:.0f} s] {f'{title}: ' if title else ''}{name}"
        print(_CLEAR + printable(line)[: width - 1], end="", file=sys.stderr, flush=True)

    try:
        yield starting
    finally:
        print(_CLEAR, end="", file=sys.stderr, flush=True)

"""Ends a wait that neither the server nor the network will end."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

_TICK = 0.05


class Watchdog:
    """One thread for all of a connection's queries: a timer for each would cost more than a small query does."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self.has_fired = False  # during the latest watch
        self._interrupt = interrupt
        self._due: float | None = None
        self._lock = threading.Lock()
        self._stopped: threading.Event | None = None

    @contextmanager
    def watching(self, seconds: float) -> Iterator[None]:
        if not self._stopped:
            self._stopped = threading.Event()
            threading.Thread(target=self._watch, args=[self._stopped], daemon=True).start()
        self.has_fired, self._due = False, time.monotonic() + seconds
        try:
            yield
        finally:
            with self._lock:  # so that a late interrupt cannot hit the next query
                self._due = None

    def stop(self) -> None:
        if self._stopped:
            self._stopped.set()
            self._stopped = None

    def _watch(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TICK):
            with self._lock:
                if self._due is not None and time.monotonic() >= self._due:
                    self.has_fired, self._due = True, None
                    with suppress(Exception):
                        self._interrupt()

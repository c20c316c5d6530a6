"""What a `gate db` command shows on stderr while it works."""

import sys
from collections.abc import Iterable
from contextlib import suppress

from gate.report.progress import progress
from gate.report.text import printable
from migrations_check.inspection import Check
from migrations_check.verification import Outcome, run_checks


def say(text: str) -> None:
    with suppress(OSError):
        print(f"gate: {printable(text)}", file=sys.stderr, flush=True)


def run_shown(title: str, checks: Iterable[Check]) -> Outcome:
    planned = list(checks)
    with progress(len(planned), title) as starting:
        return run_checks(planned, lambda check: starting(check.name))

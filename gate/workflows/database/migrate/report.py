"""How `gate db migrate` tells what it did and found."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from gate.report.progress import progress
from gate.report.report import Report
from gate.report.text import printable
from gate.workflows.database.setting import Setting
from migrations_check.inspection import Check
from migrations_check.verification import Outcome, run_checks
from policies.rule import Gap
from policies.wording import listed

_UNDECIDED = (
    "the baseline does not hold them all, and the server cannot show that their tables were left alone; repair or "
    "waive them, or have `--full-baseline` scan every key beforehand"
)


def say(text: str) -> None:
    with suppress(OSError):
        print(f"gate: {printable(text)}", file=sys.stderr, flush=True)


def run_shown(title: str, checks: Iterable[Check]) -> Outcome:
    planned = list(checks)
    with progress(len(planned), title) as starting:
        return run_checks(planned, lambda check: starting(check.name))


def outcome_of(observed: Iterable[object] = (), gaps: Iterable[Gap] = ()) -> Outcome:
    return Outcome(list(observed), list(gaps), Counter())


def report_of(setting: Setting, new: Outcome, old: Outcome, undecided: Outcome, notes: Sequence[str]) -> Report:
    """Damage of unknown age neither blocks nor passes."""
    report = setting.report(new, notes)
    before, unsure = (setting.report(one) if one.observed else Report() for one in (old, undecided))
    errors = [finding for finding in unsure.findings if finding.severity == "error"]
    return report._replace(
        findings=[*report.findings, *(finding._replace(severity="warning") for finding in unsure.findings)],
        unverified=[
            *report.unverified,
            *unsure.unverified,
            *(Gap(f"the age of the orphans under {finding.subject}", _UNDECIDED) for finding in errors),
        ],
        preexisting=before.findings,
        waived=[*report.waived, *before.waived, *unsure.waived],
        is_of_migration=True,
    )


def at_revision(stamps: Sequence[str] | None) -> str:
    return f"at {listed(stamps, 'and')}" if stamps else "at no revision"

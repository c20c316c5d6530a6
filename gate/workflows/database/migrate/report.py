"""How `gate db migrate` tells what it did and found."""

from collections.abc import Sequence

from gate.report.report import Report
from gate.workflows.database.setting import Setting
from migrations_check.verification import Outcome
from policies.rule import Gap
from policies.wording import listed

_UNDECIDED = (
    "the baseline does not hold them all, and the server cannot show that their tables were left alone; repair or "
    "waive them, or have `--full-baseline` scan every key beforehand"
)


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

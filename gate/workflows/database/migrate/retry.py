"""Jobs and pipelines retry. A run after one that did not pass is held to that one's baseline, and not to its own."""

from collections.abc import Iterable
from contextlib import suppress

from gate.report.report import Report
from gate.workflows.database.migrate.migrator import Step
from gate.workflows.database.migrate.step import Migrated, migrate_once, not_started
from gate.workflows.database.setting import Setting
from migrations_check.address import Address
from migrations_check.errors import CannotAsk
from migrations_check.inspection import RECORD_TABLE
from migrations_check.migrating.baseline import Baseline
from migrations_check.migrating.record import Identity, Record, read_record, write_record
from migrations_check.verification import outcome_of
from policies.model.database.orphans import Orphans, label_of
from policies.rule import Finding

_LOSSES = ("db/rows-lost", "db/key-lost")
# Each run judges these afresh. Any other error is damage, which a later baseline would hold.
_NEVER_OLD = {
    *("db/migration-failed", "db/nothing-committed", "db/rows-violate", "db/assertion", "db/drift"),
    *("db/behind", "db/never-stamped", "db/half-applied", "db/overlapping-stamps"),
}
_UNTIL = f"the table `{RECORD_TABLE}` says so until a run passes, or one has `--accept-damage`"


def migrate_remembering(setting: Setting, address: Address, step: Step, accepts_damage: bool) -> Migrated:
    try:
        stored = read_record(address, setting.request.limits)
        if stored and accepts_damage:
            write_record(address, stored := None, setting.request.limits)
    except CannotAsk as error:
        return not_started(f"the database {address!r}", error)
    return _Remembering(setting, address, stored).migrate(step)


class _Remembering:
    def __init__(self, setting: Setting, address: Address, stored: Record | None) -> None:
        self._setting, self._address = setting, address
        self._earlier = stored  # what an earlier run left
        self._written = stored  # what the database holds now
        self._start = stored  # what a retry would be held to, once the migration has started
        self._was_empty = False  # then it may be the wrong database, and a tool may refuse one that is not empty

    def migrate(self, step: Step) -> Migrated:
        step = step._replace(scans_all=step.scans_all or bool(self._earlier), starting=self._starting)
        try:
            migrated = migrate_once(self._setting, self._address, step)
        except BaseException:  # such as SIGTERM, during the check
            with suppress(CannotAsk):
                self._write(self._start)
            raise
        if not migrated.ran or not self._start:
            return migrated
        report = self._held_to(self._earlier, migrated) if self._earlier else migrated.report
        record = self._record_of(self._start, report, migrated)
        held = "a retry will be held to this run's baseline"
        if self._earlier:
            held = "an earlier run was blocked or cut short, so only the damage that it found beforehand is old"
        try:
            self._write(record)
            notes = [f"{held}; {_UNTIL}"] if record else []
        except CannotAsk as error:
            outcome = "written, so do not trust a retry" if record else "dropped, which is left to the next run"
            notes = [f"the table `{RECORD_TABLE}` could not be {outcome}: {error}"]
        return migrated._replace(report=report._replace(notes=[*notes, *report.notes]))

    def _starting(self, baseline: Baseline, runs_revisions: bool) -> None:
        """It is written ahead, for a gate that is killed. Another tool might dump, drop or refuse a strange table."""
        self._was_empty = not baseline.catalog.tables and not self._earlier
        if not self._start:
            findings = self._setting.report(outcome_of(baseline.observed)).findings
            self._start = Record(_sized(findings, baseline.observed))
        if runs_revisions and baseline.catalog.tables:
            with suppress(CannotAsk):  # it is told only if the run comes to need it
                self._write(self._start)

    def _write(self, record: Record | None) -> None:
        if record != self._written:
            write_record(self._address, record, self._setting.request.limits)
            self._written = record

    def _held_to(self, earlier: Record, migrated: Migrated) -> Report:
        report = migrated.report
        keys = (one.key for one in (*migrated.outcome.observed, *migrated.old.observed) if isinstance(one, Orphans))
        restored = {("db/key-lost", label_of(key)) for key in keys if key.origin == "catalog"}
        standing = [one for one in earlier.losses if _identity(one) not in restored]
        lost = self._setting.report(outcome_of(), found=standing)
        sizes = _sized(report.preexisting, migrated.old.observed)
        grown = {identity for identity, size in sizes.items() if size > earlier.old.get(identity, -1)}
        recent = [one for one in report.preexisting if one.severity == "error" and _identity(one) in grown]
        return report._replace(
            findings=[*report.findings, *recent, *lost.findings],
            preexisting=[one for one in report.preexisting if one not in recent],
            waived=[*report.waived, *lost.waived],
        )

    def _record_of(self, start: Record, report: Report, migrated: Migrated) -> Record | None:
        damage = [one for one in report.findings if one.severity == "error" and one.rule not in _NEVER_OLD]
        if not damage and (not report.unverified or self._was_empty):
            return None
        # The check knows the new names, and the keys that the baseline left out.
        old = {**start.old, **_sized(report.preexisting, migrated.old.observed)}
        for finding in report.findings:
            old.pop(_identity(finding), None)  # it may have changed without growing
        losses = {_identity(one): one for one in (*damage, *start.losses) if one.rule in _LOSSES}
        return Record(old, list(losses.values()))


def _sized(findings: Iterable[Finding], observed: Iterable[object]) -> dict[Identity, int]:
    rows = {("db/orphans", label_of(one.key)): one.rows for one in observed if isinstance(one, Orphans)}
    return {identity: rows.get(identity, 0) for identity in map(_identity, findings)}


def _identity(finding: Finding) -> Identity:
    return finding.rule, finding.subject

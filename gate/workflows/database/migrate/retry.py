"""Jobs and pipelines retry. A run after one that did not pass is held to that one's baseline, and not to its own."""

from gate.report.report import Report
from gate.workflows.database.migrate.command import Step
from gate.workflows.database.migrate.report import outcome_of
from gate.workflows.database.migrate.step import Migrated, migrate_once
from gate.workflows.database.setting import Setting
from migrations_check.address import Address
from migrations_check.errors import CannotAsk
from migrations_check.migrating.record import TABLE, Record, read_record, write_record
from policies.model.database.orphans import Orphans, label_of
from policies.rule import Finding, Gap

_LOSSES = ("db/rows-lost", "db/key-lost")
# Each run judges these afresh. Any other error is damage, which a later baseline would hold.
_NEVER_OLD = {
    *("db/migration-failed", "db/nothing-committed", "db/rows-violate", "db/assertion", "db/drift"),
    *("db/behind", "db/never-stamped", "db/half-applied", "db/overlapping-stamps"),
}


def migrate_remembering(setting: Setting, address: Address, step: Step, accepts_damage: bool) -> Migrated:
    try:
        stored = read_record(address, setting.request.limits)
        if stored and accepts_damage:
            write_record(address, stored := None)
    except CannotAsk as error:
        gap = Gap(f"the database {address!r}", str(error))
        return Migrated(Report(unverified=[gap], notes=["nothing was run"]))
    migrated = migrate_once(setting, address, step._replace(scans_all=step.scans_all or bool(stored)))
    if not migrated.ran:
        return migrated
    report = _held_to(setting, migrated, stored) if stored else migrated.report
    record = _record_of(report, stored)
    try:
        if record != stored:
            write_record(address, record)
        notes = [_kept(stored)] if record else []
    except CannotAsk as error:
        notes = [f"the table `{TABLE}` could not be written, so do not trust a retry: {error}"]
    return migrated._replace(report=report._replace(notes=[*notes, *report.notes]))


def _held_to(setting: Setting, migrated: Migrated, stored: Record) -> Report:
    report = migrated.report
    keys = (one.key for one in (*migrated.outcome.observed, *migrated.old.observed) if isinstance(one, Orphans))
    restored = {("db/key-lost", label_of(key)) for key in keys if key.origin == "catalog"}
    lost = setting.report(outcome_of(), found=[one for one in stored.losses if _identity(one) not in restored])
    recent = [one for one in report.preexisting if one.severity == "error" and _identity(one) not in stored.old]
    return report._replace(
        findings=[*report.findings, *recent, *lost.findings],
        preexisting=[one for one in report.preexisting if one not in recent],
        waived=[*report.waived, *lost.waived],
    )


def _record_of(report: Report, stored: Record | None) -> Record | None:
    damage = [one for one in report.findings if one.severity == "error" and one.rule not in _NEVER_OLD]
    if not damage and not report.unverified:
        return None
    earlier = stored or Record([_identity(one) for one in report.preexisting])
    losses = {_identity(one): one for one in (*damage, *earlier.losses) if one.rule in _LOSSES}
    return earlier._replace(losses=list(losses.values()))


def _identity(finding: Finding) -> tuple[str, str]:
    return finding.rule, finding.subject


def _kept(stored: Record | None) -> str:
    start = "the damage of an earlier run is not old" if stored else "a retry will be held to this run's baseline"
    return f"{start}; the table `{TABLE}` says so until a run passes, or one has `--accept-damage`"

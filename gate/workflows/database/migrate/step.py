"""One migration of one database: a baseline, the step, and a check of what it left."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from gate.report.report import Report
from gate.workflows.database.migrate.migrator import Step, history_up_to, migrator_for
from gate.workflows.database.migrate.report import at_revision, report_of
from gate.workflows.database.setting import Setting
from gate.workflows.database.showing import run_shown, say
from migrations_check.address import Address
from migrations_check.checks.revision import revision_checks, stamps_of
from migrations_check.database import open_database
from migrations_check.errors import CannotAsk
from migrations_check.inspection import Expected, Inspection, inspection_of
from migrations_check.migrating.aftermath import Aftermath, Attempt, examine
from migrations_check.migrating.baseline import Depth, take_baseline
from migrations_check.migrating.footprint import footprint_of
from migrations_check.migrating.idle import examine_idle
from migrations_check.migrating.trial import Trial
from migrations_check.project import Ran
from migrations_check.verification import Outcome, outcome_of, run_checks
from policies.model.database.migrating import CommandFailed, Violation
from policies.model.database.migration import Revision
from policies.model.database.orphans import Orphans
from policies.model.database.schema import Catalog
from policies.model.database.standing import HalfApplied, Standing
from policies.rule import Gap
from policies.wording import describe_crash


class Migrated(NamedTuple):
    report: Report
    ran: Ran | None = None  # None when nothing was run
    before: tuple[str, ...] | None = None  # the stamps
    after: tuple[str, ...] | None = None
    outcome: Outcome = outcome_of()
    old: Outcome = outcome_of()


def not_started(what: str, error: CannotAsk) -> Migrated:
    return Migrated(Report(unverified=[Gap(what, str(error))], notes=["nothing was run"]))


def migrate_once(
    setting: Setting,
    address: Address,
    step: Step = Step(),  # noqa: B008
    expected: Expected | None = None,
) -> Migrated:
    """It takes no lock, and checks no variables."""
    return _Migration(setting, address, step, expected).run()


class _Migration:
    def __init__(self, setting: Setting, address: Address, step: Step, expected: Expected | None) -> None:
        self._setting, self._address, self._step = setting, address, step
        self._migrator = migrator_for(setting, address, step)
        self._expected, gaps = (expected, []) if expected else setting.expected(address)
        self._early = outcome_of(gaps=gaps if self._migrator.is_upgrade else ())  # what is known before the step
        self._notes: list[str] = []
        self._stamps: tuple[str, ...] | None = None

    def run(self) -> Migrated:
        try:
            with self._inspection() as inspection:
                prepared = self._prepare(inspection)
        except CannotAsk as error:
            return self._stopped(outcome_of(gaps=[self._gap(error)]))
        if isinstance(prepared, Migrated):
            return prepared
        if not self._step.may_start():
            return self._stopped(outcome_of())
        if not prepared.baseline.catalog.tables:
            state = "did not exist" if self._is_missing() else "had no tables"
            self._notes.append(f"{self._address!r} {state}, so the migration started from nothing")
        self._step.starting(prepared.baseline, prepared.footprint.is_known and bool(prepared.pending))
        say(f"running `{self._migrator.name}` on {self._address!r}")
        attempt = prepared._replace(ran=self._migrator.run())
        try:
            with self._inspection() as inspection:
                found = examine(inspection, attempt, partial(run_shown, "after"))
        except Exception as error:  # whatever it is, the report must say that the migration has run
            ran = attempt.ran
            failed = [CommandFailed(attempt.name, ran.status, ran.error, ran.stopped_by)] if ran.status else []
            self._notes.append(f"`{attempt.name}` has run, and the state that it left is not known")
            return self._result(Aftermath(outcome_of(failed, [self._gap(error)])), ran)
        self._notes.append(self._progress(found, attempt))
        return self._result(found, attempt.ran)

    def _prepare(self, inspection: Inspection) -> Attempt | Migrated:
        """Or the result, if there is no need or no way to go on."""
        self._stamps = stamps_of(inspection)
        inspection = self._up_to_target(inspection)
        standing = run_checks(revision_checks(inspection))
        if self._is_barred(standing):
            return self._stopped(standing)
        pending = self._pending(inspection)
        is_known = self._migrator.is_known and bool(self._expected.history)
        is_idle = is_known and not pending and not self._step.scans_all
        if is_idle and self._migrator.is_own:
            self._notes.append(f"nothing is pending: the database is {at_revision(self._stamps)}")
            return self._result(examine_idle(inspection, self._stamps, partial(run_shown, "")), None)
        operations = [operation for revision in pending for operation in revision.operations]
        if self._step.tests_rows and inspection.catalog.tables:
            trial = Trial(inspection)
            results = list(trial.run(operations))
            self._early.observed.extend(one for one in results if isinstance(one, Violation))
            self._early.gaps.extend(one for one in results if isinstance(one, Gap))
            self._early.checked["pending constraints"] = trial.tested
            if self._blocks(self._early.observed):
                return self._stopped(outcome_of())
        footprint = footprint_of(inspection, operations, is_known)
        depth: Depth = "all" if self._step.scans_all else "cheap" if is_idle else "needed"
        baseline = take_baseline(inspection, footprint, partial(run_shown, "baseline"), depth)
        if not self._migrator.is_upgrade:  # the code's models and assertions are of a later revision
            spec = self._expected.spec._replace(assertions=(), keys=())
            self._expected = self._expected._replace(spec=spec, models=None)
        name, is_upgrade = self._migrator.name, self._migrator.is_upgrade
        return Attempt(name, baseline, footprint, self._stamps, pending, is_upgrade)

    def _up_to_target(self, inspection: Inspection) -> Inspection:
        """A command that stops short of the heads is held to its own target, and not to the final schema."""
        history, target = self._expected.history, self._migrator.target
        if history and target:
            shorter = history_up_to(history, target, self._stamps or ())
            if not shorter:
                self._migrator = self._migrator._replace(is_known=False)
            elif len(shorter.revisions) < len(history.revisions):
                self._expected = self._expected.without_assertions()._replace(history=shorter, models=None)
                self._early.gaps.append(Gap("the models and the assertions", f"the command stops at `{target}`"))
        return inspection._replace(expected=self._expected)

    def _is_barred(self, standing: Outcome) -> bool:
        states = {one.state for one in standing.observed if isinstance(one, Standing)}
        halves = [one for one in standing.observed if isinstance(one, HalfApplied)]
        stuck = [one for one in halves if one.stuck_at and not one.is_stamped and self._migrator.is_upgrade]
        is_unread = not states and any(gap.is_needed for gap in standing.gaps)
        if is_unread or states & {"unknown", "overlapping"}:
            return True
        return self._step.heeds_halves and self._blocks(stuck)

    def _blocks(self, observed: Sequence[object]) -> bool:
        """By gate.yaml's severities and waivers, which may let the migration try."""
        return bool(observed) and self._setting.report(outcome_of(observed)).verdict == "blocked"

    def _pending(self, inspection: Inspection) -> list[Revision]:
        history = inspection.expected.history
        if history and history.tool == "alembic" and self._migrator.is_upgrade:
            return history.pending_at(self._stamps or ())
        return []

    @contextmanager
    def _inspection(self) -> Iterator[Inspection]:
        """On a connection and with a deadline of its own: the migration's time does not count."""
        with open_database(self._address, self._setting.request.limits) as database:
            if self._is_missing():
                yield Inspection(database, Catalog(default_schema="main"), self._expected)
            else:
                yield inspection_of(database, self._expected)

    def _is_missing(self) -> bool:
        return self._address.dialect == "sqlite" and not os.path.exists(self._address.database)

    def _progress(self, found: Aftermath, attempt: Attempt) -> str:
        if found.stamps is None and self._stamps is None and not attempt.pending:
            state = "has changed" if found.has_changed else "is as it was"
            return f"the schema {state}; no Alembic revision is recorded"
        if found.stamps == self._stamps:
            return f"the database is still {at_revision(found.stamps)}"
        return f"the database was {at_revision(self._stamps)}, and is {at_revision(found.stamps)}"

    def _stopped(self, outcome: Outcome) -> Migrated:
        place = f"; the database is {at_revision(self._stamps)}" if self._stamps else ""
        self._notes.append(f"nothing was run{place}")
        # An id may seem unknown only because the project could not be read, so what is unverified stays so.
        self._early.gaps[:] = (gap for gap in self._early.gaps if gap.is_needed)
        return self._result(Aftermath(outcome, stamps=self._stamps), None)

    def _result(self, found: Aftermath, ran: Ran | None) -> Migrated:
        early, late = self._early, found.new
        # A warning of rows that might be repaired gives way to the proof that they were not.
        orphaned = {(one.table, one.key.name) for one in late.observed if isinstance(one, Orphans) and one.rows}
        warned = [one for one in early.observed if isinstance(one, Violation) and (one.table, one.name) not in orphaned]
        new = Outcome([*warned, *late.observed], [*early.gaps, *late.gaps], early.checked + late.checked)
        old = outcome_of(found.old)
        report = report_of(self._setting, new, old, outcome_of(found.undecided), self._notes)
        return Migrated(report, ran, self._stamps, found.stamps, new, old)

    def _gap(self, error: Exception) -> Gap:
        why = str(error) if isinstance(error, CannotAsk) else describe_crash(error)
        return Gap(f"the database {self._address!r}", why, is_needed=True)

"""Checks what a migration left, whatever its exit status was."""

import posixpath
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from migrations_check.checks.revision import stamps_of
from migrations_check.checks.structure import structure_checks
from migrations_check.inspection import Check, Inspection
from migrations_check.migrating.ages import Age, Ages
from migrations_check.migrating.baseline import Baseline, Runner, left_unasked
from migrations_check.migrating.footprint import Footprint
from migrations_check.migrating.lost_keys import lost_keys
from migrations_check.migrating.lost_rows import lost_rows
from migrations_check.migrating.renames import Renames
from migrations_check.migrating.witness import Stamped
from migrations_check.orphans import orphan_checks
from migrations_check.orphans.keys import declared_keys
from migrations_check.project import Ran
from migrations_check.verification import Outcome, emptiness, requirement_checks
from policies.model.database.migrating import CommandFailed, NothingCommitted
from policies.model.database.migration import History, Revision
from policies.model.database.orphans import link_of
from policies.model.database.schema import Catalog, ForeignKey
from policies.model.database.standing import Standing
from policies.model.source import Location


class Attempt(NamedTuple):
    name: str  # the command's
    baseline: Baseline
    footprint: Footprint
    stamps: tuple[str, ...] | None
    pending: Sequence[Revision]
    is_upgrade: bool = True
    ran: Ran = Ran(0)


class Aftermath(NamedTuple):
    new: Outcome  # with all that is no damage
    old: Sequence[object] = ()
    undecided: Sequence[object] = ()
    stamps: tuple[str, ...] | None = None
    has_changed: bool = False  # the schema


def examine(inspection: Inspection, attempt: Attempt, run: Runner) -> Aftermath:
    baseline, footprint, history = attempt.baseline, attempt.footprint, inspection.expected.history
    stamps = stamps_of(inspection)
    has_changed = _shape_of(inspection.catalog) != _shape_of(baseline.catalog)
    failure = _failure_of(attempt, history, stamps, has_changed)
    if failure:  # the models' keys, like their tables and the assertions, are of a revision that it did not reach
        inspection = inspection._replace(expected=inspection.expected.without_assertions()._replace(models=None))
    applied = history.applied_at(stamps or ()) if history else set()
    unfinished = [one for revision in attempt.pending if revision.id not in applied for one in revision.operations]
    renames = Renames(baseline.catalog, inspection.catalog, footprint)
    lost = list(lost_keys(baseline, inspection, footprint, renames, unfinished if failure else None))
    outcome = run(_checks(inspection, attempt, renames, [one.key for one in lost]))
    outcome.gaps.extend(left_unasked(len(baseline.unasked)))
    if failure:  # that it is behind follows from the failure
        outcome.observed[:] = [failure, *(one for one in outcome.observed if not _is_lag(one))]
    elif attempt.is_upgrade:
        outcome.gaps.extend(emptiness(inspection))
    times = sum(revision.id in applied for revision in attempt.pending)
    stamped = Stamped(inspection.catalog.resolve(history.version_table), times) if history and times else None
    ages = Ages(baseline, inspection, footprint, renames, stamped)
    by_age: dict[Age, list[object]] = {"new": [*lost], "old": [], "undecided": []}
    for observed in outcome.observed:
        by_age[ages.age_of(observed)].append(observed)
    return Aftermath(outcome._replace(observed=by_age["new"]), by_age["old"], by_age["undecided"], stamps, has_changed)


def _checks(inspection: Inspection, attempt: Attempt, renames: Renames, lost: Sequence[ForeignKey]) -> Iterator[Check]:
    if not inspection.catalog.tables and not attempt.baseline.catalog.tables:
        return
    if attempt.is_upgrade:
        before = attempt.baseline
        counting = partial(lost_rows, before.census, before.catalog, inspection, attempt.footprint, renames)
        yield Check("the tables' rows", counting)  # first, so that the application has had the least time
        yield from requirement_checks(inspection)
    yield from structure_checks(inspection)
    links = {*map(link_of, lost), *attempt.baseline.unasked}
    yield from orphan_checks(inspection, [*(k for k in declared_keys(inspection) if link_of(k) not in links), *lost])


def _failure_of(
    attempt: Attempt, history: History | None, stamps: tuple[str, ...] | None, has_changed: bool
) -> CommandFailed | NothingCommitted | None:
    ran, has_moved = attempt.ran, (stamps or ()) != (attempt.stamps or ())
    if ran.status:
        at = history.revisions[ran.failed_in].at if history and ran.failed_in in history.revisions else None
        told = ran.status, ran.error, ran.stopped_by, ran.failed_in
        return CommandFailed(attempt.name, *told, at, has_changed or has_moved)
    if history and attempt.pending and not has_moved:
        pending = tuple(revision.id for revision in attempt.pending)
        return NothingCommitted(attempt.name, pending, Location(posixpath.join(history.folder, "env.py")), has_changed)
    return None


def _shape_of(catalog: Catalog) -> object:
    """Alembic makes its version table before the first revision starts."""
    tables = (table for table in catalog.tables.values() if "version_num" not in table.columns)
    return [table._replace(estimated_rows=None) for table in tables], catalog.keys


def _is_lag(observed: object) -> bool:
    return isinstance(observed, Standing) and observed.state in ("behind", "unstamped")

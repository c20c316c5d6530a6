"""One take of a rehearsal: on a fresh database, the upgrade and its checks, the downgrade, and the upgrade again."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from gate.report.report import Report
from gate.workflows.database.migrate.migrator import Step
from gate.workflows.database.migrate.step import Migrated, migrate_once
from gate.workflows.database.rehearse.place import Place
from gate.workflows.database.rehearse.preparation import Prepared, Script, prepare, run_step
from gate.workflows.database.rehearse.start import downgrade_targets, reversible
from gate.workflows.database.showing import say
from migrations_check.database import open_database
from migrations_check.inspection import inspection_of
from migrations_check.project import Ran
from migrations_check.rehearsal.causes import (
    blind_constraint,
    is_of_the_text,
    is_plain_ddl,
    obstacle_in,
    omits_required_column,
    restores_required_column,
)
from migrations_check.rehearsal.round_trip import (
    State,
    lost_by_downgrade,
    repeated_by_upgrade,
    schema_differences,
    state_of,
)
from migrations_check.rehearsal.scratch import Scratch, scratch_database
from policies.model.database.orphans import Orphans
from policies.model.database.rehearsal import Content, NotRestored, Stage, StageFailed
from policies.model.database.schema import TableName
from policies.rule import Gap
from policies.rules.db.orphans import finding_of

_NO_STAMP = "the dump has no stamp, and may be of another revision: pass `--from REVISION`"
_OF_THE_ROUND_TRIP = " (only after the downgrade and the second upgrade)"


class Take(NamedTuple):
    prepared: Prepared
    passed: tuple[Stage, ...] = ()
    verified: Report | None = None  # after the upgrade
    failure: StageFailed | None = None
    not_restored: NotRestored | None = None
    gaps: Sequence[Gap] = ()
    unbound: frozenset[str] = frozenset()  # the subjects of orphans under keys that did not bind the old rows


def run_take(script: Script, place: Place, content: Content) -> Take:
    with scratch_database(place.server, place.is_privileged) as scratch:
        take = Take(prepare(script, scratch, content))
        start = _state(script, scratch) if reversible(take.prepared.pending) else None
        if take.prepared.pending:
            take = _upgrade(script, scratch, take)
        if start and take.passed:
            take = _go_back_and_forth(script, scratch, take, start)
    return Take(*_without_name(tuple(take), scratch))


def _migrate(script: Script, scratch: Scratch, prepared: Prepared, stage: Stage) -> Migrated:
    """Assertions are about real rows, which a downgrade need not bring back."""
    expected = script.expected
    if (prepared.content, stage) != ("dump", "upgrade"):
        expected = expected.without_assertions()
    _announce(stage, prepared)
    upgrade = partial(run_step, script, scratch, "upgrade", "heads")
    step = Step(
        run=upgrade, name="alembic upgrade heads", tests_rows=False, scans_all=True, heeds_halves=stage == "upgrade"
    )
    migrated = migrate_once(script.setting, scratch.address, step, expected)
    new, old = (one._replace(observed=_without_name(one.observed, scratch)) for one in (migrated.outcome, migrated.old))
    return migrated._replace(outcome=new, old=old)


def _upgrade(script: Script, scratch: Scratch, take: Take) -> Take:
    prepared, setting = take.prepared, script.setting
    migrated = _migrate(script, scratch, prepared, "upgrade")
    if not migrated.ran and script.dump and prepared.start.is_assumed:
        return take._replace(gaps=[Gap("the upgrade", f"it was not started; {_NO_STAMP}", is_needed=True)])
    if not migrated.ran:
        # As for a dump that is half migrated: `gate db migrate` would not start either.
        return take._replace(verified=migrated.report)
    if migrated.ran.status:
        return _failed(script, scratch, take, "upgrade", migrated.ran)
    report = setting.report(migrated.outcome)._replace(preexisting=setting.report(migrated.old).findings)
    bound = _without_name([(key.child, key.columns) for key in prepared.catalog.keys], scratch)
    orphans = (one for one in migrated.outcome.observed if isinstance(one, Orphans) and one.rows)
    unbound = frozenset(finding_of(one).subject for one in orphans if (one.key.child, one.key.columns) not in bound)
    has_landed = migrated.after != migrated.before
    return take._replace(passed=("upgrade",) if has_landed else (), verified=report, unbound=unbound)


def _go_back_and_forth(script: Script, scratch: Scratch, take: Take, start: State) -> Take:
    prepared, history = take.prepared, script.history
    revisions, upgraded = reversible(prepared.pending), _state(script, scratch)
    _announce("downgrade", prepared)
    for target in downgrade_targets(revisions, history):
        if (ran := run_step(script, scratch, "downgrade", target)).status:
            return _failed(script, scratch, take, "downgrade", ran)
    take = take._replace(passed=(*take.passed, "downgrade"))
    back = _state(script, scratch)
    found = list(lost_by_downgrade(start, upgraded, back))
    if len(revisions) == len(prepared.pending):
        found += schema_differences(start.catalog, back.catalog, history.version_table, scratch.address.dialect)
    again = _migrate(script, scratch, prepared, "second upgrade")
    if again.ran and again.ran.status:
        return _failed(script, scratch, take, "second upgrade", again.ran, tuple(found))
    found += repeated_by_upgrade(start, upgraded, back, _state(script, scratch))
    return take._replace(
        passed=(*take.passed, "second upgrade") if again.ran else take.passed,
        verified=take.verified and _with_new_errors(script, take.verified, again),
        not_restored=NotRestored(tuple(one.id for one in revisions), tuple(found), revisions[0].at) if found else None,
    )


def _with_new_errors(script: Script, first: Report, again: Migrated) -> Report:
    """What the downgrade broke is old to the second upgrade."""
    second = script.setting.report(again.outcome._replace(observed=[*again.outcome.observed, *again.old.observed]))
    told = {(one.rule, one.subject) for one in (*first.findings, *first.preexisting)}
    errors = (one for one in second.findings if one.severity == "error" and (one.rule, one.subject) not in told)
    return first._replace(
        findings=[*first.findings, *(one._replace(message=one.message + _OF_THE_ROUND_TRIP) for one in errors)],
        unverified=[*first.unverified, *second.unverified],
    )


def _state(script: Script, scratch: Scratch) -> State:
    with open_database(scratch.address, script.setting.request.limits) as database:
        return state_of(inspection_of(database, script.expected), script.history.version_table)


def _failed(
    script: Script, scratch: Scratch, take: Take, stage: Stage, ran: Ran, leftovers: tuple[str, ...] = ()
) -> Take:
    prepared, revision = take.prepared, script.history.revisions.get(ran.failed_in)
    if why := obstacle_in(ran):
        what = f"the {stage} of {ran.failed_in}" if revision else f"the {stage}"
        return take._replace(gaps=[Gap(what, why, is_needed=True)])
    filled = {name.name for name in prepared.filled}
    blind = None if stage == "downgrade" else blind_constraint(ran, prepared.pending, filled, scratch.address.dialect)
    lacks_value = restores_required_column if stage == "downgrade" else omits_required_column
    is_of_any_row = blind or (revision and lacks_value(ran, revision))
    at = revision.at if revision else None
    if at and (line := re.fullmatch(rf"{re.escape(at.path)}:(\d+)", ran.place)):
        at = type(at)(at.path, int(line[1]))
    # What only the awkward rows reach may be code that real rows never reach.
    is_reached = prepared.content != "awkward" or (revision and at and is_plain_ddl(revision, at))
    is_of_any_value = is_of_any_row or (is_reached and is_of_the_text(ran))
    is_sure = prepared.content in ("dump", "empty") or bool(is_of_any_value)
    if script.dump and prepared.start.is_assumed and stage == "upgrade" and is_sure and not blind:
        return take._replace(gaps=[Gap("the upgrade", f"{ran.error}; {_NO_STAMP}", is_needed=True)])
    at = blind.at if blind else at
    failure = StageFailed(stage, prepared.content, ran.error, ran.failed_in, at, is_sure, blind, None, leftovers)
    return take._replace(failure=failure)


def _announce(stage: Stage, prepared: Prepared) -> None:
    """Alembic's own output follows."""
    rows = {"dump": "the dump's", "empty": "no"}.get(prepared.content, prepared.content)
    say(f"the {stage}, on {rows} rows")


def _without_name(value: Any, scratch: Scratch) -> Any:
    """MySQL's tables are named after the scratch database, and a finding must be the same in every run."""
    name = scratch.address.database
    if scratch.address.dialect != "mysql":
        return value
    if isinstance(value, TableName):
        return value._replace(schema="") if value.schema == name else value
    if isinstance(value, str):
        return re.sub(rf"(`{name}`|{name})\.", "", value).replace(name, "scratch") if name in value else value
    if isinstance(value, tuple | list | frozenset):
        items = [_without_name(item, scratch) for item in value]
        return value._make(items) if hasattr(value, "_make") else type(value)(items)
    return value

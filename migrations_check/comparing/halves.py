"""Finds the revisions whose stamp and whose operations disagree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from migrations_check.comparing.column_types import fit_of
from migrations_check.comparing.facts import CONSTRAINTS, Fact, Schema
from migrations_check.comparing.replay import TABLE, Change, Claim, Replay, Step
from policies.model.database.migration import History, Operation, Revision
from policies.model.database.schema import TableName
from policies.model.database.standing import HalfApplied, Standing

_Key = tuple[TableName, Fact]
_REPEATABLE = ("set_not_null", "drop_not_null", "alter_type")
_UNLISTED = ("set", "commit", "rebuild_table")


class _Track(NamedTuple):
    """One fact through the pending revisions."""

    before: bool
    actual: bool
    values: list[tuple[int, bool]]  # after the step with this number


def half_applied(history: History, standing: Standing, schema: Schema, models: Schema | None) -> Iterator[HalfApplied]:
    if standing.state not in ("current", "behind", "unstamped") or standing.stamps is None:
        return  # Alembic makes the version table before it runs anything
    applied, replay = history.applied_at(standing.stamps), Replay(schema)
    steps = [
        step for revision in history.pending_at(()) if revision.id in applied for step in replay.steps_of(revision)
    ]
    made = {step.number: replay.apply(step) for step in steps}
    claims = {(table, fact): claim for table, of_table in replay.claims.items() for fact, claim in of_table.items()}
    sure = {key for key, claim in claims.items() if replay.is_sure(*key, claim)}

    pending = [step for name in standing.pending for step in replay.steps_of(history.revisions[name])]
    made |= {step.number: replay.apply(step) for step in pending}
    begun = _begun(pending, made, _tracks(pending, made, claims, sure, schema), standing, schema)
    if begun and (standing.stamps or not begun.also_landed):
        yield begun
    moved = {change.table for step in pending for change in made[step.number]} if begun else set()
    claims = {key: claim for key, claim in claims.items() if key[0] not in moved}
    yield from _stamped_over(steps, made, claims, sure, standing, schema, models)


def _tracks(
    pending: Sequence[Step], made: dict[int, list[Change]], claims: dict[_Key, Claim], sure: set[_Key], schema: Schema
) -> dict[_Key, _Track]:
    changes = [(step, change) for step in pending for change in made[step.number]]
    new_names = {change.fact.name for _, change in changes if change.holds and change.fact.name}
    tracks: dict[_Key, _Track] = {}
    for step, (table, fact, holds) in changes:
        if (table, fact) not in tracks:
            is_new = holds and fact.part in CONSTRAINTS
            actual = schema.holds_by_name(table, fact) if is_new else schema.holds(table, fact, new_names - {fact.name})
            if actual is None:
                continue
            claim = claims.get((table, fact))
            before = claim.holds if claim and (table, fact) in sure else actual
            if not claim and holds and _is_surely_new(step.operation, fact, schema):
                before = False
            if fact != TABLE and not schema.table(table):
                before = False
            tracks[table, fact] = _Track(before, actual, [])
        tracks[table, fact].values.append((step.number, holds))
    return tracks


def _is_surely_new(operation: Operation, fact: Fact, schema: Schema) -> bool:
    if fact.part == "type":
        return fit_of(schema.dialect, operation.type, operation.old_type) != "unknown"
    if fact.part in CONSTRAINTS:  # one with no name of its own may have a twin from before
        return bool(fact.name) and (schema.dialect != "sqlite" or fact.part != "key") and fact.part != "primary"
    return fact.part != "not null"


def _last_run(tracks: dict[_Key, _Track]) -> int:
    """The step after which the schema would be most like the real one. One operation may undo another."""
    gains: dict[int, int] = defaultdict(int)
    for before, actual, values in tracks.values():
        for (_, former), (number, value) in zip([(0, before), *values], values, strict=False):
            gains[number] += (value == actual) - (former == actual)
    best = total = last = 0
    for number in sorted(gains):
        total += gains[number]
        if total > best:
            best, last = total, number
    return last


def _begun(
    pending: Sequence[Step],
    made: dict[int, list[Change]],
    tracks: dict[_Key, _Track],
    standing: Standing,
    schema: Schema,
) -> HalfApplied | None:
    last = _last_run(tracks)
    fates: dict[int, bool] = {}  # whether each step has landed, where the catalog tells
    proofs = set()  # the steps that have left a mark
    for before, actual, values in tracks.values():
        ran = [one for one in values if one[0] <= last] or [one for one in values[:1] if one[1] == actual != before]
        for position, (number, value) in enumerate(values):
            is_last = bool(ran) and position == len(ran) - 1
            has_landed = position < len(ran) and (not is_last or value == actual)
            if is_last and value == actual != before:
                proofs.add(number)
            if position or value != before or value != actual:
                fates[number] = fates.get(number, True) and has_landed
    copies = {step.number: copy for step in pending if (copy := _copy_left_by(step.operation, schema))}
    # What tolerates being there may have been made ahead on purpose, as an index of a large table.
    marked = [
        step
        for step in pending
        if step.number in copies or (step.number in proofs and fates.get(step.number) and _insists(step.operation))
    ]
    if not marked:
        return None
    revision = marked[0].revision
    steps = [step for step in pending if step.revision is revision]
    stuck = next(
        (step for step in marked if step.revision is revision and step.operation.kind not in _REPEATABLE), None
    )
    first_landed = next(
        (step for step in steps if fates.get(step.number) and _is_undone_drop(step, made, schema)), None
    )
    stuck = min(filter(None, (stuck, first_landed)), default=None, key=lambda step: step.number)
    return _told(revision, steps, fates, standing, is_stamped=False)._replace(
        stuck_at=stuck.operation if stuck else None,
        also_landed=tuple(dict.fromkeys(step.revision.id for step in marked if step.revision is not revision)),
        leftover=next((copies[step.number] for step in steps if step.number in copies), None),
    )


def _is_undone_drop(step: Step, made: dict[int, list[Change]], schema: Schema) -> bool:
    """A drop whose object is still gone by its name, though one like it has been made since."""
    return (
        step.operation.kind in ("drop_constraint", "drop_index")
        and _insists(step.operation)
        and any(schema.holds_by_name(table, fact) is False for table, fact, _ in made[step.number])
    )


def _insists(operation: Operation) -> bool:
    return not (operation.is_tolerant or operation.is_conditional or operation.is_inline or operation.is_restated)


def _copy_left_by(operation: Operation, schema: Schema) -> TableName | None:
    if operation.kind != "rebuild_table" or not operation.table:
        return None
    copy = schema.table(operation.table._replace(name=f"_alembic_tmp_{operation.table.name}"[:50]))
    return copy.name if copy else None


def _stamped_over(
    steps: Sequence[Step],
    made: dict[int, list[Change]],
    claims: dict[_Key, Claim],
    sure: set[_Key],
    standing: Standing,
    schema: Schema,
    models: Schema | None,
) -> Iterator[HalfApplied]:
    fates: dict[int, bool] = {}
    grave = set()  # the revisions that have left out something that the code needs
    for (table, fact), claim in claims.items():
        is_latest = claim.step.revision.id in (standing.stamps or ())
        actual = None if claim.is_implied else _bears_out(schema, table, fact, claim)
        wanted = models.holds(table, fact) if models and fact.part != "type" else None
        is_backed = claim.holds and bool(wanted)
        if actual == claim.holds:
            fates.setdefault(claim.step.number, True)
        elif actual is None or not (is_backed or (table, fact) in sure):
            continue
        elif is_backed or _still_matters(fact, claim, wanted, is_latest):
            fates[claim.step.number] = False
            if _is_grave(fact, claim, is_latest, is_backed if models else None):
                grave.add(claim.step.revision.id)
    by_revision = defaultdict(list)
    for step in steps:
        by_revision[step.revision.id].append(step)
    for name, own in by_revision.items():
        if any(fates.get(step.number) is False for step in own):
            told = [step for step in own if step.number in fates or not made[step.number]]  # the rest were redone
            found = _told(own[0].revision, told, fates, standing, is_stamped=True)
            yield found._replace(severity="error" if name in grave else "warning")


def _bears_out(schema: Schema, table: TableName, fact: Fact, claim: Claim) -> bool | None:
    """None also where a missing table or column is the cause, or the catalog does not have that schema."""
    found = schema.table(table)
    if not schema.is_in_sight(table):
        return None
    if fact.part not in ("table", "column") and found:
        if not all(schema.column(found, name) for name in fact.columns if name):
            return None
    elif fact != TABLE and not found:
        return None
    if fact == TABLE and found and found.kind == "view" and not claim.holds:
        return None
    if fact.part in CONSTRAINTS and not claim.holds:  # a twin under another name is another object
        return schema.holds_by_name(table, fact) if fact.name and schema.dialect != "sqlite" else None
    return schema.holds(table, fact)


def _still_matters(fact: Fact, claim: Claim, wanted: bool | None, is_latest: bool) -> bool:
    """Where the models agree with the database, it is the history that is out of date."""
    if fact.part in ("table", "column", "not null") and wanted is not None and wanted != claim.holds:
        return is_latest and claim.holds and fact.part != "not null"
    return is_latest or (claim.holds and not claim.step.operation.is_swallowed)


def _is_grave(fact: Fact, claim: Claim, is_latest: bool, is_backed: bool | None) -> bool:
    """`is_backed` says whether the models, if there are any, have what is missing."""
    if claim.holds and fact.part not in ("index", "type") and is_backed is not False:
        return True
    if is_backed is False and (fact.part == "index" or claim.step.operation.is_swallowed):
        return False  # as in a database that `create_all` made, and that was then stamped
    return is_latest and (claim.holds or not claim.step.operation.is_swallowed)


def _told(
    revision: Revision, steps: Sequence[Step], fates: dict[int, bool], standing: Standing, is_stamped: bool
) -> HalfApplied:
    def those(fate: bool | None) -> tuple[Operation, ...]:
        chosen = (step.operation for step in steps if fates.get(step.number) is fate)
        is_gap = fate is False and is_stamped
        return tuple(one for one in chosen if one.kind not in _UNLISTED and (is_gap or not one.is_inline))

    listed = those(True), those(False), those(None)
    return HalfApplied(
        revision.id, revision.at, is_stamped, *listed, stamps=standing.stamps or (), parents=revision.parents
    )

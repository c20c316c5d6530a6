"""A pending revision of which something has already landed."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from migrations_check.comparing.claims import TABLE, Change, Claim, Key, Step
from migrations_check.comparing.facts import CONSTRAINTS, Fact, Schema
from migrations_check.comparing.fates import half_applied_by_fates
from migrations_check.comparing.type_fit import fit_of
from policies.model.database.migration import Operation
from policies.model.database.schema import TableName
from policies.model.database.standing import HalfApplied, Standing

_REPEATABLE = ("set_not_null", "drop_not_null", "alter_type")


class _Track(NamedTuple):
    """One fact through the pending revisions."""

    before: bool
    actual: bool
    values: list[tuple[int, bool]]  # after the step with this number


def begun_revision(
    pending: Sequence[Step],
    made: dict[int, list[Change]],
    claims: dict[Key, Claim],
    sure: set[Key],
    standing: Standing,
    schema: Schema,
) -> HalfApplied | None:
    """`made` holds each step's changes; `claims` and `sure` are what the applied revisions have left."""
    made = made | _dropped_to_be_made_anew(pending, made, schema)
    return _begun(pending, made, _tracks(pending, made, claims, sure, schema), standing, schema)


def _tracks(
    pending: Sequence[Step], made: dict[int, list[Change]], claims: dict[Key, Claim], sure: set[Key], schema: Schema
) -> dict[Key, _Track]:
    changes = [(step, change) for step in pending for change in made[step.number]]
    new_names = {change.fact.name for _, change in changes if change.holds and change.fact.name}
    new_keys = {(table, fact) for _, (table, fact, holds) in changes if holds and fact.part == "key"}
    tracks: dict[Key, _Track] = {}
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
            elif not holds and _is_drop(step.operation) and step.revision is pending[0].revision:
                # It was there, or the revision could never run. For a later one, it may only be yet to come.
                before = before or (claim.holds if claim else fact.name in new_names or (table, fact) in new_keys)
            if fact != TABLE and not schema.table(table):
                before = False
            tracks[table, fact] = _Track(before, actual, [])
        tracks[table, fact].values.append((step.number, holds))
    return tracks


def _dropped_to_be_made_anew(
    pending: Sequence[Step], made: dict[int, list[Change]], schema: Schema
) -> dict[int, list[Change]]:
    """A constraint that is gone, and that the history does not know, is taken to be like its namesake to come.

    A key seldom has one, since the server named it. It is taken to be like a key to come that the table lacks.
    """
    found = {}
    to_come: dict[tuple[str, TableName], list[Change]] = defaultdict(list)
    for number, revision, operation in reversed(pending):
        if operation.table and operation.name and _is_drop(operation) and not made[number]:
            later = to_come[revision.id, schema.resolved(operation.table)]
            alike = [one for one in later if one.fact.name == schema.folded(operation.name)]
            if operation.type == "foreignkey" and schema.dialect != "sqlite":  # a batch names SQLite's keys itself
                alike += (one for one in later if one.fact.part == "key" and not schema.holds(one.table, one.fact))
            found[number] = [one._replace(holds=False) for one in alike[:1]]
            later[:] = (one for one in later if one not in alike[:1])
        for change in made[number]:
            if change.holds:
                to_come[revision.id, change.table].append(change)
    return found


def _is_drop(operation: Operation) -> bool:
    return operation.kind.startswith(("drop_", "rename_")) and operation.kind != "drop_not_null" and _insists(operation)


def _is_surely_new(operation: Operation, fact: Fact, schema: Schema) -> bool:
    if fact.part == "type":
        return fit_of(schema.dialect, operation.type, operation.old_type) != "unknown"
    if fact.part in CONSTRAINTS:  # one with no name of its own may have a twin from before
        return bool(fact.name) and (schema.dialect != "sqlite" or fact.part != "key") and fact.part != "primary"
    return fact.part != "not null"


def _last_run(tracks: dict[Key, _Track]) -> int:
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
    tracks: dict[Key, _Track],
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
    obstacles = [step for step in marked if step.revision is revision and step.operation.kind not in _REPEATABLE]
    obstacles += (step for step in steps if fates.get(step.number) and _is_undone_drop(step, made, schema))
    stuck = min(obstacles, default=None, key=lambda step: step.number)
    return half_applied_by_fates(revision, steps, fates, standing, is_stamped=False)._replace(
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

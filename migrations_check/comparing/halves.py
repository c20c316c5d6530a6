"""Finds the revisions whose stamp and whose operations disagree."""

from collections.abc import Iterator

from migrations_check.comparing.begun import begun_revision
from migrations_check.comparing.claims import ClaimTracker
from migrations_check.comparing.facts import Schema
from migrations_check.comparing.stamped_over import stamped_over
from policies.model.database.migration import History
from policies.model.database.standing import HalfApplied, Standing


def half_applied(history: History, standing: Standing, schema: Schema, models: Schema | None) -> Iterator[HalfApplied]:
    if standing.state not in ("current", "behind", "unstamped") or standing.stamps is None:
        return  # Alembic makes the version table before it runs anything
    applied, tracker = history.applied_at(standing.stamps), ClaimTracker(schema)
    steps = [
        step for revision in history.pending_at(()) if revision.id in applied for step in tracker.steps_of(revision)
    ]
    made = {step.number: tracker.apply(step) for step in steps}
    claims = {(table, fact): claim for table, of_table in tracker.claims.items() for fact, claim in of_table.items()}
    sure = {key for key, claim in claims.items() if tracker.is_sure(*key, claim)}

    pending = [step for name in standing.pending for step in tracker.steps_of(history.revisions[name])]
    made |= {step.number: tracker.apply(step) for step in pending}
    begun = begun_revision(pending, made, claims, sure, standing, schema)
    if begun and (standing.stamps or not begun.also_landed):
        yield begun
    moved = {change.table for step in pending for change in made[step.number]} if begun else set()
    claims = {key: claim for key, claim in claims.items() if key[0] not in moved}
    yield from stamped_over(steps, made, claims, sure, standing, schema, models)

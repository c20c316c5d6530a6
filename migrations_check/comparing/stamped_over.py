"""Revisions that are recorded as applied, though something of theirs is not there."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from migrations_check.comparing.claims import TABLE, Change, Claim, Key, Step
from migrations_check.comparing.facts import CONSTRAINTS, Fact, Schema
from migrations_check.comparing.fates import half_applied_by_fates
from policies.model.database.schema import TableName
from policies.model.database.standing import HalfApplied, Standing

# What is an error to lack by the models alone, so that even a doubtful claim to it is worth naming as the cause.
_VITAL = ("table", "column", "primary", "unique", "key")


def stamped_over(
    steps: Sequence[Step],
    made: dict[int, list[Change]],
    claims: dict[Key, Claim],
    sure: set[Key],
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
        elif actual is None:
            continue
        elif (table, fact) not in sure and not (is_backed and fact.part in _VITAL):
            # Unread code seldom undoes its own revision's work, as a backfill after `add_column`: worth a warning.
            is_plain = claim.holds and fact.part in ("table", "column") and not claim.step.operation.is_conditional
            if is_latest and is_plain and not models:
                fates[claim.step.number] = False
        elif is_backed or _still_matters(fact, claim, wanted, is_latest):
            fates[claim.step.number] = False
            if _is_grave(fact, claim, is_latest, is_backed if models else None):
                grave.add(claim.step.revision.id)
    by_revision = defaultdict(list)
    for step in steps:
        by_revision[step.revision.id].append(step)
    for name, own in by_revision.items():
        if any(fates.get(step.number) is False for step in own):
            lasting = [step for step in own if step.number in fates or not made[step.number]]  # the rest were redone
            found = half_applied_by_fates(own[0].revision, lasting, fates, standing, is_stamped=True)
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

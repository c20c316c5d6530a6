from collections.abc import Iterator

from policies.model.database.change import Change
from policies.model.database.migration import History, Revision
from policies.model.repository import Model
from policies.model.source import Location
from policies.rule import Example, Finding, Rule
from policies.rules.migration._additions import never_applied
from policies.rules.migration._examples import ENV, FIRST, revision_with
from policies.wording import some_of

# What becomes of a file that sorts before one that is applied. The other tools run it.
_OUT_OF_ORDER = {
    "golang-migrate": "golang-migrate never runs it",
    "flyway": "Flyway refuses to go on, unless `outOfOrder` is set",
    "goose": "goose refuses to go on, unless `-allow-missing` is given",
}


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        if base := change.base:
            findings = _in_change(change, base)
            yield from findings if _could_run(base) else (one._replace(severity="warning") for one in findings)


def _could_run(base: History) -> bool:
    """If not, the change may be its repair, and what databases hold is not known."""
    is_branched = len(base.heads()) > 1 and not any(one.labels for one in base.revisions.values())
    is_forked = is_branched and sum(not one.parents for one in base.revisions.values()) == 1
    lacks_parent = base.is_complete and base.parent_ids() - base.revisions.keys()
    return not (base.duplicates or base.unloadable or is_forked or lacks_parent)


def _in_change(change: Change, base: History) -> Iterator[Finding]:
    deleted = [edit.old for edit in change.edits if not edit.now]
    gone, tool = {one.id for one in deleted}, change.history.tool
    yield from _deleted(change, base, deleted)
    if not deleted:
        yield from _slipped_in(change, base)
    repaired = []
    for old, now, differs in change.edits:
        # A squash gives the revision that it keeps no parent, and all that the deleted ones did.
        if not now or (gone.intersection(old.parents) and not now.parents):
            continue
        yield from _moved(base, old, now, gone) if tool == "alembic" else ()
        missed = never_applied(change, old, now, ()) if differs == "upgrade" else {}
        # The later revisions are read only now, to see if one of them has brought the databases along.
        if missed and (missed := never_applied(change, old, now, base.pending_at([old.id]))):
            yield Finding(
                f"the applied revision `{now.id}` is edited, and a database that ran it never gets "
                + some_of(missed, 3),
                "Put the revision back as it was, and make the change in a new one.",
                f"revision {now.id}",
                tuple(dict.fromkeys(one.at for one in missed.values()))[:3],
            )
        elif differs == "upgrade" or tool == "flyway":  # its checksum covers comments too
            repaired.append(now)
    if repaired:
        yield _repaired(repaired, tool)


def _deleted(change: Change, base: History, deleted: list[Revision]) -> Iterator[Finding]:
    history = change.history
    named = history.parent_ids()
    deleted = [one for one in deleted if one.id not in named]  # that is a missing parent
    deleted = [one for one in deleted if len(one.id) <= (base.longest_id or len(one.id))]  # no stamp holds a longer id
    if not deleted:
        return
    heads = [one for one in deleted if one.id in base.heads()]
    first, paths = (heads or deleted)[0], some_of((one.at.path for one in deleted), 3)
    if heads and history.tool == "alembic":
        yield Finding(
            f"the revision `{first.id}` is gone ({paths}), and a database that ran the base is stamped with it, so "
            'Alembic stops with "Can\'t locate revision"',
            "Put it back, and undo it in a new revision. For a squash, give the new revision this id. "
            "Waive this if no database has run it, as when it failed or was downgraded.",
            f"revision {first.id}",
            (Location(first.at.path),),
        )
    else:
        yield Finding(
            f"applied revisions are gone ({paths}), so a new database may differ from one that ran them, and one that "
            "has not run them all cannot be upgraded",
            "Put them back, and undo them in a new revision. For a squash, see that every database is past them.",
            f"revision {first.id}",
            (Location(first.at.path),),
            "warning",
        )


def _slipped_in(change: Change, base: History) -> Iterator[Finding]:
    history, tool = change.history, change.history.tool
    # A parent that the base lacked is only put back.
    passed = history.applied_at(base.revisions) - base.parent_ids()
    slipped = [one for one in change.new if one.id in passed]
    if not slipped or (tool != "alembic" and tool not in _OUT_OF_ORDER):
        return
    last = slipped[-1]
    above = next(one for one in history.revisions.values() if last.id in (*one.parents, *one.depends_on))
    # What goes beneath the first revision is a baseline: it makes what the old databases had from the start.
    is_baseline = history.applied_at([last.id]).isdisjoint(base.revisions)
    is_missed = not is_baseline and any(one.operations for one in slipped)
    more = f", with {len(slipped) - 1} more," if len(slipped) > 1 else ""
    yield Finding(
        f"the new revision `{last.id}`{more} comes before one that "
        f"is applied, so on a database that ran the base {_OUT_OF_ORDER.get(tool, 'Alembic never runs it')}",
        "Put it after the head, and leave the older revisions as they were.",
        f"revision {last.id}",
        (last.at, (above.parents_at or above.at).labelled("comes after it")),
        "error" if tool in ("alembic", "golang-migrate") and is_missed else "warning",
    )


def _moved(base: History, old: Revision, now: Revision, deleted: set[str]) -> Iterator[Finding]:
    others = {*old.parents} ^ {*now.parents}
    is_told = others & deleted or others - base.revisions.keys()
    if others and not is_told:
        yield Finding(
            f"the applied revision `{now.id}` has other parents now, so a database that ran it may skip revisions, "
            "or run some a second time",
            "Put `down_revision` back, and join heads with `alembic merge`; or waive this if no database has run it.",
            f"revision {now.id}",
            (now.parents_at or now.at,),
            "warning",
        )


def _repaired(revisions: list[Revision], tool: str) -> Finding:
    """One finding, since a repair often touches many."""
    names = some_of((f"`{one.id}`" for one in revisions), 3)
    which = f"revision {names} is" if len(revisions) == 1 else f"revisions {names} are"
    outcome = "a database that is past that point does not get the edit"
    return Finding(
        f"the applied {which} edited, and "
        + ("flyway refuses a file whose checksum has changed" if tool == "flyway" else outcome),
        "Make the change in a new revision; or waive this if it only repairs the way to the same result.",
        f"revision {revisions[0].id}",
        tuple(one.at for one in revisions[:3]),
        "warning",
    )


_TABLE = 'op.create_table("orders", sa.Column("id", sa.Integer){})'

RULE = Rule(
    "migration/edited-revision",
    "error",
    "A change edits or deletes a revision of its base, or puts a new one beneath it",
    "A database that has run a revision never runs it again, so the edit reaches new databases only: tests pass, and "
    "production lacks it. Comments, formatting, imports, typing, a move and the downgrade are not edits. An edit that "
    "adds nothing to the schema, as a repair does, and a squash that keeps the head's id are warnings.",
    Example(
        FIRST,
        revision_with(_TABLE.format(', sa.Column("note", sa.Text)'), "1", None),
        revision_with(_TABLE.format(""), "1", None),
        ENV,
        is_change=True,
    ),
    check,
)

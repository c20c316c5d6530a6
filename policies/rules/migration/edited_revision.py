from collections.abc import Iterator, Sequence

from policies.model.database.change import Change
from policies.model.database.column_types import holds_more, parse_type
from policies.model.database.migration import History, Operation, Revision
from policies.model.database.replay import is_constraint, key_of
from policies.model.repository import Model
from policies.model.source import UNKNOWN, Location
from policies.rule import Example, Finding, Rule
from policies.rules.migration._operations import ENV, FIRST, revision
from policies.wording import some_of

_KEEP_CHECKSUMS = ("flyway", "sqlx")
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
        missed = _never_applied(change, old, now, ()) if differs == "upgrade" else {}
        # The later revisions are read only now, to see if one of them has brought the databases along.
        if missed and (missed := _never_applied(change, old, now, base.pending_at([old.id]))):
            yield Finding(
                f"the applied revision `{now.id}` is edited, and a database that ran it never gets "
                + some_of(missed, 3),
                "Put the revision back as it was, and make the change in a new one.",
                f"revision {now.id}",
                tuple(dict.fromkeys(one.at for one in missed.values()))[:3],
            )
        elif differs == "upgrade" or tool in _KEEP_CHECKSUMS:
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
        + (f"{tool} refuses a file whose checksum has changed" if tool in _KEEP_CHECKSUMS else outcome),
        "Make the change in a new revision; or waive this if it only repairs the way to the same result.",
        f"revision {revisions[0].id}",
        tuple(one.at for one in revisions[:3]),
        "warning",
    )


def _never_applied(change: Change, old: Revision, now: Revision, later: Sequence[Revision]) -> dict[str, Operation]:
    """What the edit adds to the schema. A repair, as of a revision that could not run, adds nothing."""
    if any(one.kind == "unknown" or UNKNOWN in "".join(_results(one)) for one in old.operations):
        return {}
    removed = {_removed(one) for one in now.operations} - {_removed(one) for one in old.operations}
    if any(kind == "drop_table" for kind, *_ in removed):  # it takes another way now, through a copy of a table
        return {}
    # It may have moved here from another edited revision, or a new revision may bring the old databases along.
    others = (*later, *change.new, *(edit.old for edit in change.edits))
    known = [one for other in others for one in other.operations]
    results = {result for one in known for result in _results(one)}
    results |= {f"the column `{table}.{column}`" for _, table, column in removed}
    types = [pair for one in known for pair in _types(one).items()]
    missed: dict[str, Operation] = {}
    for one in (one for one in now.operations if not (one.is_conditional or one.is_tolerant or one.dialects)):
        missed |= {result: one for result in _results(one) if result not in results and UNKNOWN not in result}
        for column, written in _types(one).items():
            before = [parse_type(other) for name, other in types if name == column]
            if before and all(holds_more(parse_type(written), other) for other in before):
                missed[f"`{column}` as {written}"] = one
    return missed


def _removed(operation: Operation) -> tuple[str, str, str]:
    if operation.kind not in ("drop_table", "drop_column", "rename_column"):
        return "", "", ""
    return operation.kind, str(key_of(operation.table)), "".join(operation.columns).lower()


def _types(operation: Operation) -> dict[str, str]:
    typed = {one.name: one.type for one in operation.definitions}
    typed |= dict.fromkeys(operation.columns, operation.type) if operation.kind == "alter_type" else {}
    return {f"{key_of(operation.table)}.{name.lower()}": written for name, written in typed.items()}


def _results(operation: Operation) -> list[str]:
    table, kind = key_of(operation.table), operation.kind
    if kind in ("create_table", "add_column", "rename_column"):
        names = [operation.new_name] if operation.new_name else operation.columns
        return [f"the column `{table}.{name.lower()}`" for name in names]
    if kind == "rename_table":
        return [f"the table `{operation.new_name.lower()}`"]
    if kind == "add_check":
        return [f"a CHECK on `{table}`"]
    if kind == "create_index" or is_constraint(operation):
        what = "foreign key" if kind == "add_foreign_key" else "index"
        return [f"the {what} on `{table}` ({', '.join(name.lower() or '…' for name in operation.columns)})"]
    return []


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
        revision(_TABLE.format(', sa.Column("note", sa.Text)'), "1", None),
        revision(_TABLE.format(""), "1", None),
        ENV,
        is_change=True,
    ),
    check,
)

from collections.abc import Iterator, Sequence

from policies.model.database.migration import Operation
from policies.model.database.standing import HalfApplied
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Finding, Rule
from policies.rules.db._revisions import example_of
from policies.wording import listed, some_of

_MOST_LINES = 12


def check(model: Model) -> Iterator[Finding]:
    for half in model.seen(HalfApplied):
        fates = [("did not land", half.missing), ("landed", half.landed), ("left no trace to check", half.untold)]
        told = "; ".join(f"{fate}: {_some(operations)}" for fate, operations in fates if operations)
        if half.is_stamped and len(half.landed) > _MOST_LINES:  # they would bury the few that matter
            del fates[1:]
        lines = [one.at.labelled(fate) for fate, operations in fates for one in operations[:_MOST_LINES]]
        yield Finding(
            f"{_story(half)} ({told})" if told else _story(half),
            _fix(half),
            _subject(half),
            tuple(dict.fromkeys(lines)) or (half.at,),
            half.severity,
        )


def _subject(half: HalfApplied) -> str:
    tables = (str(one.table) for one in (*half.missing, *half.landed) if one.table)
    return f"{next(tables, half.leftover or 'the schema')} in revision {half.revision}".replace(UNKNOWN, "…")


def _story(half: HalfApplied) -> str:
    if half.is_stamped:
        cause = "it was stamped over, edited or undone since"
        if any(one.is_swallowed for one in half.missing):
            cause = "an `except` may have hidden a failure"
        elif all(one.is_inline and one.kind == "add_foreign_key" for one in half.missing):
            cause = "the key was dropped since, or never made, as with `use_alter=True` or MyISAM"
        return (
            f"revision `{half.revision}` is half-applied: it is recorded as done, so no upgrade will mend it; {cause}"
        )
    stamp = f"still at {listed(half.stamps, 'and')}" if half.stamps else "empty"
    what = "part of it has landed" if half.missing or half.leftover else "its changes to the schema have landed"
    others = f", as has some of {listed(half.also_landed[:5], 'and')}" if half.also_landed else ""
    retry = ""
    if half.stuck_at:
        obstacle = f"the leftover `{half.leftover}`" if half.stuck_at.kind == "rebuild_table" else _named(half.stuck_at)
        retry = f", so a retry will fail on {obstacle}"
    return f"revision `{half.revision}` is half-applied: {what}{others}, but the version table is {stamp}{retry}"


def _fix(half: HalfApplied) -> str:
    if half.is_stamped:
        return "Add a revision that does what did not land, or do it by hand; the lines show what each was to do."
    if not half.stuck_at:
        return "Mend what made it fail, and run `gate db migrate` again: what has landed can be repeated."
    stamp = f"`alembic stamp {half.revision}`"
    if half.leftover:
        return (
            f"See that the original table still has its rows, and drop `{half.leftover}`. Then undo by hand what "
            "landed, and run `gate db migrate` again."
        )
    if half.missing:
        return f"Undo by hand what landed and run `gate db migrate` again; or do the rest by hand and run {stamp}."
    rest = " Check that the rest was done too." if half.untold else ""
    return (
        f"If it ran to its end, run {stamp}.{rest} An env.py that executes SQL before `context.configure` must "
        "commit, or the stamp is rolled back."
    )


def _some(operations: Sequence[Operation]) -> str:
    return some_of(map(_named, operations), most=6)


def _named(operation: Operation) -> str:
    table = operation.table.name if operation.table else ""
    if operation.kind in ("other", "unknown"):
        return f"`{operation.verb}`" if operation.verb else "code"
    action = operation.kind.replace("_", " ").replace("not null", "NOT NULL on")
    if operation.name:
        return f"{action} `{operation.name}`" + (f" of `{table}`" if table else "")
    if len(operation.columns) == 1 and not operation.kind.endswith("_table"):
        return f"{action} `{table}.{operation.columns[0]}`"
    return f"{action} `{table}`"


RULE = Rule(
    "db/half-applied",
    "error",
    "A revision has only partly landed",
    "MySQL and SQLite keep the DDL of a revision that fails, as PostgreSQL does after an `autocommit_block`, and the "
    "retry then fails on what is already there. The reverse is a revision that is recorded, though `alembic stamp` "
    "skipped it or an `except` hid its failure. The gate replays the revisions' operations and looks each one up in "
    "the catalog. An older revision's loss is only a warning, unless the code needs what is missing.",
    example_of("id int, total int", "a1"),
    check,
)

from collections.abc import Iterator

from policies.model.database.rehearsal import StageFailed
from policies.model.repository import Model
from policies.rule import Finding, Rule, Severity
from policies.rules.db._rehearsals import doubt_about, example_of, places_of, subject_of, what_happened
from policies.wording import listed


def check(model: Model) -> Iterator[Finding]:
    for failure in model.seen(StageFailed):
        if failure.stage == "upgrade":
            message = what_happened(failure) + doubt_about(failure)
            severity: Severity = "error" if failure.is_sure else "warning"
            yield Finding(message, _fix(failure), subject_of(failure), places_of(failure), severity)


def _fix(failure: StageFailed) -> str:
    if blind := failure.blind:
        columns = f"{listed(blind.columns, 'and')} of `{blind.table}`"
        if blind.kind == "add_column" and not blind.is_nullable:
            return f"Give {columns} a `server_default`; or add it as nullable, fill it, and then set NOT NULL."
        if blind.parent:
            return f"Give `{blind.parent}` the row that the default of {columns} refers to, before this key."
        return f"Fill {columns} with an UPDATE before this constraint: until then it is the same in every old row."
    if not failure.is_sure:
        return "Have the revision repair such rows first, or settle it on real ones: `gate db rehearse --dump FILE`."
    if failure.content == "dump":
        return "Correct the revision, or have it repair the rows first. Alembic's output above has the details."
    return "Correct the revision. Alembic's output above has the details."


_ADD = "ALTER TABLE orders ADD total int NOT NULL"

RULE = Rule(
    "db/rehearsal-failed",
    "error",
    "A pending revision fails on a database that holds rows",
    "It is an error when the failure came on a dump, on an empty database, or from something that any row causes. "
    "It is a warning when it may depend on a value that the gate invented, such as a repeat or a NULL.",
    example_of((_ADD,), (_ADD + " DEFAULT 0",)),
    check,
)

from collections.abc import Iterator

from policies.model.database.drift import Drift
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene
from policies.wording import listed, shown

_OF_CONSTRAINTS = {
    "primary": "pkey",
    "unique": "key",
    "key": "fkey",
    "action": "fkey",
    "exclusion": "excl",
    "check": "check",
    "index": "idx",
}


def check(model: Model) -> Iterator[Finding]:
    for drift in model.seen(Drift):
        yield Finding(
            _message(drift),
            _fix(drift),
            _subject(drift),
            (drift.at.labelled("the model"),) if drift.at else (),
            "error" if drift.is_grave else "warning",
        )


def _subject(drift: Drift) -> str:
    if drift.kind in _OF_CONSTRAINTS:
        return (
            f"{drift.table}.{drift.name or '_'.join((drift.table.name, *drift.columns, _OF_CONSTRAINTS[drift.kind]))}"
        )
    return ".".join((str(drift.table), *drift.columns))


def _message(drift: Drift) -> str:
    table, column = f"`{drift.table}`", f"`{'.'.join((str(drift.table), *drift.columns))}`"
    named = f" `{drift.name}`" if drift.name else ""
    on = f"{named} on ({', '.join(name or 'an expression' for name in drift.columns)})"
    match drift.kind:
        case "table":
            return f"the models have the table {table}, but the database does not, so every query of it will fail"
        case "unmade":
            return f"the table {table} is missing; the project's code creates it as it starts, if its user may"
        case "column":
            return f"the models have the column {column}, but the database does not, so queries of the table will fail"
        case "primary" if drift.actual:
            return f"the models give {table} a primary key{on}, but the database has it on ({drift.actual})"
        case "primary":
            return f"{table} lacks the primary key{on} that the models declare, so two rows can have one identity"
        case "unique":
            return f"{table} lacks the unique constraint{on} that the models declare, so duplicates will get in"
        case "key":
            return (
                f"{table} lacks the foreign key{on} to `{drift.parent}` that the models declare, so rows can lose "
                "their parent, and nothing cascades"
            )
        case "action":
            return f"the models give {table}'s foreign key{on} {drift.wanted}, but the database has {drift.actual}"
        case "exclusion":
            return f"{table} lacks the exclusion constraint{on} that the models declare, so rows that clash will get in"
        case "sequence":
            return (
                f"the models number {column} by the sequence `{drift.parent}`, which is missing, so inserts will fail"
            )
        case "check":
            return f"{table} lacks the CHECK{named} that the models declare, so rows that break it will get in"
        case "index":
            return f"{table} lacks the index{on} that the models declare, so its queries may scan the table"
        case "labels":
            return f"the enum of {column} lacks {listed(drift.labels, 'and')}, so the models' writes of that will fail"
        case "required":
            return f"{column} is NOT NULL with no default, and the models do not know it, so their inserts will fail"
        case "default":
            what = f"the default {shown(drift.wanted)}" if drift.wanted else "a generated number"
            return f"the models leave {column} to {what}, but the database gives it none, so such inserts will fail"
        case "nullable":
            return f"the models have {column} as NOT NULL, but the database lets NULL in"
        case "not null":
            return f"the models let {column} be NULL, but the database does not, so a write without it will fail"
        case "type":
            return (
                f"the models have {column} as {shown(drift.wanted)}, but it is {shown(drift.actual)}, so some of "
                "their values will be refused or changed"
            )


def _fix(drift: Drift) -> str:
    if drift.is_ahead:
        undo = f"run {drift.sql}" if drift.sql else "undo that change by hand"
        return f"A newer revision may have done this. Deploy the code that has it; or, to keep this code, {undo}"
    if drift.sql:
        return f"Add a revision that runs this, or change the model: {drift.sql}"
    if drift.kind in ("primary", "exclusion", "check", "labels", "default"):
        return "Write a revision that changes it, since autogenerate does not see this; or change the model."
    if drift.kind == "required":
        return "Add a revision that drops the column, makes it nullable or gives it a default; or add it to the model."
    return "Make the missing revision with `alembic revision --autogenerate`, or change the model."


_BESIDE = {
    "gate.yaml": "database: {url_env: PG_DSN, models: ['models:metadata']}\n",
    "models.py": """\
from sqlalchemy import Column, Integer, MetaData, Table

metadata = MetaData()
Table("orders", metadata, Column("id", Integer), Column("total", Integer))
""",
}

RULE = Rule(
    "db/drift",
    "error",
    "The schema lacks something that the models have",
    "A missing table, column, primary key, unique or exclusion constraint, foreign key, sequence or enum label is an "
    "error, as is a required column that the models do not know and no trigger fills. A missing CHECK, index or "
    "default, other nullability, another ON DELETE and a type that holds less are warnings. Whatever else the database "
    "has is left alone, and so is what a pending revision will bring.",
    Example(
        "database.sql",
        "CREATE TABLE orders (id int);\n",
        "CREATE TABLE orders (id int, total int);\n",
        _BESIDE,
        in_database=Scene(),
    ),
    check,
)

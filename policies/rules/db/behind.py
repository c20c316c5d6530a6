from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._revisions import example_of, standings
from policies.wording import listed, shown, some_of


def check(model: Model) -> Iterator[Finding]:
    for one in standings(model, "behind"):
        count = len(one.pending)
        yield Finding(
            f"`{one.table}` says that the database is at {listed(one.stamps or (), 'and')}, but the code is at "
            f"{listed(one.heads, 'and')}: {'1 revision has' if count == 1 else f'{count} revisions have'} not been "
            f"applied ({some_of(map(shown, one.pending))})",
            "Run `gate db migrate`. If a migration has just reported success, it ran against another database or "
            "committed nothing, as when env.py executes SQL before `context.configure` and does not commit.",
            str(one.table),
            (one.at.labelled("the next revision"),) if one.at else (),
        )


RULE = Rule(
    "db/behind",
    "error",
    "The database has not had all of the code's revisions",
    "The version table names an ancestor of the code's heads, or lacks one of its branches. The code will meet a "
    "schema, or data, older than it expects.",
    example_of("id int", "a1"),
    check,
)

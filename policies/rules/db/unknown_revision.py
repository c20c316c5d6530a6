from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._revisions import example_of, standings
from policies.wording import listed


def check(model: Model) -> Iterator[Finding]:
    for one in standings(model, "unknown"):
        code = f" (its heads: {listed(one.heads, 'and')})" if one.heads else ""
        yield Finding(
            f"`{one.table}` holds {listed(one.strays, 'and')}, which this code does not know{code}: the database is "
            "ahead of it, or was migrated from another branch, and Alembic will run nothing against it",
            "After a rollback of the code this is expected. Otherwise deploy the code that has that revision, or "
            "bring its file back.",
            str(one.table),
            (),
        )


RULE = Rule(
    "db/unknown-revision",
    "warning",
    "The database is at a revision that this code does not have",
    "An unknown id cannot be told from a newer one, which is what older code finds during a rollout or after a "
    "rollback. Of the models, only the tables and columns that this code needs are then looked for.",
    example_of("id int, total int, tax int", "c3"),
    check,
)

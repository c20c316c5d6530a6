from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._revisions import example_of, standings
from policies.wording import listed


def check(model: Model) -> Iterator[Finding]:
    for one in standings(model, "overlapping"):
        later = [stamp for stamp in one.stamps or () if stamp not in one.strays]
        yield Finding(
            f"`{one.table}` holds {listed(later, 'and')} and also {listed(one.strays, 'and')}, from earlier on the "
            "same branch, so Alembic will refuse to upgrade",
            f"If the later revision is the true one, run `alembic stamp --purge {' '.join(later)}`.",
            str(one.table),
            (),
        )


RULE = Rule(
    "db/overlapping-stamps",
    "error",
    "The version table holds a revision and one of its ancestors",
    "It should have one row for each branch. Two migrators at once, a restore over existing rows or a changed "
    "`down_revision` leave more, and Alembic then stops with `Requested revision overlaps`.",
    example_of("id int, total int, tax int", "a1", "b2"),
    check,
)

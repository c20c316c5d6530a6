from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._revisions import example_of, standings
from policies.wording import listed, shown, some_of


def check(model: Model) -> Iterator[Finding]:
    for one in standings(model, "unstamped"):
        evidence = f"there is no `{one.table}`" if one.stamps is None else f"`{one.table}` is empty"
        code = f", and the code is at {listed(one.heads, 'and')}" if one.heads else ""
        fix = "Run `gate db migrate`, if this is the right database."
        if one.has_tables:
            fix = (
                "If its tables were made without Alembic, or the stamp was lost, record the revision that they match "
                "with `alembic stamp REVISION`. Then run `gate db migrate`."
            )
        if one.elsewhere:
            fix = (
                f"There is one in {some_of(map(shown, one.elsewhere))}: for tenants, pass `--schema`. Otherwise: {fix}"
            )
        yield Finding(
            f"no migration is recorded in this database: {evidence}{code}",
            fix,
            str(one.table),
            (one.at.labelled("the first revision"),) if one.at else (),
        )


RULE = Rule(
    "db/never-stamped",
    "error",
    "The database has no revision at all",
    "Its version table is missing or empty. No migration has been committed, or the tables were made another way, "
    "and the next upgrade will start from the first revision. An empty `alembic_version` is found with no repository.",
    example_of("id int, total int, tax int"),
    check,
)

from collections.abc import Iterator

from policies.model.database.migrating import NothingCommitted
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._migrating import ENV_PY, example_in
from policies.wording import shown, some_of


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(NothingCommitted):
        left = "the schema has changed, and the stamp has not" if one.has_changed else "nothing was committed here"
        yield Finding(
            f"`{one.command}` exited with 0, but {left}: {some_of(map(shown, one.pending))} "
            f"{'is' if len(one.pending) == 1 else 'are'} still pending",
            "If env.py runs SQL before `context.configure()`, call `connection.commit()` after that SQL, or connect "
            "with `engine.begin()`. Otherwise see that the command migrates this database, and no other.",
            one.pending[0],
            (one.at.labelled("runs the migration"),),
        )


_SET = "    connection.exec_driver_sql(\"SET lock_timeout = '5s'\")\n"
_CONFIGURE = "    context.configure("

RULE = Rule(
    "db/nothing-committed",
    "error",
    "The migration reported success, and the database is where it was",
    "A statement in env.py before `context.configure()` begins a transaction that Alembic leaves to its caller, and "
    "closing the connection rolls it back. A command that reads another URL has the same effect on this database.",
    example_in(
        "migrations/env.py",
        ENV_PY.replace(_CONFIGURE, _SET + _CONFIGURE),
        ENV_PY.replace(_CONFIGURE, f"{_SET}    connection.commit()\n{_CONFIGURE}"),
    ),
    check,
)

from collections.abc import Iterator

from policies.model.database.migrating import CommandFailed
from policies.model.database.standing import HalfApplied
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._migrating import example_of, labelled


def check(model: Model) -> Iterator[Finding]:
    for one in model.seen(CommandFailed):
        fix = "Correct the cause, which its output shows, and run it again. The schema is as it was."
        if one.has_changed is None:
            fix = "Run `gate db verify` to see what it left, before you run it again."
        elif one.has_changed:
            first = "finish or undo the half-applied revision" if model.seen(HalfApplied) else "check what it left"
            fix = f"It has changed the database, and nothing was downgraded: {first}, correct the cause, and run again."
        where = f" in revision `{one.revision}`" if one.revision else ""
        why = f": {one.error}" if one.error and not one.stopped_by else ""
        yield Finding(
            f"`{one.command}` {_ending(one)}{where}{why}",
            fix,
            one.revision or one.command,
            labelled((one.at, "was running")),
        )


def _ending(one: CommandFailed) -> str:
    if one.stopped_by:
        return "ran out of time" if one.stopped_by == "timeout" else f"was stopped by {one.stopped_by}"
    return f"was killed by signal {-one.status}" if one.status < 0 else f"failed with status {one.status}"


RULE = Rule(
    "db/migration-failed",
    "error",
    "The migration's command failed",
    "The database is checked all the same, since a failure may leave part of its work behind. The gate never "
    "downgrades by itself, and a note says which revision the database is at.",
    example_of('op.execute("UPDATE orders SET referer_id = 1")', 'op.execute("UPDATE orders SET referrer_id = 1")'),
    check,
)

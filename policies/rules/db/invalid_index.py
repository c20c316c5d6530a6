from collections.abc import Iterator

from policies.model.database.structure import InvalidIndex
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule, Scene


def check(model: Model) -> Iterator[Finding]:
    for index in model.seen(InvalidIndex):
        state, fix = _wording(index)
        if index.may_be_building:
            fix = f"This is a standby: first make sure that the primary is not still building it. {fix}"
        yield Finding(
            f"the {'unique ' * index.is_unique}index `{index.name}` of `{index.table}` {state}",
            f"{fix}: {index.fix_sql}",
            f"{index.table}.{index.name}",
            (),
            "warning" if index.cause == "leftover" else "error",
        )


def _wording(index: InvalidIndex) -> tuple[str, str]:
    if index.cause == "leftover":
        return "was left by a REINDEX that failed; it slows writes and serves no query", "Drop it"
    if index.cause == "disabled":
        return "was left disabled, with the table's other plain indexes, so no query uses them", "Run"
    if index.cause == "unattached":
        harm = "so it keeps no duplicates out of them" if index.is_unique else "so their queries go without it"
        return f"is invalid: some partitions have no index attached to it, {harm}", "Build each one's, and attach it"
    if index.is_unique:
        state = "is invalid, since its build failed: the table may hold duplicates, and no query or ON CONFLICT uses it"
        return state, "Remove any duplicates, then run"
    return "is invalid, since its build failed: no query uses it", "Run"


_TABLES = """\
CREATE TABLE events (day date, kind text) PARTITION BY RANGE (day);
CREATE TABLE events_rest PARTITION OF events DEFAULT;
CREATE INDEX by_kind ON {}events (kind);
"""

RULE = Rule(
    "db/invalid-index",
    "error",
    "An index exists but does not work",
    "A `CREATE INDEX CONCURRENTLY` that fails leaves an invalid index. A retry with `IF NOT EXISTS` then succeeds "
    "without building it. An index made `ON ONLY` a partitioned table is invalid until each partition has one "
    "attached. One that is being built right now is skipped, and the leftover of a failed `REINDEX` is a warning.",
    Example("database.sql", _TABLES.format("ONLY "), _TABLES.format(""), in_database=Scene()),
    check,
)

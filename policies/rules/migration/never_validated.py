from collections.abc import Iterator

from policies.model.database.replay import Replay, key_of, names_of
from policies.model.repository import Model
from policies.model.source import UNKNOWN
from policies.rule import Finding, Rule
from policies.rules.migration._examples import change_example
from policies.rules.migration._keys import orphanings
from policies.rules.migration._operations import columns_of, described, quoted, subject_of


def check(model: Model) -> Iterator[Finding]:
    for change in model.migration_changes:
        replay = Replay(change)
        operations = list(change.history.operations_of((*change.new, *change.later)))
        reported = [one.restored for one in orphanings(change)]
        for index, added in enumerate(replay):
            if not added.is_not_valid or added in reported or not replay.meets_old_rows(added):
                continue
            facts = replay.facts(added.table)
            is_trivial = added.kind == "add_foreign_key" and any(map(facts.is_all_null, columns_of(added, facts)))
            is_settled = any(
                later.kind in ("validate_constraint", "drop_constraint")
                and (key_of(later.table) == key_of(added.table) or UNKNOWN in str(later.table))
                and (later.name.lower() in names_of(added) or UNKNOWN in later.name + added.name or not added.name)
                for later in operations[index:]
            )
            if not is_trivial and not is_settled and replay.dialect(added) in ("postgresql", None):
                table, name = quoted(added.table, "postgresql"), quoted(added.name, "postgresql") or "..."
                yield Finding(
                    f"{described(added)} is added NOT VALID and no revision validates it, so old rows that break it "
                    "stay, and the migration succeeds",
                    f"In a later revision, run: ALTER TABLE {table} VALIDATE CONSTRAINT {name}",
                    subject_of(added),
                    (added.at,),
                )


_ADD = 'op.execute("ALTER TABLE orders ADD CONSTRAINT positive CHECK (id > 0) NOT VALID")'

RULE = Rule(
    "migration/never-validated",
    "warning",
    "A new revision adds a constraint NOT VALID, and nothing validates it",
    "NOT VALID is the right first step on a large table, and binds only the rows that are written from then on. "
    "Where the second step is left to a later deploy, waive this until that date.",
    change_example(_ADD, _ADD + '\nop.execute("ALTER TABLE orders VALIDATE CONSTRAINT positive")'),
    check,
)

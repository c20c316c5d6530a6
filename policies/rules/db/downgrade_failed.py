from collections.abc import Iterator

from policies.model.database.rehearsal import StageFailed
from policies.model.repository import Model
from policies.rule import Finding, Rule
from policies.rules.db._rehearsals import doubt_about, example_of, places_of, subject_of, what_happened
from policies.wording import some_of

_FIXES = {
    "downgrade": "Correct `downgrade()`. If there is no way back, let it only raise, and it is not tried.",
    "second upgrade": "Have `downgrade()` undo all that `upgrade()` does, also its types, functions and seeded rows.",
}


def check(model: Model) -> Iterator[Finding]:
    for failure in model.seen(StageFailed):
        if failure.stage in _FIXES:
            left = f". After the downgrade, {some_of(failure.leftovers, joint='; ')}" if failure.leftovers else ""
            yield Finding(
                what_happened(failure) + left + doubt_about(failure),
                _FIXES[failure.stage],
                subject_of(failure),
                places_of(failure),
                "error" if failure.is_sure else "warning",
            )


_ADD = "ALTER TABLE orders ADD total int"

RULE = Rule(
    "db/downgrade-failed",
    "error",
    "A downgrade fails, or the upgrade cannot be run again after it",
    "The rollback would stop halfway, or the corrected release could not be deployed after it. A revision with no "
    "downgrade is not reported. It is a warning when it may depend on a value that the gate invented.",
    example_of((_ADD, "ALTER TABLE orders DROP totals"), (_ADD, "ALTER TABLE orders DROP total")),
    check,
)

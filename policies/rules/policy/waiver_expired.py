from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.waivers import is_valid
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for waiver in model.waivers:
        if is_valid(waiver) and waiver.until < model.today:
            yield Finding(
                f"the waiver of `{waiver.rule}` ended on {waiver.until}",
                "Fix what it waived and remove it, or give it a new date.",
                f"waiver {waiver.rule}",
                (waiver.at,),
            )


_WAIVER = "waivers:\n  - {{rule: kubectl/deprecated, reason: the audit reads it, until: {}}}\n"

RULE = Rule(
    "policy/waiver-expired",
    "warning",
    "A waiver whose end date has passed",
    "A waiver holds through its `until` day, in UTC. After that, its findings count again.",
    Example("gate.yaml", _WAIVER.format("2020-01-31"), _WAIVER.format("2999-12-31")),
    check,
)

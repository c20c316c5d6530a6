from collections.abc import Iterator

from policies.model.repository import Model
from policies.model.waivers import is_valid
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for waiver in model.waivers:
        if not is_valid(waiver):
            yield Finding(
                "this waiver lacks its rule, its end date or its reason, so it waives nothing",
                "Write it as `gate: waive RULE until YYYY-MM-DD: REASON`.",
                f"waiver {waiver.rule}".strip(),
                (waiver.at,),
            )


_COMMENT = "# gate: waive kubectl/deprecated"
_COMMAND = "\nkubectl scale deployment/web --replicas=2 --record\n"

RULE = Rule(
    "policy/waiver-invalid",
    "warning",
    "A waiver comment that cannot be read",
    "A waiver needs a rule or a group, an end date and a reason.",
    Example("deploy.sh", _COMMENT + _COMMAND, _COMMENT + " until 2999-12-31: the audit reads it" + _COMMAND),
    check,
)

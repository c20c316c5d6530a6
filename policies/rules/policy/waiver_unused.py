from collections.abc import Iterator

from policies.model.repository import Model
from policies.rule import Example, Finding, Rule


def check(model: Model) -> Iterator[Finding]:
    for waiver in model.idle_waivers:
        yield Finding(
            f"the waiver of `{waiver.rule}` matches no finding, and would hide a new one",
            "Remove it, or correct its rule or its place. `gate explain` lists the rules.",
            f"waiver {waiver.rule}",
            (waiver.at,),
        )


_WAIVED = "# gate: waive kubectl/deprecated until 2999-12-31: the audit reads it\nkubectl scale deploy/web --replicas=2"

RULE = Rule(
    "policy/waiver-unused",
    "warning",
    "A waiver that waives nothing",
    "It is not reported when its rule did not run, or when `--env` left part of the repository out.",
    Example("deploy.sh", _WAIVED + "\n", _WAIVED + " --record\n"),
    check,
)

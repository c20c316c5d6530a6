"""The readers find these faults. Each rule reports those of one format."""

from collections.abc import Iterator

from policies.model.repository import Format, Model
from policies.rule import Example, Finding, Rule


def fault_rule(format: Format, summary: str, explanation: str, example: Example, group: str = "syntax") -> Rule:
    def check(model: Model) -> Iterator[Finding]:
        for fault in model.faults:
            if fault.format == format:
                yield Finding(
                    fault.message, fault.fix, fault.at.path, (fault.at,), "error" if fault.sure else "warning"
                )

    return Rule(f"{group}/{format}", "error", summary, explanation, example, check)

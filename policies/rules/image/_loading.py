"""What the rules on loading compiled code share."""

from collections.abc import Iterable

from policies.model.loading.runtime import Runtime
from policies.model.source import Location, one_per_line
from policies.rule import Finding


def finding(message: str, fix: str, final: Runtime, sides: Iterable[Location | None], is_sure: bool = True) -> Finding:
    """The final stage's `FROM` comes first."""
    return Finding(
        message if is_sure else message.replace(" will ", " will probably "),
        fix,
        f"image {final.at.path}",
        one_per_line((final.at, *sides)),
        "error" if is_sure else "warning",
    )

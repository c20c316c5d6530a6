"""The words and the lines that the rules on installed packages share."""

from collections.abc import Iterable

from policies.model.contents.failures import Failure
from policies.model.source import Location, one_per_line
from policies.rule import Finding


def finding(failure: Failure, cause: str, fix: str, places: Iterable[Location | None]) -> Finding:
    """`places` come before the line of the command that fails."""
    need, dockerfile = failure.need, failure.dockerfile
    if need.kind == "program":
        outcome = f"`{need.name}` will not start"
    elif need.kind == "package":
        outcome = f"importing `{need.name}` will fail"
    else:
        outcome = "the application will not find its dependencies"
    started = failure.command.at.labelled("needed here")
    service = failure.process.service
    return Finding(
        f"{cause}, so {outcome if failure.certain else outcome.replace(' will ', ' will probably ')}",
        fix,
        f"image {service.name if service else dockerfile.path}",
        one_per_line((*places, started, *failure.command.callers)),
        "error" if failure.certain else "warning",
    )

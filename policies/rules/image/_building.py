"""What the rules about a failing build share."""

from collections.abc import Callable, Iterator

from policies.model.building.acts import Act, acts, built_stages
from policies.model.image import Dockerfile, Execution
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import Location
from policies.rule import Finding, Severity


def failing(dockerfile: Dockerfile, cause: str, fix: str, *places: Location, is_sure: bool = True) -> Finding:
    message = f"the image will {'' if is_sure else 'probably '}not build: {cause}"
    return Finding(message, fix, f"image {dockerfile.path}", places, "error" if is_sure else "warning")


def fails(act: Act, cause: str, fix: str, *sides: Location, is_sure: bool = True) -> Finding | None:
    """The finding for a command that will fail, unless its script allows for that."""
    if not (severity := consequence(act.run, act.command)):
        return None
    finding = failing(act.dockerfile, cause, fix, act.command.at, *act.command.callers, *sides, is_sure=is_sure)
    if severity == "warning":
        return finding._replace(message=f"a step of the build fails unnoticed: {cause}", severity=severity)
    return finding


def consequence(run: Execution, command: Command) -> Severity | None:
    """Of this command's failure. None if the script expects it, or may not get that far."""
    if command.conditional:
        return None
    mask = run.mask_of(command)
    if not mask or (mask.kind == "pipe" and command.program in ("curl", "wget")):  # nothing gets installed
        return "error"
    return "warning" if mask.kind == "no-errexit" else None


def first_failures(model: Model, judge: Callable[[Act], Finding | None]) -> Iterator[Finding]:
    """A build stops at its first failing step, and what follows may fail only because of it."""
    for dockerfile in model.dockerfiles:
        stopped: set[int | None] = set()
        said: set[str] = set()  # stages often repeat a step
        for stage in built_stages(dockerfile):
            found = map(judge, acts(dockerfile, stage, model.files))
            first = None if stage.parent in stopped else next(filter(None, found), None)
            if first and first.message not in said:
                said.add(first.message)
                yield first
            if first or stage.parent in stopped:
                stopped.add(stage.number)

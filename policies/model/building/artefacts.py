"""The files that may be in a build's context though the repository does not hold them."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from policies.model.pipeline import Step
from policies.model.repository import Model
from policies.model.shell import Command
from policies.model.source import UNKNOWN, Location
from policies.patterns import lazy_pattern

_BUILT = lazy_pattern(
    r"(?:^|/)[._]?(?:dist|build|target|out|output|bin|obj|release|publish|artifacts?|node_modules|vendor|wheel\w*|next"
    r"|generated|git|venv|te?mp|linux[\w-]*)(?:[/_-]|$)|\.(?:[jwe]ar|whl|tgz|gz|xz|tar|zip|deb|rpm|apk|exe|so|dll)$"
)
_AUTHORED = lazy_pattern(
    r"\.(?:py|sh|[jt]sx?|[cm]js|go|mod|sum|toml|ini|cfg|lock|conf|md)$|(?:^|/)(?:requirements[\w.-]*\.txt"
    r"|package(?:-lock)?\.json|pnpm-lock\.yaml|tsconfig[\w.]*\.json|Pipfile|src|app|cmd|internal|migrations|alembic)$"
)
_WRITERS = "cp mv ln mkdir touch tee tar unzip rsync curl wget install scp git gsutil aws gh"
_LOCKERS = {
    "package-lock.json": r"npm (i|install)\b",
    "poetry.lock": r"poetry (lock|install)\b",
    "uv.lock": r"uv (lock|sync|run)\b",
    "go.sum": r"go mod (tidy|download)\b",
    "requirements.txt": r"pip-compile|.* piptools compile",
}


def is_authored(path: str) -> bool:
    """By its name, it is written and not built."""
    return bool(_AUTHORED.search(path))


def looks_built(path: str) -> bool:
    return bool(_BUILT.search(path))


def steps_until(model: Model) -> dict[Location, Sequence[Step]]:
    """For each place at which a pipeline may build: its job's steps, up to and including that one."""
    found: dict[Location, Sequence[Step]] = {}
    for job in model.jobs():
        for count, step in enumerate(job.steps, 1):
            for one in filter(None, (step.uses, *step.inputs.values(), *step.script.commands)):
                found.setdefault(one.at, job.steps[:count])
    return found


def is_made_first(model: Model, path: str) -> bool:
    """Whether a job, a script or a Makefile writes something by the name of this path, or of a folder that it lacks."""
    parts = path.split("/")
    missing = {part for count, part in enumerate(parts, 1) if not model.files.is_folder("/".join(parts[:count]))}
    commands = [command for run in model.runs() if run.kind in ("job", "script") for command in run.commands]
    locker = _LOCKERS.get(parts[-1])
    if locker and any(re.match(locker, " ".join((one.program, *one.args))) for one in commands):
        return True
    words = [word for command in commands for word in _written(command)]
    words += (
        value.text
        for job in model.jobs()
        for step in job.steps
        for name, value in step.inputs.items()
        if re.search(r"path|out|dest|file_?name|target$", name) and "upload" not in step.action
    )
    return any(missing.intersection(re.split(r"[/=\s]", word)) for word in words)


def _written(command: Command) -> Iterator[str]:
    yield from (file.text for file in command.writes)
    if command.program in ("cp", "mv", "ln", "rsync"):  # it may keep its name in another folder
        yield from (posixpath.basename(word.rstrip("/")) for word in command.args)
    if command.program in _WRITERS.split() or command.program == UNKNOWN or command.args[:1] == ("cp",):
        yield from command.args[-1:] if command.program in ("cp", "mv", "ln", "rsync") else command.args
    if command.program == "go" and "build" in command.args:  # it names the program for its package
        yield from (word.removesuffix(".go") for word in (*command.args, command.place.cwd or ""))
    for before, word in zip(command.args, (*command.args[1:], ""), strict=False):
        if re.match(r"-o|--?(out|dest|target-dir)", before):
            yield f"{before} {word}"

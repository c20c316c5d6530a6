from collections.abc import Iterator

from policies.model.loading.interpreter import moved_python_packages
from policies.model.loading.moves import Move, moved_addon, moved_wheels
from policies.model.process import Process
from policies.model.repository import Model
from policies.rule import Example, Finding, Rule
from policies.rules.image._loading import finding
from policies.rules.version._drift import Pins

_ALIKE = "Build the packages on {final}, or run them on {origin}."
_POINT = "Use one kind of image for both stages, or name the packages in `PYTHONPATH` and start `python3 -m`."
_WORDS = {
    "folder": (
        "packages are installed for {built} and copied into a stage with {runs}, which will not find them",
        _ALIKE,
    ),
    "misnamed": (
        "a path to the packages names {built}, but both stages have {runs}, which will not find them",
        "Put the images' own version into the path.",
    ),
    "not-searched": ("the packages are copied to `/usr/local`, where the Python of {final} will not look", _POINT),
    "interpreter": ("the copied packages need `{python}`, which {final} lacks, so the command will not start", _POINT),
    "fetched": (
        "uv downloads {built}, since {origin} has another, and the copied virtual environment links to that "
        "download, so the command will not start",
        "Use {built} for both stages, or ask uv for the images' own version.",
    ),
    "libc": ("packages are installed for {libcs[0]} and copied into a stage with {libcs[1]}, so {fails}", _ALIKE),
    "abi": ("packages are compiled for {built} and copied into a stage with {runs}, so {fails}", _ALIKE),
    "wheels": ("wheels are built on {origin} that do not fit {final}, so installing `{package}` will fail", _ALIKE),
}


def check(model: Model) -> Iterator[Finding]:
    started: dict[str, dict[object, Process]] = {}
    for process in model.processes:
        if process.dockerfile:
            commands = tuple((one.program, one.args) for one in process.script.commands)
            started.setdefault(process.dockerfile.path, {}).setdefault(commands, process)
    for dockerfile in (one for one in model.dockerfiles if len(one.used) > 1):
        moves = (moved_python_packages(model, one, dockerfile) for one in started.get(dockerfile.path, {}).values())
        move = next(filter(None, moves), None) or moved_wheels(model, dockerfile) or moved_addon(model, dockerfile)
        if move and not _breaks_pin(model, move):
            message, fix = (text.format_map(_parts(move)) for text in _WORDS[move.fault])
            yield finding(
                message, fix, move.final, (move.origin.at.labelled("built on this"), *move.sides), move.is_sure
            )


def _breaks_pin(model: Model, move: Move) -> bool:
    """Then `version/pin-drift` names the stage that is wrong."""
    stages = (
        one
        for one in model.versions
        if one.value.at[:2] in (move.origin.at[:2], move.final.at[:2]) and one.use != "tooling"
    )
    pins = Pins(model)
    return move.fault in ("folder", "abi") and not all(
        pins.admit(one, one.line) for one in stages if one.use != "unsure"
    )


def _parts(move: Move) -> dict[str, object]:
    origin, final = move.origin, move.final
    return {
        "origin": origin.name,
        "final": final.name,
        "built": f"{move.language} {move.version}",
        "runs": f"{move.language} {final.node_version if move.language == 'Node' else final.python_version}",
        "python": f"{origin.python_folder}/python3",
        "libcs": (origin.system.libc, final.system.libc),
        "package": move.package,
        "fails": f"loading `{move.package}` will fail",
    }


_DOCKERFILE = """\
FROM python:3.12-slim AS build
RUN python -m venv /opt/venv && /opt/venv/bin/pip install flask gunicorn

FROM python:{}-slim
COPY --from=build /opt/venv /opt/venv
CMD ["/opt/venv/bin/gunicorn", "shop:app"]
"""

RULE = Rule(
    "image/foreign-packages",
    "error",
    "Packages are installed for another interpreter or libc than the final stage has",
    "A virtual environment holds no Python: it links to the one that made it, and keeps its packages in a folder "
    "named for that minor version. Compiled packages, of Python or of Node, also need the libc that they were "
    "installed for, so they do not move between Debian and Alpine. Packages in pure Python or JavaScript do.",
    Example("Dockerfile", _DOCKERFILE.format("3.13"), _DOCKERFILE.format("3.12")),
    check,
)
